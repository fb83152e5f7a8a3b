package autoscaler

import (
	"context"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/miginfo"
	"github.com/fleetsim/fleetsim/core/unchanged"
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

// readInstances lists a group again only while something is going on in it.
func (a *autoscaler) readInstances(ctx context.Context, g *group, target int) {
	instances := a.cache.LastInstances(g.Ref)
	if g.stale || !g.deadline.IsZero() || target != g.listed || len(g.failed) > 0 || a.cache.StateCounts(g.Ref).Busy() {
		if fresh, err := a.cache.Instances(ctx, g.Ref); err == nil {
			instances = fresh
		}
	}
	if unchanged.List(instances, g.instances) && !g.stale {
		return
	}
	g.inService = g.stillInService(instances)
	wasMissing := g.missing
	g.instances, g.stale, g.missing, g.failed, g.dismissed, g.listed = instances, false, map[string]time.Time{}, nil, 0, 0
	for i := range instances {
		if g.inService[i] {
			g.listed++
			continue
		}
		instance := instances[i]
		n, deleting := a.byInstance[g.Ref.Sibling(instance.Name)], instance.State == miginfo.Deleting
		if n != nil {
			n.dismissed, g.inService[i] = deleting, !deleting
		}
		switch since, known := wasMissing[instance.Name]; {
		case deleting:
			if g.nodes.has(n) {
				g.dismissed++
			}
			continue
		case n != nil:
		case instance.Failure != nil:
			g.failed = append(g.failed, instance)
		case known:
			g.missing[instance.Name] = since
		default:
			g.missing[instance.Name] = a.Clock.Now()
		}
		g.listed++
	}
}

// stillInService carries inService over to a newer list, so that only the instances
// that have changed are looked up. The API lists by name; any other order only costs more.
func (g *group) stillInService(instances []miginfo.Instance) []bool {
	still, at := make([]bool, len(instances)), 0
	for i := range instances {
		name := instances[i].Name
		for at < len(g.instances) && g.instances[at].Name != name && g.instances[at].Name < name {
			at++
		}
		if at < len(g.instances) && g.instances[at].Name == name {
			still[i] = g.inService[at] && instances[i].State != miginfo.Deleting
			at++
		}
	}
	return still
}

// forget takes note that an instance has lost its node.
func (g *group) forget(instance compute.Ref) {
	if at := slices.IndexFunc(g.instances, func(each miginfo.Instance) bool { return each.Name == instance.Name }); at >= 0 {
		g.inService[at] = false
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

func (a *autoscaler) removeUnregistered(ctx context.Context) (removed bool) {
	for _, g := range a.groups {
		if names := g.overdue(a.Clock.Now()); len(names) > 0 {
			removed = a.giveUp(ctx, g, names, because("Unregistered", "no node joined within %v", g.options.MaxNodeProvisionTime)) || removed
		}
	}
	return removed
}

func (a *autoscaler) removeFailed(ctx context.Context) (removed bool) {
	for _, g := range a.groups {
		if len(g.failed) == 0 {
			continue
		}
		var names []string
		for _, instance := range g.failed {
			names = append(names, instance.Name)
		}
		first := g.failed[0].Failure
		removed = a.giveUp(ctx, g, names, verdict{first.Code, first.Message}) || removed
	}
	return removed
}

// giveUp deletes instances that have no node, but never takes the group below its minimum.
func (a *autoscaler) giveUp(ctx context.Context, g *group, names []string, why verdict) (removed bool) {
	names = slices.DeleteFunc(names, func(name string) bool { return a.byInstance[g.Ref.Sibling(name)] != nil })
	slices.Sort(names)
	if names = names[:min(len(names), max(0, g.target-g.going-g.Min))]; len(names) == 0 {
		return false
	}
	g.stale = true
	if a.cache.DeleteInstances(ctx, g.Ref, names) != nil {
		return false
	}
	a.tellOfGroup(GaveUp, g, -len(names), why)
	return true
}

// fixTargets lowers a target that the group has not acted on for too long.
func (a *autoscaler) fixTargets(ctx context.Context) (fixed bool) {
	for _, g := range a.groups {
		switch now := a.Clock.Now(); {
		case g.target <= max(g.listed, g.Min):
			g.wrongSince = time.Time{}
		case g.wrongSince.IsZero():
			g.wrongSince = now
		case now.Sub(g.wrongSince) >= g.options.MaxNodeProvisionTime.Std():
			// Only a list of this loop shows that the instances are not there.
			instances, err := a.cache.Instances(ctx, g.Ref)
			if size := max(len(instances), g.Min); err == nil && size < g.target && a.cache.Resize(ctx, g.Ref, size) == nil {
				a.tellOfGroup(GaveUp, g, size-g.target, because("WrongTarget", "it has %d instances for a target of %d", len(instances), g.target))
				fixed = true
			}
		}
	}
	return fixed
}
