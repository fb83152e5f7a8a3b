// Package explore searches for the failure that nobody wrote down. It lays seeded
// schedules of faults over a scenario until a run fails, and then shrinks that
// schedule to the fewest, smallest and shortest faults that fail the same way.
package explore

import (
	"context"
	"fmt"
	"sync"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/batch"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Search is a scenario to explore, within the bounds of its explore section.
type Search struct {
	Document *scenarios.Document
	// Options are those of every run.
	Options sim.Options
	// Workers make runs at a time; zero means one a core.
	Workers int
	// Dir is the folder from which the minimal scenario's paths are to start.
	Dir string
	// OnProgress and OnShrink may be nil. They are called by one goroutine at a time.
	OnProgress func(done, total int)
	OnShrink   func(runs, faults int)
}

// Result is what a search found.
type Result struct {
	*record.Exploration
	// Minimal is the text of a scenario that fails as the finding says, if there is one.
	Minimal []byte
}

// Run makes the search. A failure is in the result; the error is ctx's, or says what
// is wrong with the input.
func (s Search) Run(ctx context.Context) (*Result, error) {
	grounds, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	result := &Result{Exploration: describe(grounds)}
	for _, g := range grounds {
		if g.quiet.failed() {
			return result, s.conclude(ctx, result, trial{ground: g, outcome: g.quiet})
		}
	}
	first, runs, err := s.firstFailure(ctx, grounds)
	if err != nil {
		return nil, err
	}
	tally(result.Exploration, grounds, runs)
	if !first.failed() {
		return result, nil
	}
	return result, s.conclude(ctx, result, first)
}

// survey runs each entry of the matrix with no faults.
func (s Search) survey(ctx context.Context) ([]*ground, error) {
	variants, err := batch.Expand(ctx, batch.Variant{Document: s.Document}, s.Options)
	if err != nil {
		return nil, err
	}
	grounds := make([]*ground, len(variants))
	return grounds, batch.Parallel(ctx, s.Workers, len(variants), func(ctx context.Context, i int) (err error) {
		grounds[i], err = newGround(ctx, variants[i], s.Options)
		return err
	})
}

// trial is a schedule on one entry of the matrix, and how its run went.
type trial struct {
	ground   *ground
	schedule schedule
	outcome
}

// nth is the trial that a search makes in its run n. The entries take turns.
func nth(grounds []*ground, n int) trial {
	g := grounds[n%len(grounds)]
	return trial{ground: g, schedule: g.draw(n, n/len(grounds))}
}

// firstFailure finds the failing run with the lowest number, whichever ends first.
func (s Search) firstFailure(ctx context.Context, grounds []*ground) (first trial, runs int, err error) {
	var mutex sync.Mutex
	total, done := grounds[0].rules.Runs, 0
	runs = total
	err = batch.Parallel(ctx, s.Workers, total, func(ctx context.Context, n int) (err error) {
		mutex.Lock()
		needed := n < runs
		mutex.Unlock()
		if !needed {
			return nil
		}
		t := nth(grounds, n)
		if t.outcome, err = t.ground.play(ctx, t.schedule); err != nil {
			return err
		}
		mutex.Lock()
		defer mutex.Unlock()
		if t.failed() && n < runs {
			first, runs = t, n+1
		}
		if done++; s.OnProgress != nil {
			s.OnProgress(done, total)
		}
		return nil
	})
	return first, runs, err
}

// conclude shrinks a failing trial, writes it as a scenario, and runs that.
func (s Search) conclude(ctx context.Context, result *Result, first trial) error {
	wanted := first.failures[0]
	small := &shrinker{trial: first, wanted: wanted, onRun: s.OnShrink}
	if err := small.shrink(ctx); err != nil {
		return err
	}
	if small.runs == mostShrinkRuns {
		result.Gaps = append(result.Gaps, fmt.Sprintf("shrinking stopped after %d runs, so a smaller schedule may fail too", mostShrinkRuns))
	}
	seen, _ := small.like(wanted)
	finding := &record.Finding{
		Kind: seen.kind, Name: seen.name, Message: seen.message, Stack: seen.stack, Values: first.ground.Values,
		Faults: first.ground.lines(small.schedule), FirstFaults: len(first.schedule), ShrinkRuns: small.runs,
	}
	var err error
	if result.Minimal, err = first.ground.minimal(small.schedule, s.Dir); err != nil {
		return err
	}
	again, err := first.ground.replay(ctx, result.Minimal, s.Dir)
	if _, finding.Confirmed = again.like(wanted); !finding.Confirmed {
		result.Warnings = append(result.Warnings, "the minimal scenario did not fail the same way when it was run again; "+
			"look for map order, random numbers, real time or shared state in your own code, or for a file that has changed")
	}
	result.Finding = finding
	return err
}
