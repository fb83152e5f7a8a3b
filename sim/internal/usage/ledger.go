package usage

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/nodescore"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/fakes/metrics"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/kernel"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Ledger is the true usage of one cluster. A source is a step function; a class is
// the pods that get the same value from it; a node keeps the sum of its members'.
// A step then costs one addition a member, and nothing happens between steps.
type Ledger struct {
	// Metrics is all that controllers see of it.
	Metrics *metrics.Backend

	cluster *world.Cluster
	kernel  *kernel.Kernel
	census  *census.Cluster
	rules   rules

	pods    store.Notes[pod]
	shapes  map[*corev1.Container]*shape
	classes map[classKey]*class
	byName  map[string]*node
	// nodes, sums and isStale go by a node's index.
	nodes   []*node
	sums    [load.Resources][]int64
	isStale []bool

	// Changes are noted as they come, and settled together.
	staleNodes   []int32
	staleSources []*source
	overLimit    []*pod
	settling     bool
	alarms       alarms

	thresholds nodescore.Policy
	onServed   []func(*corev1.Pod)
	// modelled is set once anything but requests is in play.
	modelled bool

	used, allocatable              load.Amounts
	unserved, above80, above90     figures.Integral
	unmatchedPods, unmatchedSeries *figures.Count
	kills                          map[string]int
}

func newLedger(c *world.Cluster, pods *census.Cluster) *Ledger {
	w := c.World
	l := &Ledger{
		cluster: c, kernel: w.Kernel, census: pods,
		Metrics: metrics.New(w.Kernel, w.Scenario.Backends.Metrics.Config, c.Faults("metrics", []string{metrics.QueryNodes, metrics.QueryPods})),
		pods:    store.NewNotes[pod](store.Of[corev1.Pod](c.Store).Kind),
		shapes:  map[*corev1.Container]*shape{}, classes: map[classKey]*class{}, byName: map[string]*node{},
		alarms: alarms{byTime: map[time.Duration]*alarm{}}, kills: map[string]int{},
		thresholds: nodescore.Spec{}.Policy(),
		settling:   true, // nothing is settled until time 0 is
	}
	l.declareFigures(c.Figures)
	w.HeatMap(func() record.HeatMap {
		if !l.modelled {
			return l.heatMap(load.CPU, "Peak CPU requests by node")
		}
		return l.heatMap(load.CPU, "Peak CPU usage by node")
	})
	return l
}

func (l *Ledger) declareFigures(scope figures.Scope) {
	measure := func(integral *figures.Integral, per float64) func() (float64, error) {
		return func() (float64, error) { return integral.Seconds(l.now()) / per, nil }
	}
	scope.At("usage", "unservedCoreSeconds").Measure(measure(&l.unserved, 1000))
	scope.At("nodes", "secondsAboveUsage", "cpu80").Measure(measure(&l.above80, 1))
	scope.At("nodes", "secondsAboveUsage", "cpu90").Measure(measure(&l.above90, 1))
	l.unmatchedPods, l.unmatchedSeries = scope.At("usage", "unmatchedPods").Count(), scope.At("usage", "unmatchedSeries").Count()
}

// observe takes in what is stored, and follows it from then on.
func (l *Ledger) observe() {
	nodes, pods := store.Of[corev1.Node](l.cluster.Store), store.Of[corev1.Pod](l.cluster.Store)
	for _, stored := range nodes.List() {
		l.seeNode(nil, stored)
	}
	for _, stored := range pods.List() {
		l.seePod(nil, stored)
	}
	nodes.Observe(l.seeNode)
	pods.Observe(l.seePod)
	l.cluster.Kube.Kubelet.OnPower(l.seePower)
	if l.rules.anyShared {
		l.census.OnServing(func(object *corev1.Pod, _ bool) {
			if p := l.pods.Get(object); p != nil {
				p.object = object
				l.place(p)
			}
		})
	}
	l.cluster.World.OnSettled(l.settle)
}

func (l *Ledger) now() time.Duration { return l.kernel.Elapsed() }

// settleSoon waits for the present step to end, as an observer must not write.
func (l *Ledger) settleSoon() {
	if !l.settling {
		l.settling = true
		l.kernel.Soon(l.settle)
	}
}

// settle works out what the changes so far mean, and what that leads to in turn.
func (l *Ledger) settle() {
	l.settling = true
	for len(l.staleSources)+len(l.overLimit)+len(l.staleNodes) > 0 {
		for i := 0; i < len(l.staleSources); i++ {
			l.spread(l.staleSources[i])
		}
		l.staleSources = l.staleSources[:0]
		if len(l.overLimit) > 0 {
			l.killOverLimit()
			continue
		}
		for i := 0; i < len(l.staleNodes); i++ {
			l.isStale[l.staleNodes[i]] = false
			l.settleNode(l.nodes[l.staleNodes[i]])
		}
		l.staleNodes = l.staleNodes[:0]
	}
	l.settling = false
}

func (l *Ledger) markStale(node int32) {
	if !l.isStale[node] {
		l.isStale[node], l.staleNodes = true, append(l.staleNodes, node)
	}
}
