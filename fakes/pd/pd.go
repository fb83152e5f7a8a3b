// Package pd fakes the placement drivers of a cluster's TidbClusters: who is a
// member, who leads, and the state of each store. It is told which pods really
// serve, and its API shows that late, as PD's does. Data is not simulated.
package pd

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/faults"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// Config holds PD's lags.
type Config struct {
	// HealthLag is how long a silent member still counts as healthy.
	HealthLag units.Duration `json:"healthLag"`
	// DisconnectedAfter and DownAfter are the silences after which a store has those
	// states. A cluster's own max-store-down-time replaces DownAfter.
	DisconnectedAfter units.Duration `json:"disconnectedAfter"`
	DownAfter         units.Duration `json:"downAfter"`
	// LeaderEviction is how long a store takes to hand over its leaders.
	LeaderEviction units.Duration `json:"leaderEviction"`
	// TombstoneAfter is how long a deleted store takes to hand over its data.
	TombstoneAfter units.Duration `json:"tombstoneAfter"`
}

// SetDefaults gives PD's own timeouts, and round figures for what depends on data.
func (c *Config) SetDefaults() {
	*c = Config{
		HealthLag: 10 * units.Second, DisconnectedAfter: 20 * units.Second, DownAfter: 30 * units.Minute,
		LeaderEviction: 30 * units.Second, TombstoneAfter: 2 * units.Minute,
	}
}

// Fake is the PD of every TidbCluster in one store. It implements tidbcluster.PD.
type Fake struct {
	kernel   *kernel.Kernel
	config   Config
	faults   *faults.Injector
	clusters store.Table[*tidbapi.TidbCluster]
	claims   store.Table[*corev1.PersistentVolumeClaim]
	groups   map[store.Key]*Group
	watchers []watcher
	observer func(cluster store.Key)
}

// New returns a fake that calls changed whenever a cluster's truth may have changed.
func New(s *store.Store, config Config, injector *faults.Injector, changed func(cluster store.Key)) *Fake {
	f := &Fake{
		kernel: s.Kernel(), config: config, faults: injector, observer: changed,
		clusters: store.Of[tidbapi.TidbCluster](s), claims: store.Of[corev1.PersistentVolumeClaim](s),
		groups: map[store.Key]*Group{},
	}
	f.clusters.Observe(func(old, current *tidbapi.TidbCluster) {
		if current == nil {
			delete(f.groups, old.Key())
		} else if g := f.groups[current.Key()]; g != nil && old.Generation != current.Generation {
			g.configure(current)
			g.settle()
		}
	})
	return f
}

// Group returns the PD of one cluster, or nil if there is no such cluster. It begins
// as the cluster's status describes it.
func (f *Fake) Group(key store.Key) *Group {
	if g, ok := f.groups[key]; ok {
		return g
	}
	cluster := f.clusters.Get(key.Namespace, key.Name)
	if cluster == nil {
		return nil
	}
	g := &Group{fake: f, key: key, serving: map[string]process{}}
	f.groups[key] = g
	g.configure(cluster)
	g.restore(cluster)
	return g
}

// SetServing tells the fake that a pod has really started or stopped serving.
func (f *Fake) SetServing(pod *corev1.Pod, serving bool) {
	key, component, ok := tidbapi.ClusterOf(pod)
	if !ok || component == tidbapi.TiDB {
		return
	}
	g := f.Group(key)
	if g == nil {
		return
	}
	delete(g.serving, pod.Name)
	if serving {
		g.serving[pod.Name] = process{component: component, disk: g.diskOf(component, pod.Name), readySince: podkind.ReadySince(pod)}
	}
	g.settle()
}
