package autoscaler

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/scheduler"
)

// outcome is what scale-up came to in one loop.
type outcome int

const (
	idle outcome = iota
	// waiting holds scale-down back, as nodes may be needed in a moment.
	waiting
	grew
)

// weighing is one look at what the pending pods need.
type weighing struct {
	// classes are those that fit on no node that is there or coming.
	classes []*class
	options []*option
	// nodes and capacity are the cluster's size with the upcoming nodes.
	nodes     int
	capacity  load.Amounts
	allBarred bool
}

const hopelessPeriod = time.Minute

// dueForWeighing is false while the last answer still stands. Pods that no group
// could help are looked at again once a minute, if the rest of the cluster changes.
func (a *autoscaler) dueForWeighing() bool {
	u := &a.up
	return len(u.classes) > 0 && (u.changed || u.weighedChanges != a.changes+a.daemonChanges && (u.relied || a.Clock.Now().Sub(u.weighedAt) >= hopelessPeriod))
}

func (a *autoscaler) scaleUp(ctx context.Context) outcome {
	if !a.dueForWeighing() {
		return idle
	}
	complete := true
	for _, g := range a.groups {
		if !a.readModel(ctx, g) {
			if complete = false; g.upcoming > 0 {
				return waiting // its pods would be bought nodes twice
			}
		}
	}
	w, early := a.newWeighing(), false
	held, passedOver := a.pendingClasses(w)
	if a.up.changed, a.up.weighedAt = held || !complete, a.Clock.Now(); !passedOver || w.allBarred {
		a.up.weighedChanges = a.changes + a.daemonChanges
	}
	err := a.Trials.Try(ctx, func(trial scheduler.Trial) {
		a.useExistingRoom(trial, w)
		if early = len(w.classes) > 0 && !passedOver && allNew(w.classes, a.Clock.Now()); !early {
			a.estimateAll(trial, w)
		}
	})
	if err != nil || early {
		a.up.changed = true
		return waiting
	}
	a.tellOfUnhelped(w)
	if len(w.options) == 0 {
		return idle
	}
	best, why := a.choose(w.options)
	a.up.changed = true
	return a.carryOut(ctx, w, best, why)
}

func (a *autoscaler) newWeighing() *weighing {
	w := &weighing{nodes: len(a.nodes), capacity: a.capacity}
	for _, g := range a.groups {
		if g.upcoming > 0 {
			w.nodes += g.upcoming
			w.capacity.Add(g.template.capacity, int64(g.upcoming))
		}
	}
	a.noteBars(w)
	return w
}

// useExistingRoom drops the pods that fit on present and upcoming nodes.
func (a *autoscaler) useExistingRoom(trial scheduler.Trial, w *weighing) {
	if a.up.relied = false; len(w.classes) == 0 {
		return
	}
	for _, g := range a.groups {
		for number := range g.upcoming {
			g.addTo(trial, number)
		}
	}
	w.classes = slices.DeleteFunc(w.classes, func(c *class) bool {
		for len(c.pods) > 0 && trial.Place(c.pods[0], nil) != "" {
			c.pods, c.told, a.up.relied = c.pods[1:], verdict{}, true
		}
		return len(c.pods) == 0
	})
}

// barred says why a group cannot grow now, or is empty.
func (a *autoscaler) barred(g *group, w *weighing) string {
	switch {
	case g.template.model == nil:
		return "its instance template could not be read"
	case g.target >= g.Max:
		return fmt.Sprintf("it is at its maximum of %d", g.Max)
	case g.backedOff:
		return "it is backed off after " + g.backoff.why
	case g.unhealthy:
		return "too many of its nodes are unready"
	}
	if room, limit := a.clusterRoom(g, w); room <= 0 {
		return "the cluster is at its " + limit
	}
	return ""
}

// clusterRoom is how many more of a group's nodes the cluster may have, and the setting that says so.
func (a *autoscaler) clusterRoom(g *group, w *weighing) (room int, limit string) {
	size := g.template.capacity
	room, limit = int(min(math.MaxInt32, (a.Config.CoresTotal.Max*1000-w.capacity[load.CPU])/max(1, size[load.CPU]))), "coresTotal"
	if byMemory := (a.Config.MemoryTotal.Max<<30 - w.capacity[load.Memory]) / max(1, size[load.Memory]); byMemory < int64(room) {
		room, limit = int(byMemory), "memoryTotal"
	}
	if most := a.Config.MaxNodesTotal; most > 0 && most-w.nodes < room {
		room, limit = most-w.nodes, "maxNodesTotal"
	}
	return room, limit
}

func (a *autoscaler) carryOut(ctx context.Context, w *weighing, best *option, why verdict) outcome {
	result, pod := idle, best.classes[0].pods[0]
	why.message = fmt.Sprintf("for %d pending, such as %s/%s; %s", best.pods, pod.Namespace, pod.Name, why.message)
	peers, shares := a.balance(w, best)
	for i, g := range peers {
		d := Decision{Pod: client.ObjectKeyFromObject(pod), Reason: why.reason, Message: why.message}
		if g != best.group {
			d.Reason, d.Message = "Balanced", fmt.Sprintf("to balance it with %v, which was chosen %s", best.group.Ref, why.message)
		}
		if shares[i] > 0 && a.increase(ctx, g, shares[i], d) {
			result = grew
		}
	}
	return result
}

// increase orders instances for the pod and reason of d, and tells whether that worked.
func (a *autoscaler) increase(ctx context.Context, g *group, count int, d Decision) bool {
	base, err := a.cache.BaseName(ctx, g.Ref)
	if err != nil {
		return false
	}
	g.stale = true
	a.Observer.Decided(Decision{Kind: ScalingUp, Group: g.Ref, Pod: d.Pod, Nodes: count, Reason: d.Reason, Message: d.Message})
	if err := a.cache.CreateInstances(ctx, g.Ref, a.newNames(g, base, count)); err != nil {
		if ctx.Err() == nil {
			a.backOff(g, verdict{"APIError", err.Error()})
		}
		return false
	}
	a.up.grewAt = a.Clock.Now()
	g.deadline = a.up.grewAt.Add(g.options.MaxNodeProvisionTime.Std())
	a.tellOfGroup(ScaledUp, g, count, verdict{d.Reason, d.Message})
	return true
}

// newNames avoids the names in use in every zone, as they become the names of nodes.
func (a *autoscaler) newNames(g *group, base string, count int) (names []string) {
	taken := map[string]bool{}
	siblings := slices.DeleteFunc(slices.Clone(a.groups), func(other *group) bool { return other.Ref.Name != g.Ref.Name })
	for _, sibling := range siblings {
		for _, name := range sibling.ordered {
			taken[name] = true
		}
	}
	for stream := a.Draws.Stream("instance name", g.Ref.String()); len(names) < count; {
		name := base + "-" + stream.Suffix(4)
		listed := slices.ContainsFunc(siblings, func(sibling *group) bool { return a.cache.Knows(sibling.Ref.Sibling(name)) })
		if !listed && !taken[name] && a.nodes[name] == nil {
			taken[name], names = true, append(names, name)
		}
	}
	g.ordered = names
	return names
}

func (a *autoscaler) enforceMinimum(ctx context.Context) (grown bool) {
	if !a.Config.EnforceNodeGroupMinSize {
		return false
	}
	w := &weighing{nodes: len(a.nodes), capacity: a.capacity}
	for _, g := range a.groups {
		w.nodes += g.upcoming
	}
	for _, g := range a.groups {
		if g.target >= g.Min || !a.readModel(ctx, g) || a.barred(g, w) != "" {
			continue
		}
		room, _ := a.clusterRoom(g, w)
		count := min(room, g.Min-g.target)
		if a.increase(ctx, g, count, Decision{Reason: "BelowMinimum", Message: fmt.Sprintf("it is below its minimum of %d", g.Min)}) {
			grown, w.nodes = true, w.nodes+count
			w.capacity.Add(g.template.capacity, int64(count))
		}
	}
	return grown
}
