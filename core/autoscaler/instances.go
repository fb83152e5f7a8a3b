package autoscaler

import (
	"context"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/miginfo"
	"github.com/fleetsim/fleetsim/core/unchanged"
)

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
