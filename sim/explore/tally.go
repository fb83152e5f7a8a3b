package explore

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/record"
)

// describe starts the record of a search.
func describe(grounds []*ground) *record.Exploration {
	first := grounds[0]
	about := &record.Exploration{
		Version: record.Version, Model: record.Model, Scenario: first.scenario.Name, Seed: first.scenario.Seed,
		MaxFaults: first.rules.MaxFaults, Tried: []record.Tried{}, Gaps: []string{}, Warnings: []string{},
	}
	for _, g := range grounds {
		for _, warning := range g.warnings {
			if !slices.Contains(about.Warnings, warning) {
				about.Warnings = append(about.Warnings, warning)
			}
		}
	}
	return about
}

// tally notes what the first runs of a search tried, by drawing their schedules again.
func tally(about *record.Exploration, grounds []*ground, runs int) {
	counts, targets := map[scenarios.FaultKind]int{}, map[scenarios.FaultKind]map[string]bool{}
	var times []float64
	for n := range runs {
		for _, f := range nth(grounds, n).schedule {
			if counts[f.kind]++; targets[f.kind] == nil {
				targets[f.kind] = map[string]bool{}
			}
			for _, target := range f.targets() {
				targets[f.kind][target] = true
			}
			if f.kind != scenarios.FaultCacheLag {
				times = append(times, f.at.Std().Seconds(), (f.at + f.length).Std().Seconds())
			}
		}
	}
	if about.Runs = runs; len(times) > 0 {
		about.FromSeconds, about.UntilSeconds = slices.Min(times), slices.Max(times)
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		names := slices.AppendSeq([]string{}, maps.Keys(targets[kind]))
		slices.Sort(names)
		about.Tried = append(about.Tried, record.Tried{Fault: string(kind), Count: counts[kind], Targets: names})
	}
	about.Gaps = gaps(grounds, runs, counts)
}

// targets names what the fault hits.
func (f fault) targets() (names []string) {
	if f.kind == scenarios.FaultCacheLag {
		return []string{f.length.String()}
	}
	for _, name := range append([]string{f.target}, f.nodes...) {
		if name != "" || f.kind == scenarios.FaultFailCluster && f.cluster != "" {
			names = append(names, strings.Trim(f.cluster+"/"+name, "/"))
		}
	}
	return names
}

func gaps(grounds []*ground, runs int, counts map[scenarios.FaultKind]int) []string {
	found, first := []string{}, grounds[0]
	if len(first.scenario.Expect)+len(first.options.Checks) == 0 {
		found = append(found, "the scenario has no expectations, so only a broken invariant or an error could fail a run")
	}
	if runs == first.rules.Runs && runs < len(grounds) {
		found = append(found, fmt.Sprintf("only %d of the matrix's %d entries met a fault", runs, len(grounds)))
	}
	idle := slices.DeleteFunc(slices.Clone(first.idle), func(kind scenarios.FaultKind) bool { return counts[kind] > 0 })
	if len(idle) > 0 {
		found = append(found, "the scenario has nothing for "+listed(idle)+" to hit")
	}
	return found
}
