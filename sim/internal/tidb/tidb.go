// Package tidb wires the TiDB operator, the HA rule and a fake PD into each cluster,
// and keeps the truth about every TidbCluster for the figures and the report.
package tidb

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/haplacement"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/tidbcluster"
	"github.com/fleetsim/fleetsim/core/tidbcluster/cache"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/fakes/pd"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/internal/scheduling"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// system is the part of one Kubernetes cluster.
type system struct {
	*world.Cluster
	census     *census.Cluster
	schedulers *scheduling.System
	rule       scenarios.HAPlacement
	operator   scenarios.TidbOperator

	clusters store.Table[*tidbapi.TidbCluster]
	pods     store.Table[*corev1.Pod]
	nodes    store.Table[*corev1.Node]
	pd       *pd.Fake
	started  bool

	databases *figures.Keyed[*database]
	// Sums over the databases, for the charts.
	withoutQuorum, storesDown int64

	steps     []step
	holds     []*hold
	held      map[cache.Group][]*hold
	knownKeys map[string]bool
}

// Install adds the system to every cluster. It sleeps in one that has no TidbCluster.
func Install(w *world.World, pods *census.System, objects *intake.System, schedulers *scheduling.System) {
	objects.Simulates(tidbapi.GVK.GroupKind())
	for _, c := range w.Clusters {
		s := &system{
			Cluster: c, census: pods.Of(c), schedulers: schedulers,
			clusters: store.Of[tidbapi.TidbCluster](c.Store), pods: store.Of[corev1.Pod](c.Store), nodes: store.Of[corev1.Node](c.Store),
			held: map[cache.Group][]*hold{}, knownKeys: map[string]bool{},
		}
		s.operator.SetDefaults()
		sections := c.Spec.Controllers
		s.rule, s.operator = *cmp.Or(sections.HAPlacement, &s.rule), *cmp.Or(sections.TidbOperator, &s.operator)
		s.pd = pd.New(c.Store, w.Scenario.Backends.PD.Config, c.Faults("pd", pd.Operations), s.measure)
		s.databases = figures.NewKeyed(c.Figures.At("tidb"), s.declare)
		s.clusters.Observe(s.seeCluster)
		for _, cluster := range s.clusters.List() {
			s.seeCluster(nil, cluster)
		}
		if sections.HAPlacement != nil || sections.TidbOperator != nil || len(objects.Given(c, tidbapi.GVK.GroupKind())) > 0 {
			s.start()
		}
		s.checkStrays()
		c.Section(s.section)
	}
}

func (s *system) seeCluster(old, cluster *tidbapi.TidbCluster) {
	switch {
	case cluster == nil:
		s.forget(old)
	case old == nil:
		s.check(cluster)
		s.track(cluster)
		s.start()
	default:
		s.recheck(old, cluster)
	}
}

func (s *system) start() {
	if s.started {
		return
	}
	s.started = true
	s.census.OnServing(s.seeServing)
	s.observeLocks()
	s.Plot("TiDB", "count", "clusters without quorum", func() float64 { return float64(s.withoutQuorum) })
	s.Plot("TiDB", "count", "TiKV stores down", func() float64 { return float64(s.storesDown) })
	if !s.rule.Off() {
		s.startRule()
	}
	if !s.operator.Off() {
		s.AddController(world.Controller{Name: "tidbOperator", Settles: true, Run: func(ctx context.Context, env control.Env) error {
			return tidbcluster.New(env, s.operator.Config, s.pd, s).Run(ctx)
		}})
	}
}

var errRuleDown = errors.New("the HA rule's scheduler extender does not answer")

// startRule adds the plugin, and a controller that stands for the extender's own
// process: while that is stopped, the pods that need the rule wait.
func (s *system) startRule() {
	var process context.Context
	var retry func()
	s.schedulers.AddPlugin(s.Cluster, func(ctx context.Context, env control.Env, host scheduler.Host) (scheduler.Plugin, error) {
		plugin, err := haplacement.New(s.rule.Config, s)(ctx, env, host)
		filter := plugin.FilterSet
		plugin.FilterSet = func(ctx context.Context, attempt scheduler.Attempt, nodes scheduler.Nodes) error {
			if attempt.Purpose != scheduler.ForTrial && process != nil && process.Err() != nil {
				retry = host.RequeueAll
				return errRuleDown
			}
			return filter(ctx, attempt, nodes)
		}
		return plugin, err
	})
	s.AddController(world.Controller{Name: "haPlacement", Settles: true, Run: func(ctx context.Context, _ control.Env) error {
		if process = ctx; retry != nil {
			retry()
		}
		return nil
	}})
}
