// Package nodescore rates nodes by how idle they are, lists those above a usage
// threshold in a NodeScore's status, and steers the scheduler by it.
package nodescore

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/load"
)

// Observer hears what the scorer finds.
type Observer interface {
	// Crossed says that a node has gone above a threshold, or is no longer listed.
	Crossed(node string, resource load.Resource, usage Number, above bool)
	// Gauged follows each round whose status was written.
	Gauged(Gauges)
}

// Gauges count the nodes that are scored, and those that need an eviction.
type Gauges struct {
	Pool      int
	NeedEvict [load.Resources]int
}

// rating is what the scorer keeps about a node.
type rating struct {
	// seat is its place in the pool, while it is seated. Each round seats those that are selected.
	seat             int32
	selected, seated bool
	listed           [load.Resources]bool
	deduction        int32
	limits           load.Amounts
}

type node = load.Node[rating]

type scorer struct {
	env      control.Env
	config   Config
	observer Observer
	nodes    *load.Nodes[rating]
	object   *NodeScore
	written  string // the resourceVersion of its latest write

	policy Policy
	// touched holds the nodes whose objects have changed since the last round.
	touched []*node
	pool    pool
}

// Run scores the nodes once at the start and then every interval, until ctx ends.
func Run(ctx context.Context, env control.Env, metrics load.Metrics, config Config, observer Observer) (err error) {
	s := &scorer{env: env, config: config, observer: observer}
	if s.nodes, err = load.WatchNodes(ctx, env.Watcher, metrics, s.seeNode); err != nil {
		return err
	}
	if err := Follow(ctx, env.Watcher, func(object *NodeScore) { s.object = object }); err != nil {
		return err
	}
	return control.Every(ctx, env.Clock, config.Interval.Std(), s.round)
}

func (s *scorer) seeNode(n *node) {
	if n.State.selected = s.config.selects(n.Object); n.State.selected {
		n.State.deduction = s.config.Deductions.of(n.Object)
		n.State.limits = s.policy.Limits(n.Allocatable)
	}
	s.touched = append(s.touched, n)
}

// round leaves the status as it is when a query fails, so that its age shows.
func (s *scorer) round(ctx context.Context) {
	if s.object == nil {
		return
	}
	if policy := s.object.Spec.Policy(); policy != s.policy {
		s.policy = policy
		for _, n := range s.nodes.All() {
			s.seeNode(n)
		}
	}
	if !s.object.Spec.IsEmpty() && s.nodes.Refresh(ctx, s.rate) != nil || s.object == nil {
		return
	}
	// A name that has gone and come back must leave its seat first.
	for _, n := range s.touched {
		if n.State.seated && !n.State.selected {
			s.pool.remove(n.State.seat)
			n.State.seated = false
		}
	}
	for _, n := range s.touched {
		if n.State.selected && !n.State.seated {
			n.State.seat, n.State.seated = s.pool.add(n.Name), true
		}
		s.rate(n)
	}
	s.touched = s.touched[:0]
	s.publish(ctx)
}

func (s *scorer) rate(n *node) {
	state, sampled := &n.State, n.State.selected && !n.Sample.Missing
	if state.seated != state.selected {
		return // it is touched, and rated once that is put right
	}
	for r := range load.Resources {
		above := sampled && n.Allocatable[r] > 0 && n.Sample.Usage[r] > state.limits[r]
		if above || state.listed[r] {
			s.list(n, r, above)
		}
	}
	if !state.selected {
		return
	}
	resourceScore, schedulerScore := int32(none), int32(none)
	if score, ok := s.policy.idleScore(n.Sample.Usage, n.Allocatable); ok && sampled {
		resourceScore, schedulerScore = score, score-state.deduction
	} else if s.policy.weighs() {
		schedulerScore = neutral - state.deduction
	}
	s.pool.resourceScores.set(state.seat, resourceScore)
	s.pool.schedulerScores.set(state.seat, schedulerScore)
}

func (s *scorer) list(n *node, r load.Resource, above bool) {
	usage, entry := twoDecimals(n.Sample.Usage[r], max(n.Allocatable[r], 1)), Number(none)
	if above {
		entry = usage
	}
	if n.State.selected {
		s.pool.listings[r].set(n.State.seat, entry)
	}
	if above != n.State.listed[r] {
		n.State.listed[r] = above
		s.observer.Crossed(n.Name, r, usage, above)
	}
}

func (s *scorer) publish(ctx context.Context) {
	object, gauges := s.object.DeepCopy(), Gauges{Pool: len(s.pool.byName)}
	if object.Spec.IsEmpty() && object.Status.UpdateTime.IsZero() {
		s.observer.Gauged(gauges)
		return
	}
	if object.Status = (Status{}); !object.Spec.IsEmpty() {
		object.Status = s.pool.status()
		object.Status.UpdateTime, object.Status.SampleTime = metav1.NewTime(s.env.Clock.Now()), metav1.NewTime(s.nodes.SampledAt)
		for r := range load.Resources {
			gauges.NeedEvict[r] = object.Status.NodeNeedEvict.Of(r).Len()
		}
	}
	if s.write(ctx, object) == nil {
		s.observer.Gauged(gauges)
	}
}

// write goes by the version that it last wrote if the watch, which may lag, has an older one.
func (s *scorer) write(ctx context.Context, object *NodeScore) error {
	if order, err := resourceversion.CompareResourceVersion(s.written, object.ResourceVersion); err == nil && order > 0 {
		object.ResourceVersion = s.written
	}
	err := s.env.Client.Status().Update(ctx, object)
	if err == nil {
		s.written = object.ResourceVersion
	}
	return err
}
