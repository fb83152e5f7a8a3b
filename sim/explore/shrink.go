package explore

import (
	"context"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios"
)

const mostShrinkRuns = 1000

// shrinker holds the smallest trial so far that fails in the wanted way.
type shrinker struct {
	trial
	wanted failure
	onRun  func(runs, faults int)

	play  func(schedule) (outcome, error)
	tried map[string]bool
	// gains counts the runs that gave a smaller trial.
	runs, gains int
	err         error
}

// shrink goes on until no single step gives a smaller schedule.
func (s *shrinker) shrink(ctx context.Context) error {
	s.play = func(faults schedule) (outcome, error) { return s.ground.play(ctx, faults) }
	s.tried = map[string]bool{}
	for before := -1; before < s.gains; {
		before = s.gains
		s.dropFaults()
		if s.wanted.hung {
			break
		}
		for i := range s.schedule {
			s.narrow(i)
			s.shorten(i)
			s.soften(i)
		}
	}
	return s.err
}

// try takes a schedule as the smallest if it still fails.
func (s *shrinker) try(faults schedule) bool {
	key := strings.Join(s.ground.lines(faults), "\n")
	if len(faults) == 0 || s.tried[key] || s.err != nil || s.runs == mostShrinkRuns {
		return false
	}
	s.tried[key] = true
	if s.runs++; s.onRun != nil {
		s.onRun(s.runs, len(s.schedule))
	}
	var result outcome
	result, s.err = s.play(faults)
	_, fails := result.like(s.wanted)
	if fails {
		s.schedule, s.outcome = faults, result
		s.gains++
	}
	return fails
}

// change tries the schedule with fault i edited.
func (s *shrinker) change(i int, edit func(*fault)) bool {
	faults := slices.Clone(s.schedule)
	edit(&faults[i])
	return s.try(faults)
}

// dropFaults tries each fault alone first, as two others may fail only together.
func (s *shrinker) dropFaults() {
	for i := 0; i < len(s.schedule) && len(s.schedule) > 1; i++ {
		s.try(schedule{s.schedule[i]})
	}
	thin(s.schedule, func(fewer []fault) bool { return s.try(fewer) })
}

// thin drops ever smaller runs of items for as long as enough accepts the rest.
func thin[T any](items []T, enough func([]T) bool) {
	for size := len(items) / 2; size > 0; size /= 2 {
		for at := 0; at < len(items); {
			if fewer := slices.Concat(items[:at], items[min(at+size, len(items)):]); len(fewer) > 0 && enough(fewer) {
				items = fewer
			} else {
				at += size
			}
		}
	}
}

// narrow makes a fault hit less: some nodes for a zone, fewer nodes, one operation for all.
func (s *shrinker) narrow(i int) {
	was := s.schedule[i]
	if was.kind == scenarios.FaultFailZone && slices.Contains(s.ground.kinds, scenarios.FaultFailNodes) {
		s.zoneToNodes(i)
	}
	thin(s.schedule[i].nodes, func(fewer []string) bool { return s.change(i, func(f *fault) { f.nodes = fewer }) })
	for _, backend := range s.ground.backends {
		if was.kind != scenarios.FaultAPI || backend.Name != was.target || backend.Cluster != was.cluster {
			continue
		}
		for _, operation := range slices.Concat(backend.Called, backend.Operations) {
			if s.schedule[i].operation == "" {
				s.change(i, func(f *fault) { f.operation = operation })
			}
		}
	}
}

func (s *shrinker) zoneToNodes(i int) {
	was := s.schedule[i]
	for _, cluster := range s.ground.scenario.AllClusters() {
		part := fault{kind: scenarios.FaultFailNodes, cluster: cluster.Name, at: was.at, length: was.length}
		for _, n := range s.ground.nodesAt(was.at) {
			if n.Cluster == cluster.Name && scenarios.ZoneOf(n.Node.Labels) == was.target {
				part.nodes = append(part.nodes, n.Node.Name)
			}
		}
		if slices.Sort(part.nodes); len(part.nodes) > 0 && s.change(i, func(f *fault) { *f = part }) {
			return
		}
	}
}

// shorten cuts a fault at its end, then at its start, and then gives it a rounder time.
func (s *shrinker) shorten(i int) {
	setLength := func(length units.Duration) bool { return s.change(i, func(f *fault) { f.length = length }) }
	least := second
	switch s.schedule[i].kind {
	case scenarios.FaultCacheLag:
		const step = 10 * ms
		bisect(s.ground.scenario.Backends.Kubernetes.CacheLag+step, s.schedule[i].length, step, setLength)
		return
	case scenarios.FaultRestart:
		least = 0
	}
	bisect(least, s.schedule[i].length, second, setLength)
	end := s.schedule[i].at + s.schedule[i].length
	bisect(least, s.schedule[i].length, second, func(length units.Duration) bool {
		return s.change(i, func(f *fault) { f.at, f.length = end-length, length })
	})
	for _, unit := range []units.Duration{minute, 10 * second, second} {
		at := floor(s.schedule[i].at, unit)
		if at == s.schedule[i].at || at >= s.ground.from && s.change(i, func(f *fault) { f.at = at }) {
			return
		}
	}
}

// bisect looks for the lowest value from least up that is enough, given that known is.
func bisect(least, known, step units.Duration, enough func(units.Duration) bool) {
	if least >= known || enough(least) {
		return
	}
	for known-least > step {
		if middle := least + max(step, floor((known-least)/2, step)); enough(middle) {
			known = middle
		} else {
			least = middle
		}
	}
}

// soften makes an API fault a plain error, of fewer calls.
func (s *shrinker) soften(i int) {
	if s.schedule[i].throttle {
		s.change(i, func(f *fault) { f.throttle = false })
	}
	for _, rate := range errorRates {
		if rate < s.schedule[i].errorRate {
			s.change(i, func(f *fault) { f.errorRate = rate })
		}
	}
}
