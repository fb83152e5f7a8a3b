// Package loadcontrol runs the node scorer, its scheduler plugin and the evictor,
// and reports what they did.
package loadcontrol

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/evictor"
	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/nodescore"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/internal/scheduling"
	"github.com/fleetsim/fleetsim/sim/internal/usage"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

type cluster struct {
	*world.Cluster
	census     *census.Cluster
	ledger     *usage.Ledger
	schedulers *scheduling.System
	scorer     *scenarios.NodeScorer
	evictor    *scenarios.Evictor

	started bool
	// scoring is set once a NodeScore has had a resource.
	scoring   bool
	gauges    nodescore.Gauges
	nodes     map[string]*nodeLog
	evictions []eviction
}

// Install starts the scorer in each cluster that has its section or a NodeScore,
// or else when a NodeScore comes.
func Install(w *world.World, pods *census.System, objects *intake.System, schedulers *scheduling.System, used *usage.System) error {
	objects.Simulates(nodescore.GVK.GroupKind())
	for _, wc := range w.Clusters {
		sections := wc.Spec.Controllers
		c := &cluster{
			Cluster: wc, census: pods.Of(wc), ledger: used.Of(wc), schedulers: schedulers,
			scorer: scenarios.OrDefault(sections.NodeScorer), evictor: scenarios.OrDefault(sections.Evictor),
		}
		if c.declareFigures(); c.scorer.Off() {
			continue
		}
		c.follow()
		if sections.NodeScorer != nil {
			if err := c.createObject(); err != nil {
				return err
			}
		}
		c.Section(c.section)
	}
	return nil
}

// follow keeps the ledger's thresholds those of the NodeScore in force.
func (c *cluster) follow() {
	var follower nodescore.Follower
	see := func(old, current *nodescore.NodeScore) {
		var spec nodescore.Spec
		if object := follower.See(old, current); object != nil {
			spec = object.Spec
		}
		c.scoring = c.scoring || !spec.IsEmpty()
		c.ledger.SetThresholds(spec.Policy())
	}
	objects := store.Of[nodescore.NodeScore](c.Store)
	for _, object := range objects.List() {
		see(nil, object)
	}
	objects.Observe(see)
	if objects.Len() > 0 || c.Spec.Controllers.NodeScorer != nil {
		c.start()
		return
	}
	objects.Watch(context.Background(), func(_, _ store.Object) { c.start() })
}

// createObject lays the section's resources over a NodeScore from the manifests, if there is one.
func (c *cluster) createObject() error {
	objects := store.Of[nodescore.NodeScore](c.Store)
	if objects.Len() == 0 {
		object := &nodescore.NodeScore{ObjectMeta: metav1.ObjectMeta{Name: nodescore.DefaultName}, Spec: c.scorer.Spec}
		return c.API.Apply(object.DeepCopy())
	}
	if !c.scorer.IsEmpty() {
		for _, object := range objects.List() {
			objects.Edit(object, func(edited *nodescore.NodeScore) { edited.Spec = c.scorer.Spec })
		}
	}
	return nil
}

func (c *cluster) start() {
	if c.started {
		return
	}
	c.started, c.nodes = true, map[string]*nodeLog{}
	c.ledger.Model()
	metrics := c.ledger.Metrics
	c.AddController(world.Controller{Name: "nodeScorer", Run: func(ctx context.Context, env control.Env) error {
		return nodescore.Run(ctx, env, metrics, c.scorer.Config, c)
	}})
	if c.scorer.Weight > 0 {
		c.schedulers.AddPlugin(c.Cluster, nodescore.Plugin(c.scorer.Config, metrics.Window()))
	}
	if !c.evictor.Off() {
		c.AddController(world.Controller{Name: "evictor", Run: func(ctx context.Context, env control.Env) error {
			return evictor.Run(ctx, env, evictor.Cluster{Metrics: metrics, Trials: c.schedulers.Trials(c.Cluster)}, c.evictor.Config, c)
		}})
	}
	c.Plot("Node scorer", "nodes", "pool size", func() float64 { return float64(c.gauges.Pool) })
	for r := range load.Resources {
		c.Plot("Node scorer", "nodes", "need eviction for "+r.String(), func() float64 { return float64(c.gauges.NeedEvict[r]) })
	}
}

func (c *cluster) now() time.Duration { return c.World.Kernel.Elapsed() }
