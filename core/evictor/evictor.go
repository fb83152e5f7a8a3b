// Package evictor relieves the nodes that a NodeScore lists, through the Eviction API.
package evictor

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/nodescore"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// Cluster is what the evictor needs beyond the Kubernetes API.
type Cluster struct {
	Metrics load.Metrics
	Trials  scheduler.Trials
}

// history is what the evictor keeps about a node.
type history struct {
	home     *home
	observer NodeObserver
	taints   []corev1.Taint
	// limits are the most that it may use without being above a threshold.
	limits load.Amounts
	// leaving is the usage of evicted pods that its sample still holds, and
	// arriving that of their replacements which it does not hold yet.
	leaving, arriving load.Amounts
	// streaks count the listings in a row up to the one numbered in listedIn.
	streaks, listedIn [load.Resources]int
	// Until retryAt, it is left alone for the same reason as last time.
	retryAt time.Time
	spared  Reason
}

type node = load.Node[history]

type evictor struct {
	Cluster
	env      control.Env
	config   Config
	observer Observer
	wake     control.Signal

	nodes     *load.Nodes[history]
	pods      residents
	databases map[types.NamespacedName]*tidbapi.TidbCluster

	policy nodescore.Policy
	// listing numbers the statuses seen; listed holds the nodes of the latest.
	listing  int
	listedAt time.Time
	listed   []*node

	// now is the time of the present round.
	now    time.Time
	moves  []*move
	search search
	// The lists of a relief are kept, to be used again. cooling holds the pods
	// that only a cooldown holds back.
	candidates    []candidate
	left, cooling []*candidate
}

// Run acts on each new status of the NodeScore, until ctx ends.
func Run(ctx context.Context, env control.Env, cluster Cluster, config Config, observer Observer) error {
	e := &evictor{
		Cluster: cluster, env: env, config: config, observer: observer, wake: env.Clock.NewSignal(),
		pods: newResidents(), databases: map[types.NamespacedName]*tidbapi.TidbCluster{},
	}
	if err := e.watch(ctx); err != nil {
		return err
	}
	for {
		if err := e.wake.Wait(ctx, control.Forever); err != nil {
			return err
		}
		e.round(ctx)
	}
}

func (e *evictor) watch(ctx context.Context) (err error) {
	e.nodes, err = load.WatchNodes(ctx, e.env.Watcher, e.Metrics, func(n *node) {
		n.State.home, n.State.limits = e.pods.homeOn(n.Name), e.policy.Limits(n.Allocatable)
		if n.Object != nil {
			n.State.taints = n.Object.Spec.Taints
		}
	})
	if err != nil {
		return err
	}
	if err := control.Watch(ctx, e.env.Watcher, e.seePod); err != nil {
		return err
	}
	if err := control.Watch(ctx, e.env.Watcher, e.seeDatabase); err != nil {
		return err
	}
	return nodescore.Follow(ctx, e.env.Watcher, e.seeScore)
}

func (e *evictor) seeDatabase(old, current *tidbapi.TidbCluster) {
	if current == nil {
		delete(e.databases, old.Key())
	} else {
		e.databases[current.Key()] = current
	}
}

func (e *evictor) seeScore(object *nodescore.NodeScore) {
	if object == nil {
		object = &nodescore.NodeScore{}
	}
	if policy := object.Spec.Policy(); policy != e.policy {
		e.policy = policy
		for _, n := range e.nodes.All() {
			n.State.limits, n.State.retryAt = policy.Limits(n.Allocatable), time.Time{}
		}
	}
	updated := object.Status.UpdateTime.Time
	if updated.Equal(e.listedAt) {
		return
	}
	e.listing, e.listedAt, e.listed = e.listing+1, updated, e.listed[:0]
	for r := range load.Resources {
		find := e.nodes.Finder()
		for name := range object.Status.NodeNeedEvict.Of(r).All() {
			if n := find(name); n != nil {
				e.count(n, r)
			}
		}
	}
	if len(e.listed) > 0 {
		e.wake.Notify()
	}
}

func (e *evictor) count(n *node, r load.Resource) {
	h := &n.State
	if h.observer == nil {
		h.observer = e.observer.Listed(n.Name)
	}
	if h.listedIn[load.CPU] != e.listing {
		e.listed = append(e.listed, n)
	}
	if h.listedIn[r] != e.listing-1 {
		h.streaks[r], h.retryAt = 0, time.Time{}
	}
	h.streaks[r], h.listedIn[r] = h.streaks[r]+1, e.listing
}

// breached tells whether a node has been listed often enough for a resource.
func (e *evictor) breached(n *node, r load.Resource) bool {
	return n.State.listedIn[r] == e.listing && n.State.streaks[r] >= e.config.Breaches
}

func (e *evictor) isStale(at time.Time) bool {
	return e.now.Sub(at) > e.config.MaxMetricAge.Std()
}

func (e *evictor) round(ctx context.Context) {
	e.now = e.env.Clock.Now()
	var due []*node
	for _, n := range e.listed {
		switch {
		case !e.breached(n, load.CPU) && !e.breached(n, load.Memory):
			n.State.observer.Spared(TooBrief)
		case e.isStale(e.listedAt):
			n.State.observer.Spared(StaleMetrics)
		case e.now.Before(n.State.retryAt):
			n.State.observer.Spared(n.State.spared)
		default:
			due = append(due, n)
		}
	}
	if len(due) == 0 {
		return
	}
	err := e.nodes.Refresh(ctx, func(*node) {})
	e.expireMoves()
	e.search.reset()
	for _, n := range due {
		why, evicted := NoMetrics, false
		if err == nil {
			why, evicted = e.relieve(ctx, n)
		}
		if ctx.Err() != nil {
			return
		}
		if n.State.spared = why; !evicted {
			n.State.observer.Spared(why)
		}
	}
}
