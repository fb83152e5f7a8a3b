package explore

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
)

const (
	ms     = units.Millisecond
	second = units.Second
	minute = units.Minute
	hour   = units.Hour
)

// Each ladder is roughly even on a log scale, as nobody knows which scale matters.
var (
	lengths    = []units.Duration{second, 5 * second, 15 * second, 30 * second, minute, 2 * minute, 5 * minute, 10 * minute, 20 * minute, 45 * minute, 2 * hour, 6 * hour}
	delays     = []units.Duration{100 * ms, 500 * ms, 2 * second, 10 * second, 30 * second, minute, 2 * minute, 6 * minute}
	lags       = []units.Duration{100 * ms, 500 * ms, second, 2 * second, 5 * second, 15 * second, minute}
	errorRates = []units.Fraction{10 * units.Percent, 50 * units.Percent, units.Whole, units.Whole}
)

// drawer makes one schedule.
type drawer struct {
	*ground
	luck   *draw.Stream
	faults schedule
}

// draw returns schedule n, which is this ground's turn-th. It depends only on those,
// the seed and the quiet run.
func (g *ground) draw(n, turn int) schedule {
	d := &drawer{ground: g, luck: draw.New(g.scenario.Seed).Fresh("explore schedule", strconv.Itoa(n))}
	const probeEvery = 3
	if turn%probeEvery == 1 && turn/probeEvery < len(g.probes) {
		probe := g.probes[turn/probeEvery]
		probe.length = d.rung(lengths, g.longest)
		g.fit(&probe, g.scenario.Duration)
		return schedule{probe}
	}
	const triesEach = 20 // a fault may find nothing to hit at its time
	wanted := 1 + d.luck.IntN(g.rules.MaxFaults)
	for tries := wanted * triesEach; tries > 0 && len(d.faults) < wanted; tries-- {
		if f, ok := d.fault(oneOf(d.luck, g.kinds)); ok {
			d.faults = append(d.faults, f)
		}
	}
	return d.faults
}

// planProbes fails each called operation at each event, in a seeded order. Chance
// would take long to hit the one call whose error is mishandled.
func (g *ground) planProbes() {
	if !slices.Contains(g.kinds, scenarios.FaultAPI) {
		return
	}
	seen := map[units.Duration]bool{}
	for _, event := range g.moments.events.kept {
		if seen[event.at] || event.at < g.from || event.at >= g.briefUntil {
			continue
		}
		seen[event.at] = true
		for _, b := range g.backends {
			for _, operation := range b.Called {
				g.probes = append(g.probes, fault{kind: scenarios.FaultAPI, at: event.at, cluster: b.Cluster, target: b.Name, operation: operation, errorRate: units.Whole})
			}
		}
	}
	shuffle(draw.New(g.scenario.Seed).Fresh("explore", "probes"), g.probes)
}

func shuffle[T any](luck *draw.Stream, items []T) {
	rand.New(luck).Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

func oneOf[T any](luck *draw.Stream, items []T) T { return items[luck.IntN(len(items))] }

// rung draws from a ladder that is cut off at most.
func (d *drawer) rung(ladder []units.Duration, most units.Duration) units.Duration {
	below, _ := slices.BinarySearch(ladder, most)
	if at := d.luck.IntN(below + 1); at < below {
		return ladder[at]
	}
	return most
}

func (d *drawer) fault(kind scenarios.FaultKind) (f fault, ok bool) {
	f.kind = kind
	if kind == scenarios.FaultCacheLag {
		f.length = d.rung(lags, d.rules.MaxCacheLag)
		first := !slices.ContainsFunc(d.faults, func(other fault) bool { return other.kind == kind })
		return f, first && f.length > d.scenario.Backends.Kubernetes.CacheLag
	}
	near := d.place(&f)
	switch kind {
	case scenarios.FaultFailZone, scenarios.FaultStockout:
		f.target = oneOf(d.luck, d.zones)
	case scenarios.FaultFailCluster:
		f.cluster = oneOf(d.luck, d.scenario.AllClusters()).Name
	case scenarios.FaultRestart:
		controller := oneOf(d.luck, d.controllers)
		if f.target, f.cluster = controller.Name, controller.Cluster; d.luck.Chance(0.3) {
			f.length = 0
		}
	case scenarios.FaultAPI:
		d.aimAtAPI(&f)
	default:
		d.aimAtNodes(&f, near)
		return f, len(f.nodes) > 0
	}
	return f, true
}

// place puts the fault at, across or just after a moment, which it returns.
func (d *drawer) place(f *fault) moment {
	if f.lasts() {
		f.length = d.rung(lengths, d.longest)
	}
	if f.lasts() && f.kind != scenarios.FaultAPI && f.kind != scenarios.FaultRestart {
		f.length = max(f.length, d.rung(lengths, d.longest)) // Kubernetes takes minutes to act on a machine
	}
	near := d.moment()
	switch f.at = near.at; d.luck.IntN(3) {
	case 0:
		f.at -= units.Duration(d.luck.IntN(int(f.length/second)+1)) * second
	case 1:
		f.at += oneOf(d.luck, delays)
	}
	d.fit(f, d.scenario.Duration)
	return near
}

// moment is the start or end of an earlier fault, an event, a decision, or any time.
func (d *drawer) moment() moment {
	var near moment
	switch roll := d.luck.IntN(10); {
	case roll < 3 && len(d.faults) > 0:
		earlier := oneOf(d.luck, d.faults)
		near.at = earlier.at + earlier.length*units.Duration(d.luck.IntN(2))
	case roll < 5:
		near = oneOf(d.luck, d.moments.events.kept)
	case roll < 8 && len(d.moments.decisions) > 0:
		near = oneOf(d.luck, oneOf(d.luck, d.moments.decisions).kept)
	default:
		near.at = -1
	}
	if near.at < d.from || near.at >= d.briefUntil {
		near.at = d.from + units.Duration(d.luck.IntN(int((d.until-d.from)/second)))*second
	}
	return near
}

// aimAtAPI prefers what the quiet run called, though another fault may bring on other calls.
func (d *drawer) aimAtAPI(f *fault) {
	backend := oneOf(d.luck, d.backends)
	f.target, f.cluster = backend.Name, backend.Cluster
	f.errorRate, f.throttle = oneOf(d.luck, errorRates), d.luck.Chance(0.25)
	switch roll := d.luck.IntN(10); {
	case roll < 5 && len(backend.Called) > 0:
		f.operation = oneOf(d.luck, backend.Called)
	case roll < 6:
		f.operation = oneOf(d.luck, backend.Operations)
	}
}

// aimAtNodes takes nodes of one cluster: few more often than many, and often the moment's own.
func (d *drawer) aimAtNodes(f *fault, near moment) {
	nodes := d.nodesAt(f.at)
	if f.kind == scenarios.FaultFreezeMetrics {
		nodes = slices.DeleteFunc(nodes, func(n *sim.NodeTarget) bool { return !slices.Contains(d.metered, n.Cluster) })
	}
	if len(nodes) == 0 {
		return
	}
	shuffle(d.luck, nodes)
	if at := slices.IndexFunc(nodes, func(n *sim.NodeTarget) bool { return n.Node.Name == near.node && n.Cluster == near.cluster }); at > 0 {
		nodes[0], nodes[at] = nodes[at], nodes[0]
	}
	f.cluster = nodes[0].Cluster
	nodes = slices.DeleteFunc(nodes, func(n *sim.NodeTarget) bool { return n.Cluster != f.cluster })
	most := d.mostNodes(len(nodes))
	count := 1 + d.luck.IntN(1+d.luck.IntN(max(1, most)))
	switch {
	case f.kind == scenarios.FaultRemoveNodes:
		nodes = d.removable(nodes, most)
	case f.kind == scenarios.FaultFreezeMetrics && d.rules.Nodes.Count == nil && d.luck.Chance(0.5):
		count = len(nodes) // as when the whole pipeline stalls
	}
	for _, n := range nodes[:min(count, len(nodes))] {
		f.nodes = append(f.nodes, n.Node.Name)
	}
	slices.Sort(f.nodes)
}

// nodesAt lists those that the quiet run had at a time.
func (g *ground) nodesAt(at units.Duration) []*sim.NodeTarget {
	return slices.DeleteFunc(slices.Clone(g.nodes), func(n *sim.NodeTarget) bool { return at.Std() < n.From || at.Std() >= n.Until })
}

// removable keeps what a whole schedule removes to most nodes, and spares one of each
// pool, since a removed node does not come back.
func (d *drawer) removable(nodes []*sim.NodeTarget, most int) (left []*sim.NodeTarget) {
	var removed []string
	for _, f := range d.faults {
		if f.kind == scenarios.FaultRemoveNodes && f.cluster == nodes[0].Cluster {
			removed = append(removed, f.nodes...)
		}
	}
	spared := map[string]bool{}
	for _, n := range slices.Backward(nodes) {
		if pool := n.Node.Labels[scenarios.PoolLabel]; !slices.Contains(removed, n.Node.Name) {
			if spared[pool] {
				left = append(left, n)
			}
			spared[pool] = true
		}
	}
	slices.Reverse(left)
	return left[:min(len(left), max(0, most-len(removed)))]
}
