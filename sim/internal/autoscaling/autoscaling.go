// Package autoscaling runs the autoscaler in each cluster that has a pool for it.
package autoscaling

import (
	"context"
	"slices"

	"github.com/fleetsim/fleetsim/core/autoscaler"
	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/fleet"
	"github.com/fleetsim/fleetsim/sim/internal/scheduling"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// Install declares the autoscaler's figures in every cluster, and starts it where it is wanted.
func Install(w *world.World, machines *fleet.System, schedulers *scheduling.System) {
	for _, c := range w.Clusters {
		log, settings, groups := newLog(c), scenarios.OrDefault(c.Spec.Controllers.Autoscaler), groupsOf(machines.Of(c))
		if settings.Off() {
			continue
		}
		if len(groups) == 0 {
			if c.Spec.Controllers.Autoscaler != nil {
				c.Warn("the autoscaler has nothing to do; give a pool an autoscale section, such as {maxPerZone: 4}")
			}
			continue
		}
		config := settings.Config
		config.BalancingIgnoreLabel = append(slices.Clone(config.BalancingIgnoreLabel), scenarios.PoolLabel)
		if !config.Expander.Has(autoscaler.Priority) && slices.ContainsFunc(groups, func(g autoscaler.Group) bool { return g.Priority != nil }) {
			c.Warn("a pool's autoscale.priority counts only with controllers.autoscaler.expander: priority")
		}
		c.Section(log.section)
		c.AddController(world.Controller{Name: "autoscaler", Run: func(ctx context.Context, env control.Env) error {
			return autoscaler.Run(ctx, autoscaler.Setup{
				Env: env, Config: config, Cloud: machines.API, Groups: groups, Trials: schedulers.Trials(c), Observer: log,
			})
		}})
	}
}

func groupsOf(machines *fleet.Cluster) (groups []autoscaler.Group) {
	for _, pool := range machines.Pools() {
		bounds := pool.Spec.Autoscale
		if bounds == nil {
			continue
		}
		for _, mig := range pool.Groups {
			groups = append(groups, autoscaler.Group{
				Ref: mig.Ref, Min: bounds.MinPerZone, Max: bounds.MaxPerZone, Priority: bounds.Priority,
				Price: func() *compute.Price { return mig.Template().Price },
			})
		}
	}
	return groups
}
