// Package autoscaler grows instance groups for pods that fit nowhere, and removes
// nodes whose pods fit elsewhere, by the rules of Kubernetes' cluster-autoscaler.
// It sees the cloud only through the MIG cache, and asks the scheduler's own
// filters where pods would fit.
package autoscaler

import (
	"context"
	"time"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/miginfo"
	"github.com/fleetsim/fleetsim/core/requests"
	"github.com/fleetsim/fleetsim/core/scheduler"
)

// Setup is all that the autoscaler is given.
type Setup struct {
	control.Env
	Config   Config
	Cloud    compute.API
	Groups   []Group
	Trials   scheduler.Trials
	Observer Observer
}

// Group is a MIG that the autoscaler may resize.
type Group struct {
	Ref      compute.Ref
	Min, Max int
	// Priority is for the priority expander. If it is nil, the ConfigMap decides.
	Priority *int32
	// Price is that of a new node, for the price expander. If it or its result is nil, size decides.
	Price func() *compute.Price
}

type autoscaler struct {
	Setup
	cache  *miginfo.Cache
	groups []*group
	byRef  map[compute.Ref]*group
	cluster
	up       growth
	down     shrinkage
	requests requests.Cache

	halted        bool
	optionsReadAt time.Time
}

const (
	relistPeriod     = 2 * time.Minute
	regeneratePeriod = time.Hour
)

// Run runs the autoscaler until ctx ends. It remembers nothing of an earlier run.
func Run(ctx context.Context, setup Setup) error {
	a := &autoscaler{
		Setup: setup, cache: miginfo.New(setup.Cloud, setup.Clock, setup.Config.Config, setup.Observer),
		byRef: map[compute.Ref]*group{}, cluster: newCluster(), up: newGrowth(), down: newShrinkage(),
	}
	for _, spec := range setup.Groups {
		g := &group{Group: spec, options: setup.Config.Options, nodes: nodeSet{}, missing: map[string]time.Time{}}
		a.groups, a.byRef[spec.Ref] = append(a.groups, g), g
		a.cache.Register(spec.Ref)
	}
	if err := a.watch(ctx); err != nil {
		return err
	}
	_ = a.cache.Regenerate(ctx) // the loop lists again whichever group this missed
	a.Clock.Go(ctx, a.refreshCache)
	return control.Every(ctx, a.Clock, a.Config.ScanInterval.Std(), a.loop)
}

// refreshCache keeps the instance lists of quiet groups from growing old. What
// fails has gone to the observer, and is tried again next time.
func (a *autoscaler) refreshCache(ctx context.Context) {
	regenerated := a.Clock.Now()
	for a.Clock.Sleep(ctx, relistPeriod) == nil {
		if a.Clock.Now().Sub(regenerated) < regeneratePeriod {
			_ = a.cache.Relist(ctx)
			continue
		}
		regenerated = a.Clock.Now()
		a.cache.ExpireMachineTypes()
		_ = a.cache.Regenerate(ctx)
	}
}

func (a *autoscaler) loop(ctx context.Context) {
	a.cache.Expire()
	for _, g := range a.down.ended {
		g.going, g.stale = g.going-1, true
	}
	a.down.ended = nil
	if !a.readGroups(ctx) {
		return
	}
	a.liftStrayTaints(ctx)
	if a.removeUnregistered(ctx) || !a.checkHealth() || a.removeFailed(ctx) || a.fixTargets(ctx) {
		return
	}
	switch a.scaleUp(ctx) {
	case grew:
	case waiting:
		a.scaleDown(ctx, true)
	default:
		if !a.enforceMinimum(ctx) {
			a.scaleDown(ctx, false)
		}
	}
}

// tooManyUnready is the test for both the cluster and a group.
func (a *autoscaler) tooManyUnready(unready, total int) bool {
	return unready > a.Config.OkTotalUnreadyCount && unready*100 > total*a.Config.MaxTotalUnreadyPercentage
}

func (a *autoscaler) checkHealth() (healthy bool) {
	unready := len(a.unready) - a.starting
	if halted := a.tooManyUnready(unready, len(a.nodes)); halted != a.halted {
		kind, why := Resumed, because("Healthy", "%d of %d nodes are unready", unready, len(a.nodes))
		if halted {
			kind, why.reason = Halted, "Unhealthy"
		}
		a.halted = halted
		a.Observer.Decided(Decision{Kind: kind, Reason: why.reason, Message: why.message})
		for n := range a.down.unneeded {
			n.unneededSince = a.Clock.Now()
		}
	}
	return !a.halted
}
