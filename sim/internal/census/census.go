// Package census keeps the truth about pods: where they are, whose they are,
// whether they really serve, and what became of each that was evicted. It only
// observes the store and the machines.
package census

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/requests"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// System is the census of every cluster.
type System struct {
	world    *world.World
	clusters map[*world.Cluster]*Cluster
}

// Install must come before any object is stored.
func Install(w *world.World) *System {
	s := &System{world: w, clusters: map[*world.Cluster]*Cluster{}}
	for _, c := range w.Clusters {
		s.clusters[c] = newCluster(c)
	}
	return s
}

// Of returns the census of one cluster.
func (s *System) Of(c *world.Cluster) *Cluster { return s.clusters[c] }

// Cluster is the census of one cluster.
type Cluster struct {
	// Requests is shared with other systems, so that a template is added up once.
	Requests requests.Cache

	cluster *world.Cluster
	pods    store.Notes[podState]
	waiting roll // pods that have no node
	// blocked are bound pods that their kubelet cannot start.
	blocked map[*podState]struct{}
	nodes   map[string]*nodeState

	owners    map[types.UID]*owner
	workloads map[WorkloadID]*workload
	named     map[string][]*workload // the same, by name alone
	entries   *figures.Keyed[*workloadEntry]

	groups    []*pendingGroup
	groupedAt uint64

	evictions []*Eviction
	onServing []func(pod *corev1.Pod, serving bool)

	created, ready         *figures.Count
	byStage                [stages]*figures.Count
	cpuMillis, memoryBytes *figures.Count
	waits                  *figures.Samples
	evicted, repeats       *figures.Count
	byCause                map[string]*figures.Count
}

func newCluster(cluster *world.Cluster) *Cluster {
	c := &Cluster{
		cluster: cluster, pods: store.NewNotes[podState](store.Of[corev1.Pod](cluster.Store).Kind), nodes: map[string]*nodeState{},
		blocked: map[*podState]struct{}{}, owners: map[types.UID]*owner{}, workloads: map[WorkloadID]*workload{}, named: map[string][]*workload{},
	}
	c.declareFigures(cluster.Figures)
	c.observeOwners()
	store.Of[corev1.Node](cluster.Store).Observe(c.seeNode)
	store.Of[corev1.Pod](cluster.Store).Observe(c.seePod)
	cluster.Kube.Kubelet.OnPower(c.seePower)
	cluster.Section(c.pendingSection)
	cluster.Section(c.evictionSection)
	cluster.Section(c.workloadSection)
	return c
}

func (c *Cluster) declareFigures(scope figures.Scope) {
	c.created = scope.At("pods", "created").Count()
	c.ready = scope.At("pods", "ready").Count()
	c.cluster.Plot("Pods", "pods", "serving", func() float64 { return float64(c.ready.Value()) })
	for stage, name := range stageNames {
		count := scope.At("pods", name).Count()
		c.byStage[stage] = count
		if stage == int(pending) || stage == int(terminating) {
			c.cluster.Plot("Pods", "pods", name, func() float64 { return float64(count.Value()) })
		}
	}
	c.waits = scope.At("pods", "waitSeconds").Percentiles(c.waitsSoFar)
	c.cpuMillis, c.memoryBytes = scope.At("requested", "cpuMillis").Count(), scope.At("requested", "memoryBytes").Count()
	c.entries = figures.NewKeyed(scope.At("workloads"), c.declareWorkload)
	c.evicted, c.repeats = scope.At("evictions", "total").Count(), scope.At("evictions", "repeats").Count()
	c.byCause = map[string]*figures.Count{}
	for _, cause := range causes {
		c.byCause[cause] = scope.At("evictions", "byCause", cause).Count()
	}
}

func (c *Cluster) now() time.Duration { return c.cluster.World.Kernel.Elapsed() }

func (c *Cluster) waitsSoFar() []time.Duration {
	waits := make([]time.Duration, 0, len(c.waiting))
	for _, p := range c.waiting {
		waits = append(waits, c.now()-p.createdAt)
	}
	return waits
}

// Serving tells whether the pod is Ready, not leaving, and on a machine that is up.
func (c *Cluster) Serving(pod *corev1.Pod) bool {
	p := c.pods.Get(pod)
	return p != nil && p.serving
}

// OnServing calls tell whenever a pod starts or stops serving. It is called inside
// a write, and must not write.
func (c *Cluster) OnServing(tell func(pod *corev1.Pod, serving bool)) {
	c.onServing = append(c.onServing, tell)
}
