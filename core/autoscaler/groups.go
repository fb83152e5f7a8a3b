package autoscaler

import (
	"context"
	"time"

	"github.com/fleetsim/fleetsim/core/miginfo"
	"github.com/fleetsim/fleetsim/core/units"
)

// startUpAllowance is how long a new node may be unready and still count as upcoming.
const startUpAllowance = 15 * time.Minute

type group struct {
	Group
	options Options
	// optionsFrom names the template that they were read from.
	optionsFrom string
	standing

	nodes     nodeSet
	instances []miginfo.Instance
	// inService tells, of each instance, that it has a node and is not being deleted.
	inService []bool
	// ordered names the instances of its latest scale-up.
	ordered []string
	// stale says that what follows from the nodes and instances must be worked out again.
	stale bool
	// missing holds the instances that have neither a node nor a failure, with when that was first seen.
	missing           map[string]time.Time
	failed            []miginfo.Instance
	dismissed, listed int
	unready, starting int

	// deadline is zero unless a scale-up is under way.
	deadline   time.Time
	wrongSince time.Time
	backoff    backoff
	// going counts the nodes whose removal has begun, but may not show in the target yet.
	going    int
	template template
}

// standing is what decides whether a group can help a pod.
type standing struct {
	target, upcoming     int
	unhealthy, backedOff bool
}

type backoff struct {
	length          time.Duration
	until, failedAt time.Time
	why             string
}

// readGroups brings every group up to date. Without all the targets nothing can be decided safely.
func (a *autoscaler) readGroups(ctx context.Context) (complete bool) {
	targets := make([]int, len(a.groups))
	for i, g := range a.groups {
		var err error
		if targets[i], err = a.cache.TargetSize(ctx, g.Ref); err != nil {
			return false
		}
	}
	a.readOptions(ctx)
	a.placeNodes(ctx)
	for i, g := range a.groups {
		a.readInstances(ctx, g, targets[i])
	}
	a.countUnready()
	for i, g := range a.groups {
		a.assess(g, targets[i])
	}
	return ctx.Err() == nil
}

func (a *autoscaler) readOptions(ctx context.Context) {
	if a.Clock.Now().Sub(a.optionsReadAt) < time.Minute {
		return
	}
	a.optionsReadAt = a.Clock.Now()
	for _, g := range a.groups {
		if name, err := a.cache.TemplateName(ctx, g.Ref); err == nil && name.Name != g.optionsFrom {
			if env, err := a.cache.KubeEnv(ctx, g.Ref); err == nil {
				g.options, g.optionsFrom = a.Config.with(env.Options()), name.Name
				a.up.changed = true
				a.down.touchAll(g)
			}
		}
	}
}

// placeNodes finds the groups of new nodes. One that gets no answer is asked about again next loop.
func (a *autoscaler) placeNodes(ctx context.Context) {
	for _, n := range a.unplaced.sorted() {
		ref, managed, err := a.cache.MIGOf(ctx, n.instance)
		if err != nil || !a.unplaced.has(n) {
			continue
		}
		delete(a.unplaced, n)
		if managed {
			n.group = a.byRef[ref]
			n.group.nodes.set(n, true)
			n.group.stale = true
			a.down.seeNode(n)
		}
	}
}

func (a *autoscaler) countUnready() {
	a.starting = 0
	for _, g := range a.groups {
		g.unready, g.starting = 0, 0
	}
	now := a.Clock.Now()
	for n := range a.unready {
		starting := !n.everReady && now.Sub(n.object.CreationTimestamp.Time) < startUpAllowance
		if starting {
			a.starting++
		}
		switch {
		case n.group == nil || n.dismissed:
		case starting:
			n.group.starting++
		default:
			n.group.unready++
		}
	}
}

// overdue lists the instances that have had their time to become nodes.
func (g *group) overdue(now time.Time) (names []string) {
	for name, since := range g.missing {
		if now.Sub(since) >= g.options.MaxNodeProvisionTime.Std() {
			names = append(names, name)
		}
	}
	return names
}

// assess follows a scale-up to its end, and works out the group's standing.
func (a *autoscaler) assess(g *group, target int) {
	now := a.Clock.Now()
	awaited := target - (len(g.nodes) - g.dismissed - g.starting)
	overdue := len(g.overdue(now))
	switch {
	case g.deadline.IsZero():
	case len(g.failed) > 0:
		a.backOff(g, verdict{g.failed[0].Failure.Code, g.failed[0].Failure.Message})
		if len(g.missing) == 0 {
			g.deadline = time.Time{}
		}
	case awaited <= 0:
		g.deadline = time.Time{}
	case !now.Before(g.deadline) || overdue > 0 && overdue >= awaited:
		a.backOff(g, because("Timeout", "its new nodes did not join within %v", g.options.MaxNodeProvisionTime))
		g.deadline = time.Time{}
	}
	standing := standing{
		target: target, upcoming: max(0, awaited-overdue-len(g.failed)),
		unhealthy: a.tooManyUnready(g.unready+overdue, len(g.nodes)+overdue), backedOff: now.Before(g.backoff.until),
	}
	if standing == g.standing {
		return
	}
	if (target > g.Min) != (g.target > g.Min) {
		a.down.touchAll(g)
	}
	g.standing, a.up.changed = standing, true
}

// backOff keeps a group from growing for a while. That doubles if it fails again afterwards.
func (a *autoscaler) backOff(g *group, why verdict) {
	now, b := a.Clock.Now(), &g.backoff
	if now.Before(b.until) {
		return
	}
	if b.length == 0 || now.Sub(b.failedAt) > a.Config.NodeGroupBackoffResetTimeout.Std() {
		b.length = a.Config.InitialNodeGroupBackoffDuration.Std()
	} else {
		b.length = min(2*b.length, a.Config.MaxNodeGroupBackoffDuration.Std())
	}
	b.until, b.failedAt, b.why = now.Add(b.length), now, why.reason
	g.backedOff, a.up.changed = true, true
	a.tellOfGroup(BackedOff, g, 0, because(why.reason, "for %v: %s", units.Duration(b.length), why.message))
}
