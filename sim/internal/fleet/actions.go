package fleet

import (
	"context"
	"slices"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/fakes/gce"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

func (c *Cluster) prepareAdd(e *world.Event, add *scenarios.AddNodes) (world.Effect, error) {
	pool, err := c.Pool(add.Pool)
	if err != nil {
		return nil, err
	}
	if _, err := pool.group(add.Zone); err != nil {
		return nil, err
	}
	// Unless machines can go first, it is known now whether they will be too many.
	if err := c.system.cloud.Room(add.Count); err != nil && (add.Count > c.World.Scenario.Limits.Nodes || !slices.ContainsFunc(c.system.clusters, (*Cluster).mayShrink)) {
		return nil, err
	}
	return func() error { return pool.grow(add.Count, add.Zone, e.Ref()) }, nil
}

func (c *Cluster) mayShrink() bool {
	return slices.ContainsFunc(c.pools, func(p *Pool) bool { return p.Spec.Autoscale != nil }) || c.happens(func(e *scenarios.Event) bool {
		return e.RemoveNodes != nil || e.PreemptNodes != nil || e.Churn != nil || e.ReplayNodes != nil || e.Delete != nil
	})
}

func (c *Cluster) prepareRemove(e *world.Event, remove *scenarios.RemoveNodes) (world.Effect, error) {
	pick, err := c.targets(e, &remove.NodeSelector, (*Node).isLeaving)
	return func() error {
		for _, n := range pick() {
			if !remove.Drain {
				n.remove(e.Ref())
				continue
			}
			n.stoppedBy = e.Ref()
			n.cordon(e.Ref())
			c.World.Kernel.Start(drainer, func(ctx context.Context) {
				if c.drains.run(ctx, n, e.Ref(), control.Forever) == drained {
					c.Dismiss(n.Name, e.Ref()) // by name, as a preemption may have come between
				}
			})
		}
		return nil
	}, err
}

func (n *Node) isLeaving() bool { return n.stoppedBy != "" || n.machine.State != gce.Running }

// prepareHold is an action that holds each of its nodes in some state until it is undone.
func (c *Cluster) prepareHold(e *world.Event, selector *scenarios.NodeSelector, lasting scenarios.Lasting,
	held func(*Node) bool, hold func(*Node) (release func()),
) (world.Effect, error) {
	pick, err := c.targets(e, selector, held)
	return func() error {
		var releases []func()
		for _, n := range pick() {
			releases = append(releases, hold(n))
		}
		e.UndoAfter(lasting.For, func() { callAll(releases) })
		return nil
	}, err
}

func (c *Cluster) prepareFail(e *world.Event, fail *scenarios.FailNodes) (world.Effect, error) {
	return c.prepareHold(e, &fail.NodeSelector, fail.Lasting,
		func(n *Node) bool { return n.failures > 0 },
		func(n *Node) func() { return n.fail(e.Ref()) })
}

func (n *Node) isCordoned() bool { return n.Object.Spec.Unschedulable }

func (c *Cluster) prepareCordon(e *world.Event, cordon *scenarios.CordonNodes) (world.Effect, error) {
	return c.prepareHold(e, &cordon.NodeSelector, cordon.Lasting, (*Node).isCordoned,
		func(n *Node) func() { return n.cordon(e.Ref()) })
}

func (c *Cluster) prepareTaint(e *world.Event, action *scenarios.TaintNodes) (world.Effect, error) {
	taint := action.Taint.Core()
	return c.prepareHold(e, &action.NodeSelector, action.Lasting,
		func(n *Node) bool { return n.topTaint(taint) != nil },
		func(n *Node) func() { return n.taint(taint, e.Ref()) })
}

// prepareDrain cordons all of its nodes before it evicts from any, as the
// processes start only when the effect has returned.
func (c *Cluster) prepareDrain(e *world.Event, drain *scenarios.DrainNodes) (world.Effect, error) {
	return c.prepareHold(e, &drain.NodeSelector, drain.Lasting, (*Node).isCordoned, func(n *Node) func() {
		uncordon := n.cordon(e.Ref())
		process := c.World.Kernel.Start(drainer, func(ctx context.Context) { c.drains.run(ctx, n, e.Ref(), control.Forever) })
		return func() {
			process.Stop()
			uncordon()
		}
	})
}

func (c *Cluster) preparePreempt(e *world.Event, preempt *scenarios.PreemptNodes) (world.Effect, error) {
	pick, err := c.targets(e, &preempt.NodeSelector, (*Node).isLeaving)
	return func() error {
		for _, n := range pick() {
			n.preempt(e.Ref(), 0)
		}
		return nil
	}, err
}
