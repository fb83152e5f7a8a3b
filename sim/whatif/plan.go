// Package whatif runs a scenario in every combination of some settings, to
// compare them (a sweep) or to find the best (a sizing).
package whatif

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/batch"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Question is what to run.
type Question struct {
	Document *scenarios.Document
	// Vary holds PATH=A,B,C or PATH=LO..HI[:STEP] for each setting.
	Vary []string
	// Seeds is how many to try, counting up from the scenario's own.
	Seeds   int
	Options sim.Options
	// Workers is the number of runs at a time; 0 is one a core.
	Workers int
}

// Plan is every run of a question, checked and numbered.
type Plan struct {
	Question
	// OnProgress is called after each run, possibly from several goroutines.
	OnProgress func(done, total int)

	axes         []scenarios.Axis
	combinations []combination
	entries      []entry
	name         string
	expects      bool
}

// combination is one value on each axis. Its runs are first to first+runs-1.
type combination struct {
	batch.Variant
	first, runs int
}

// entry is a combination with one entry of the matrix. It has a run for each seed.
type entry struct {
	batch.Variant
	seed int64
}

// NewPlan finds every mistake that it can before anything runs.
func NewPlan(ctx context.Context, q Question) (*Plan, error) {
	limits, err := q.Document.Limits()
	if err != nil {
		return nil, err
	}
	p := &Plan{Question: q, OnProgress: func(int, int) {}}
	if err := p.parseAxes(limits.Runs); err != nil {
		return nil, err
	}
	variants, err := batch.Cross(ctx, batch.Variant{Document: q.Document}, p.axes, q.Options)
	if err != nil {
		return nil, err
	}
	for _, variant := range variants {
		if err := p.add(ctx, variant); err != nil {
			return nil, err
		}
		if err := checkRuns(len(variants)*(p.Runs()/len(p.combinations)), limits.Runs); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func checkRuns(runs, limit int) error {
	if runs > limit {
		return fmt.Errorf("this makes at least %d runs, over the limit of %d; vary less, or raise limits.runs", runs, limit)
	}
	return nil
}

func (p *Plan) parseAxes(mostRuns int) error {
	if p.Seeds < 1 {
		return errors.New("--seeds must be at least 1")
	}
	runs := p.Seeds
	for _, written := range p.Vary {
		if err := checkRuns(runs, mostRuns); err != nil {
			return err
		}
		axis, err := scenarios.ParseAxis(written, mostRuns)
		if err != nil {
			return err
		}
		if slices.Contains(p.varied(), axis.Path) {
			return axis.Errorf("%s is varied twice; list all its values in one --vary", axis.Path)
		}
		p.axes, runs = append(p.axes, axis), runs*len(axis.Values)
	}
	return checkRuns(runs, mostRuns)
}

func (p *Plan) varied() []string {
	paths := []string{}
	for _, axis := range p.axes {
		paths = append(paths, axis.Path)
	}
	return paths
}

func (p *Plan) add(ctx context.Context, variant batch.Variant) error {
	entries, err := batch.Expand(ctx, variant, p.Options)
	if err != nil {
		return err
	}
	p.combinations = append(p.combinations, combination{Variant: variant, first: p.Runs(), runs: len(entries) * p.Seeds})
	for _, e := range entries {
		scenario, err := e.Document.Scenario()
		if err != nil {
			return err
		}
		p.entries = append(p.entries, entry{e, scenario.Seed})
		p.name, p.expects = scenario.Name, p.expects || len(scenario.Expect)+len(p.Options.Checks) > 0
	}
	return nil
}

// Runs is the number of runs in the plan.
func (p *Plan) Runs() int { return len(p.entries) * p.Seeds }

// Describe returns the plan as one whole shard, with no hash of its inputs.
func (p *Plan) Describe() record.Sweep {
	return record.Sweep{
		Version: record.Version, Model: record.Model, Scenario: p.name,
		Varied: p.varied(), Seeds: p.Seeds, Runs: p.Runs(), Shards: 1,
	}
}

func (p *Plan) run(ctx context.Context, index int, stopAtFailure bool) (record.SweepRun, error) {
	e := p.entries[index/p.Seeds]
	run := record.SweepRun{Index: index, Values: e.Values, Seed: e.seed + int64(index%p.Seeds)}
	if run.Values == nil {
		run.Values = map[string]record.Value{}
	}
	doc, err := e.Document.Set("seed", strconv.FormatInt(run.Seed, 10), "--seeds")
	if err != nil {
		return run, err
	}
	options := p.Options
	options.StopAtFailure = stopAtFailure
	report, err := batch.Variant{Document: doc}.Run(ctx, options)
	if err != nil {
		return run, fmt.Errorf("%w (in the run with %s)", err, describe(run.Values, run.Seed))
	}
	run.Passed, run.Stopped = report.Passed, stopAtFailure && !report.Passed
	run.Digest, run.Summary, run.Warnings = report.Digest, report.Summary, report.Warnings
	for _, verdict := range report.Expectations {
		if !verdict.Passed {
			run.Failed = append(run.Failed, verdict.Name+": "+verdict.Message)
		}
	}
	return run, nil
}

func describe(values map[string]record.Value, seed int64) string {
	if len(values) == 0 {
		return fmt.Sprint("seed ", seed)
	}
	return fmt.Sprint(record.Settings(values), " and seed ", seed)
}
