// Package sim runs a scenario: it builds the world, plays the timeline under a
// virtual clock, and judges the expectations.
package sim

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/expect"
	"github.com/fleetsim/fleetsim/sim/internal/usercode"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/kernel"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Run plays a scenario. A failed expectation is in the report, and is no error.
// The error is ctx's, a *record.InvariantError, a *custom.Failure, or else says what
// is wrong with the input. Runs may go on in parallel, and share a scenario.
func Run(ctx context.Context, scenario *scenarios.Scenario, options Options) (*Result, error) {
	var result *Result
	err := withWorld(ctx, scenario, options, func(r *run) error {
		if err := r.play(ctx); err != nil {
			return err
		}
		result = &Result{Report: r.report(), world: r.world}
		r.users.Judge(ctx, result.Report)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// Validate reads and checks everything that a run would, without running. The
// report holds only the warnings, and what is ignored and assumed.
func Validate(scenario *scenarios.Scenario, options Options) (*record.Report, error) {
	report := &record.Report{Version: record.Version, Model: record.Model, Scenario: scenario.Name, Seed: scenario.Seed}
	return report, withWorld(context.Background(), scenario, options, func(r *run) error {
		r.world.Annotate(report)
		return r.checkExplore()
	})
}

type run struct {
	world   *world.World
	options Options
	systems *systems
	judge   *expect.Judge
	users   *usercode.Supervisor
}

func withWorld(ctx context.Context, scenario *scenarios.Scenario, options Options, use func(*run) error) error {
	code := usercode.Code{Plugins: options.Plugins, Reconcilers: options.Reconcilers, Checks: options.Checks, Logger: options.Logger}
	r := &run{options: options, users: usercode.Supervise(code, scenario.Seed)}
	return r.users.Run(ctx, options.Bubble, options.Patience, func() error { return r.within(scenario, use) })
}

func (r *run) within(scenario *scenarios.Scenario, use func(*run) error) (err error) {
	r.world = world.New(scenario, Scheme(r.options), r.options.OnEntry)
	r.world.Charting = r.options.Charts
	defer func() {
		if value := recover(); value != nil {
			err = &kernel.PanicError{Process: "the simulator", Value: fmt.Sprint(value), Stack: string(debug.Stack())}
		}
		err = r.blame(r.asInvariant(r.users.Explain(err)))
		r.world.Kernel.Close()
	}()
	if err := r.build(); err != nil {
		return err
	}
	return use(r)
}

func (r *run) build() error {
	w := r.world
	var err error
	if r.systems, err = install(w, r.options, r.users); err != nil {
		return err
	}
	if r.options.DetectMutation {
		for _, c := range w.Clusters {
			w.AtEnd(c.Store.Guard())
		}
	}
	planErr := w.PlanEvents()
	r.judge, err = expect.New(w.Scenario, w.Kernel, w.Summary, r.systems.census.Why)
	return errors.Join(planErr, err, w.Kernel.Err())
}

var errStopped = errors.New("stopped at the first failure")

func (r *run) play(ctx context.Context) error {
	w, k := r.world, r.world.Kernel
	end := w.Scenario.Duration.Std()
	if until := r.options.Until; until != nil {
		if *until > end {
			return fmt.Errorf("%s lies beyond the duration of %v", record.FormatSeconds(until.Seconds()), w.Scenario.Duration)
		}
		end = *until
	}
	k.Poll(func() error {
		if r.options.OnProgress != nil {
			r.options.OnProgress(k.Elapsed(), end)
		}
		return ctx.Err()
	})
	if err := errors.Join(ctx.Err(), w.Settle()); err != nil {
		return err
	}
	r.judge.Begin()
	w.Begin()
	switch err := k.RunUntil(end, r.endInstant); {
	case errors.Is(err, errStopped):
		return nil
	case err != nil:
		return err
	}
	return w.End()
}

func (r *run) endInstant() {
	r.judge.Check()
	if r.options.Charts {
		r.world.SampleCharts(r.world.Kernel.Elapsed())
	}
	if r.options.StopAtFailure && r.judge.Failed() {
		r.world.Kernel.Fail(errStopped)
	}
}

func (r *run) report() *record.Report {
	w := r.world
	report := &record.Report{
		Version: record.Version, Model: record.Model, Scenario: w.Scenario.Name, Seed: w.Scenario.Seed,
		Seconds: w.Kernel.Elapsed().Round(time.Millisecond).Seconds(), Digest: w.Digest(),
		Passed: !r.judge.Failed(), Summary: w.Summary.Summary(), Expectations: r.judge.Verdicts(),
	}
	w.Annotate(report)
	if r.options.Charts {
		w.Draw(report)
	}
	return report
}

// asInvariant names the rule that a failure inside the kernel has broken.
func (r *run) asInvariant(err error) error {
	broken := &record.InvariantError{Seed: r.world.Scenario.Seed, At: r.world.Kernel.Elapsed()}
	if backwards, ok := errors.AsType[*kernel.BackwardsError](err); ok {
		broken.Invariant, broken.Detail = "time never goes back", backwards.Error()
		return broken
	}
	if panicked, ok := errors.AsType[*kernel.PanicError](err); ok {
		broken.Invariant, broken.Detail, broken.Stack = "nothing panics", panicked.Error(), panicked.Stack
		return broken
	}
	return err
}
