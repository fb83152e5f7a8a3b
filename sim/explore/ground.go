package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/batch"
	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/record"
)

// ground is one entry of the matrix, with what its quiet run showed: what the rules
// let a fault hit, and when something is going on. Once made, it is only read.
type ground struct {
	batch.Variant
	scenario *scenarios.Scenario
	rules    scenarios.Explore
	options  sim.Options
	quiet    outcome
	warnings []string

	window
	moments     *moments
	nodes       []*sim.NodeTarget
	zones       []string
	backends    []sim.BackendTarget
	controllers []sim.ControllerTarget
	// metered are the clusters in which something reads metrics.
	metered []string
	// kinds holds each fault that applies, as often as its weight; idle, the others.
	kinds, idle []scenarios.FaultKind
	// probes are single faults that are each tried once.
	probes []fault
}

func newGround(ctx context.Context, variant batch.Variant, options sim.Options) (*ground, error) {
	scenario, err := variant.Document.Scenario()
	if err != nil {
		return nil, err
	}
	g := &ground{Variant: variant, scenario: scenario, rules: scenario.Explore, options: options, moments: newMoments(scenario.Seed)}
	if g.rules.Runs > scenario.Limits.Runs {
		return nil, g.errorf("%d runs are over the limit of %d; raise limits.runs if that is meant", g.rules.Runs, scenario.Limits.Runs)
	}
	if g.window = newWindow(scenario); g.until < g.from+units.Second {
		return nil, g.errorf("there is no time for a fault between %v and the end, at %v", g.from, scenario.Duration)
	}
	options.OnEntry = g.moments.see
	report, targets, runErr := sim.Survey(ctx, scenario, options)
	switch g.quiet, err = judge(ctx, report, runErr); {
	case err != nil:
		return nil, err
	case runErr != nil && g.quiet.failures[0].kind == record.FailedRun:
		return nil, runErr
	case runErr != nil:
		return g, nil
	}
	g.warnings = report.Warnings
	g.reach(g.moments.lastEvent, scenario)
	if err := errors.Join(g.chooseNodes(targets), g.chooseBackends(targets), g.chooseControllers(targets)); err != nil {
		return nil, err
	}
	if err := g.chooseKinds(); err != nil {
		return nil, err
	}
	g.planProbes()
	return g, nil
}

func (g *ground) errorf(format string, args ...any) error {
	return cmp.Or(g.rules.Pos, g.scenario.Pos).Errorf("explore: %w", fmt.Errorf(format, args...))
}

// play runs the scenario under a schedule.
func (g *ground) play(ctx context.Context, faults schedule) (outcome, error) {
	doc, err := g.overlay(faults)
	if err != nil {
		return outcome{}, err
	}
	report, err := batch.Variant{Document: doc}.Run(ctx, g.options)
	return judge(ctx, report, err)
}

// allowed keeps the items that the rules name, or the usual ones if they have no list.
func allowed[T any](g *ground, what string, wanted []string, items []T, nameOf func(T) string, usual func(T) bool) (kept []T, err error) {
	var names []string
	for _, item := range items {
		names = append(names, nameOf(item))
		if wanted == nil && usual(item) || slices.Contains(wanted, nameOf(item)) {
			kept = append(kept, item)
		}
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return nil, g.errorf("%w", source.Unknown(what, name, distinct(names)))
		}
	}
	return kept, nil
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (g *ground) chooseNodes(targets *sim.Targets) (err error) {
	var zones []string
	for _, n := range targets.Nodes {
		if zone := scenarios.ZoneOf(n.Node.Labels); zone != "" && n.From < g.until.Std() {
			zones = append(zones, zone)
		}
		if g.rules.Nodes.Matches(n.Node) {
			g.nodes = append(g.nodes, n)
		}
	}
	if len(g.nodes) == 0 && len(targets.Nodes) > 0 {
		return g.errorf("nodes matches none of the scenario's nodes")
	}
	zones = distinct(zones)
	// Nothing is meant to survive the loss of its only zone, unless the rules ask for that.
	usual := func(string) bool { return len(zones) > 1 || g.rules.Faults != nil }
	g.zones, err = allowed(g, "zone", g.rules.Zones, zones, func(zone string) string { return zone }, usual)
	return err
}

func (g *ground) chooseBackends(targets *sim.Targets) (err error) {
	for _, b := range targets.Backends {
		if b.Name == "metrics" && len(b.Called) > 0 {
			g.metered = append(g.metered, b.Cluster)
		}
	}
	inUse := func(b sim.BackendTarget) bool { return len(b.Called) > 0 || b.Name == "kubernetes" }
	g.backends, err = allowed(g, "backend", g.rules.Backends, targets.Backends, func(b sim.BackendTarget) string { return b.Name }, inUse)
	return err
}

func (g *ground) chooseControllers(targets *sim.Targets) (err error) {
	g.controllers, err = allowed(g, "running controller", g.rules.Controllers, targets.Controllers,
		func(c sim.ControllerTarget) string { return c.Name }, func(sim.ControllerTarget) bool { return true })
	// A user's own code is the likeliest to be wrong, so it is restarted three times as often.
	for _, c := range g.controllers {
		if slices.ContainsFunc(g.options.Reconcilers, func(r custom.Reconciler) bool { return r.Name == c.Name }) {
			g.controllers = append(g.controllers, c, c)
		}
	}
	return err
}

func (g *ground) chooseKinds() error {
	named := g.rules.Faults
	if named == nil {
		named = scenarios.UsualFaults()
	}
	for _, kind := range named {
		if applies, weight := g.applies(kind); applies {
			g.kinds = append(g.kinds, slices.Repeat([]scenarios.FaultKind{kind}, weight)...)
		} else {
			g.idle = append(g.idle, kind)
		}
	}
	if len(g.kinds) == 0 {
		return g.errorf("the scenario has nothing for %s to hit; allow other faults", listed(g.idle))
	}
	return nil
}

// applies also weighs a kind, so that the four kinds of node fault do not crowd out the rest.
func (g *ground) applies(kind scenarios.FaultKind) (applies bool, weight int) {
	switch kind {
	case scenarios.FaultFailZone, scenarios.FaultStockout:
		return len(g.zones) > 0, 1
	case scenarios.FaultAPI:
		return len(g.backends) > 0, 4
	case scenarios.FaultRestart:
		return len(g.controllers) > 0, 3
	case scenarios.FaultCacheLag:
		return g.rules.MaxCacheLag > g.scenario.Backends.Kubernetes.CacheLag, 2
	case scenarios.FaultFreezeMetrics:
		return len(g.metered) > 0 && len(g.nodes) > 0, 2
	case scenarios.FaultFailCluster:
		return true, 1
	case scenarios.FaultRemoveNodes:
		return len(g.nodes) > 1 && g.mostNodes(len(g.nodes)) > 0, 1
	default:
		return len(g.nodes) > 0 && g.mostNodes(len(g.nodes)) > 0, 1
	}
}

// mostNodes is how many of so many nodes one fault may take.
func (g *ground) mostNodes(of int) int {
	fifth := &scenarios.NodeCount{Share: units.Share{Fraction: 20 * units.Percent}}
	return min(of, cmp.Or(g.rules.Nodes.Count, fifth).Of(of))
}

func listed(kinds []scenarios.FaultKind) string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = string(kind)
	}
	return strings.Join(names, ", ")
}
