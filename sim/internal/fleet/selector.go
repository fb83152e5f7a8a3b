package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// Pick returns the nodes that the selector picks now, by name. The subject keys
// the draw that its count needs.
func (c *Cluster) Pick(selector *scenarios.NodeSelector, subject string) []*Node {
	return c.pick(selector, subject, nil)
}

// pick takes the nodes for which spent is true only if the count cannot be made up without them.
func (c *Cluster) pick(selector *scenarios.NodeSelector, subject string, spent func(*Node) bool) []*Node {
	matching := c.matching(selector)
	if selector.Count == nil || selector.Count.Of(len(matching)) >= len(matching) {
		return slices.SortedFunc(slices.Values(matching), byName)
	}
	type ticket struct {
		rank uint64
		node *Node
	}
	count, luck := selector.Count.Of(len(matching)), c.Draws.Stream("pick", subject).Uint64()
	best := make([]ticket, 0, count+1)
	for _, n := range matching {
		t := ticket{draw.Mix(luck^n.luck) >> 1, n}
		if spent != nil && spent(n) {
			t.rank |= 1 << 63
		}
		if len(best) == count && (count == 0 || t.rank > best[count-1].rank) {
			continue
		}
		at, _ := slices.BinarySearchFunc(best, t, func(a, b ticket) int { return cmp.Or(cmp.Compare(a.rank, b.rank), byName(a.node, b.node)) })
		best = slices.Insert(best, at, t)[:min(count, len(best)+1)]
	}
	picked := make([]*Node, count)
	for i, t := range best {
		picked[i] = t.node
	}
	slices.SortFunc(picked, byName)
	return picked
}

// matching returns a read-only list in no order.
func (c *Cluster) matching(selector *scenarios.NodeSelector) (nodes []*Node) {
	candidates := c.joined
	if selector.Names != nil {
		candidates = nil
		for _, name := range slices.Compact(slices.Sorted(slices.Values(selector.Names))) {
			if n := c.nodes[name]; n != nil && n.Object != nil {
				candidates = append(candidates, n)
			}
		}
	}
	if selector.Pool == "" && selector.Zone == "" && len(selector.Labels) == 0 {
		return candidates
	}
	for _, n := range candidates {
		if (selector.Pool == "" || n.pool == selector.Pool) && (selector.Zone == "" || n.zone == selector.Zone) &&
			(len(selector.Labels) == 0 || selector.MatchesLabels(n.Object.Labels)) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// Targets checks an event's selector, and returns what picks its nodes each time
// that it fires. That warns if there are none, or too few.
func (c *Cluster) Targets(e *world.Event, selector *scenarios.NodeSelector) (func() []*Node, error) {
	return c.targets(e, selector, nil)
}

func (c *Cluster) targets(e *world.Event, selector *scenarios.NodeSelector, spent func(*Node) bool) (func() []*Node, error) {
	return func() []*Node {
		nodes := c.pick(selector, string(e.Ref()), spent)
		switch count := selector.Count; {
		case count != nil && *count == scenarios.NodeCount{}:
		case len(nodes) == 0:
			e.Warn("no node matched when its time came")
		case count != nil && len(nodes) < count.Number:
			e.Warn("fewer than %d nodes matched when its time came", count.Number)
		case count == nil && len(nodes) < len(selector.Names):
			e.Warn("not all of its names matched a node when its time came")
		}
		return nodes
	}, c.Check(selector)
}

// Check refuses a selector that can never match.
func (c *Cluster) Check(selector *scenarios.NodeSelector) error {
	if selector.Pool != "" && c.byName[selector.Pool] == nil && len(c.matching(&scenarios.NodeSelector{Pool: selector.Pool})) == 0 {
		_, err := c.Pool(selector.Pool)
		return err
	}
	if c.unforeseeable() || slices.ContainsFunc(c.upcoming, selector.Matches) {
		return nil
	}
	for _, name := range selector.Names {
		if c.nodes[name] == nil && !c.mayName(name) {
			return source.Unknown("node", name, slices.Collect(maps.Keys(c.nodes)))
		}
	}
	if slices.ContainsFunc(c.joined, func(n *Node) bool { return selector.Matches(n.Object) }) {
		return nil
	}
	future := c.futureLabels()
	unborn := selector.Names == nil || slices.ContainsFunc(selector.Names, func(name string) bool { return c.nodes[name] == nil })
	if unborn && slices.ContainsFunc(future, selector.MatchesLabels) || c.mayRelabel(selector) {
		return nil
	}
	for _, n := range c.joined {
		future = append(future, n.Object.Labels)
	}
	return whyNoMatch(selector, future)
}

// happens tells whether the cluster has such an event.
func (c *Cluster) happens(such func(*scenarios.Event) bool) bool {
	for i := range c.World.Scenario.Events {
		if e := &c.World.Scenario.Events[i]; (e.Cluster == "" || e.Cluster == c.Name) && such(e) {
			return true
		}
	}
	return false
}

// unforeseeable tells whether nodes will come from files that are read elsewhere.
func (c *Cluster) unforeseeable() bool {
	return c.happens(func(e *scenarios.Event) bool { return e.ReplayNodes != nil })
}

// mayName tells whether a later machine could get the name.
func (c *Cluster) mayName(name string) bool {
	replaces := c.happens(func(e *scenarios.Event) bool {
		return e.UpgradeNodes != nil || e.Churn != nil && e.Churn.Kind == scenarios.ChurnRemove
	})
	at := strings.LastIndexByte(name, '-')
	stem, suffix := name[:max(0, at)], name[at+1:]
	pool := c.byName[stem]
	if pool == nil {
		return replaces && c.nodes[stem] != nil
	}
	if pool.Spec.Autoscale != nil && len(suffix) == 4 {
		return true // a generated suffix may be all digits
	}
	if _, err := strconv.Atoi(suffix); err != nil {
		return false
	}
	return replaces || c.happens(func(e *scenarios.Event) bool { return e.AddNodes != nil && e.AddNodes.Pool == stem })
}

// mayRelabel tells whether the selector asks for a label that only later nodes can have.
func (c *Cluster) mayRelabel(selector *scenarios.NodeSelector) bool {
	if host, asked := selector.Labels[corev1.LabelHostname]; asked && c.nodes[host] == nil && c.mayName(host) {
		return true
	}
	wanted := machineTypeOf(selector.Labels)
	return wanted != "" && c.happens(func(e *scenarios.Event) bool { return e.UpgradeNodes != nil && e.UpgradeNodes.MachineType == wanted })
}

// futureLabels are those of each group's next node.
func (c *Cluster) futureLabels() (sets []map[string]string) {
	for _, pool := range c.pools {
		for _, group := range pool.Groups {
			sets = append(sets, c.shapes[group.Template()].labelsOf("", group.Zone))
		}
	}
	return sets
}

func whyNoMatch(selector *scenarios.NodeSelector, sets []map[string]string) error {
	zones, values := map[string]bool{}, map[string]map[string]bool{}
	for _, labels := range sets {
		if zone := scenarios.ZoneOf(labels); zone != "" {
			zones[zone] = true
		}
		for key, value := range labels {
			if values[key] == nil {
				values[key] = map[string]bool{}
			}
			values[key][value] = true
		}
	}
	if len(sets) == 0 {
		return errors.New("the cluster has no nodes and no nodePools")
	}
	if selector.Zone != "" && !zones[selector.Zone] {
		return source.Unknown("zone", selector.Zone, slices.Collect(maps.Keys(zones)))
	}
	for _, key := range slices.Sorted(maps.Keys(selector.Labels)) {
		if values[key] == nil {
			return source.Unknown("node label", key, slices.Collect(maps.Keys(values)))
		}
		if !values[key][selector.Labels[key]] {
			return source.Unknown(fmt.Sprintf("value of node label %s,", key), selector.Labels[key], slices.Collect(maps.Keys(values[key])))
		}
	}
	return errors.New("no node can ever match all of the selector; drop one of names, pool, zone and labels")
}
