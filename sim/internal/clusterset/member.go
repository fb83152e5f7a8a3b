package clusterset

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/multicluster"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// member is one cluster's share of the figures.
type member struct {
	*world.Cluster
	census   *census.Cluster
	bill     *bill
	journal  *journal
	identity identity
	// namespaces holds those that can take an import.
	namespaces map[string]bool

	// byPod finds the addresses that stand or fall with one of its pods.
	byPod map[types.UID][]*address
	// listed and shown hold, by service, what its own slices and its imported ones say.
	listed map[multicluster.Key][]*address
	shown  map[multicluster.Key][]shownSlice

	imports   *figures.Keyed[*imported]
	dead      deadCount
	changes   *figures.Samples
	waits     map[*wait]struct{} // those still going on
	longest   time.Duration
	firstSync time.Duration
}

// imported is the figures of one service in one cluster.
type imported struct {
	endpoints, ready *figures.Count
	dead             deadCount
	waits            map[*wait]struct{}
	longest          time.Duration
}

// wait is a time for which an importer is wrong about an address.
type wait struct {
	since time.Duration
	// first marks the delivery of what was there at time 0, which is no change.
	first bool
}

type deadCount struct {
	count *figures.Count
	sum   *figures.Integral
}

func (d deadCount) add(now time.Duration, delta int64) {
	d.count.Add(delta)
	d.sum.Add(now, delta)
}

func newMember(c *world.Cluster, pods *census.Cluster) *member {
	m := &member{
		Cluster: c, census: pods, bill: newBill(c), journal: newJournal(c),
		byPod: map[types.UID][]*address{}, waits: map[*wait]struct{}{},
		listed: map[multicluster.Key][]*address{}, shown: map[multicluster.Key][]shownSlice{},
	}
	scope := c.Figures.At("multicluster")
	m.dead = m.declareDead(scope)
	m.changes = scope.At("changeSeconds").Percentiles(m.changesUnderWay)
	scope.At("maxStalenessSeconds").Maximum(func() (float64, error) { return m.longestWait(m.longest, m.waits).Seconds(), nil })
	scope.At("firstSyncSeconds").Maximum(func() (float64, error) { return m.firstSyncSoFar().Seconds(), nil })
	m.imports = figures.NewKeyed(c.Figures.At("imports"), m.declareImport)
	return m
}

func (m *member) declareImport(scope figures.Scope) *imported {
	i := &imported{
		endpoints: scope.At("endpoints").Count(), ready: scope.At("readyEndpoints").Count(),
		dead: m.declareDead(scope), waits: map[*wait]struct{}{},
	}
	scope.At("maxStalenessSeconds").Maximum(func() (float64, error) { return m.longestWait(i.longest, i.waits).Seconds(), nil })
	return i
}

func (m *member) declareDead(scope figures.Scope) deadCount {
	dead := deadCount{count: scope.At("deadEndpoints").Count(), sum: &figures.Integral{}}
	scope.At("deadEndpointSeconds").Measure(func() (float64, error) { return dead.sum.Seconds(m.now()), nil })
	return dead
}

func (m *member) now() time.Duration { return m.World.Kernel.Elapsed() }

func (m *member) readNamespaces() {
	m.namespaces = map[string]bool{}
	for _, namespace := range store.Of[corev1.Namespace](m.Store).List() {
		m.namespaces[namespace.Name] = namespace.DeletionTimestamp == nil
	}
}

func (m *member) beginWait(i *imported) *wait {
	w := &wait{since: m.now(), first: m.now() == 0}
	m.waits[w], i.waits[w] = struct{}{}, struct{}{}
	return w
}

func (m *member) endWait(i *imported, w *wait) {
	delete(m.waits, w)
	delete(i.waits, w)
	took := m.now() - w.since
	m.longest, i.longest = max(m.longest, took), max(i.longest, took)
	if w.first {
		m.firstSync = max(m.firstSync, took)
	} else if took > 0 {
		m.changes.Add(took)
	}
}

func (m *member) longestWait(finished time.Duration, unfinished map[*wait]struct{}) time.Duration {
	for w := range unfinished {
		finished = max(finished, m.now()-w.since)
	}
	return finished
}

func (m *member) firstSyncSoFar() time.Duration {
	for w := range m.waits {
		if w.first {
			return m.now()
		}
	}
	return m.firstSync
}

func (m *member) changesUnderWay() []time.Duration {
	var waits []time.Duration
	for w := range m.waits {
		if !w.first {
			waits = append(waits, m.now()-w.since)
		}
	}
	return waits
}
