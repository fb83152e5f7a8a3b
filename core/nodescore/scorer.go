// Package nodescore rates nodes by how idle they are, lists those above a usage
// threshold in a NodeScore's status, and steers the scheduler by it.
package nodescore

import (
	"context"
	"math"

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

// none stands for no score, and no listing.
const none = math.MinInt32

// rating is what the scorer keeps about a node.
type rating struct {
	// at is its place in the pool, while it is selected.
	at        int
	selected  bool
	deduction int32
	limits    load.Amounts
	listed    [load.Resources]bool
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
	// regroup is set when the pool has to be made again; touched holds the nodes
	// whose objects have changed since the last round.
	regroup bool
	touched []*node
	pool    []string

	resourceScores, schedulerScores column[int32]
	listings                        [load.Resources]column[Number]
}

// Run scores the nodes once at the start and then every interval, until ctx ends.
func Run(ctx context.Context, env control.Env, metrics load.Metrics, config Config, observer Observer) (err error) {
	s := &scorer{env: env, config: config, observer: observer, regroup: true}
	if s.nodes, err = load.WatchNodes(ctx, env.Watcher, metrics, s.seeNode); err != nil {
		return err
	}
	if err := Follow(ctx, env.Watcher, func(object *NodeScore) { s.object = object }); err != nil {
		return err
	}
	return control.Every(ctx, env.Clock, config.Interval.Std(), s.round)
}

func (s *scorer) seeNode(n *node) {
	selected := s.config.selects(n.Object)
	s.regroup = s.regroup || selected != n.State.selected
	if n.State.selected = selected; selected {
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
		s.policy, s.regroup = policy, true
	}
	if !s.object.Spec.IsEmpty() && s.nodes.Refresh(ctx, s.rate) != nil || s.object == nil {
		return
	}
	if s.regroup {
		s.makePool()
	}
	for _, n := range s.touched {
		s.rate(n)
	}
	s.touched = s.touched[:0]
	s.publish(ctx)
}

func (s *scorer) makePool() {
	s.pool, s.regroup = nil, false
	for _, n := range s.nodes.All() {
		if n.State.selected {
			n.State.at, n.State.limits = len(s.pool), s.policy.Limits(n.Allocatable)
			s.pool, s.touched = append(s.pool, n.Name), append(s.touched, n)
		}
	}
	s.resourceScores.reset(len(s.pool))
	s.schedulerScores.reset(len(s.pool))
	for r := range load.Resources {
		s.listings[r].reset(len(s.pool))
	}
}

func (s *scorer) rate(n *node) {
	if s.regroup {
		return // every node is rated once the pool is made
	}
	state, sampled := &n.State, n.State.selected && !n.Sample.Missing
	for r := range load.Resources {
		above := sampled && n.Allocatable[r] > 0 && n.Sample.Usage[r] > state.limits[r]
		if above || state.listed[r] {
			s.list(n, r, above)
		}
	}
	if !state.selected || !s.policy.weighs() {
		return
	}
	resourceScore, base := int32(none), int32(neutral)
	if score, ok := s.policy.idleScore(n.Sample.Usage, n.Allocatable); ok && sampled {
		resourceScore, base = score, score
	}
	s.resourceScores.set(state.at, resourceScore)
	s.schedulerScores.set(state.at, base-state.deduction)
}

func (s *scorer) list(n *node, r load.Resource, above bool) {
	usage, entry := twoDecimals(n.Sample.Usage[r], max(n.Allocatable[r], 1)), Number(none)
	if above {
		entry = usage
	}
	if n.State.selected {
		s.listings[r].set(n.State.at, entry)
	}
	if above != n.State.listed[r] {
		n.State.listed[r] = above
		s.observer.Crossed(n.Name, r, usage, above)
	}
}

func (s *scorer) publish(ctx context.Context) {
	object, gauges := s.object.DeepCopy(), Gauges{Pool: len(s.pool)}
	if object.Spec.IsEmpty() && object.Status.UpdateTime.IsZero() {
		s.observer.Gauged(gauges)
		return
	}
	if object.Status = (Status{}); !object.Spec.IsEmpty() {
		object.Status = Status{
			ResourceNodeScore: s.resourceScores.publish(s.pool), SchedulerNodeScore: s.schedulerScores.publish(s.pool),
			UpdateTime: metav1.NewTime(s.env.Clock.Now()), SampleTime: metav1.NewTime(s.nodes.SampledAt),
		}
		for r := range load.Resources {
			listing := s.listings[r].publish(s.pool)
			*object.Status.NodeNeedEvict.Of(r), gauges.NeedEvict[r] = listing, len(listing.Names)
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
