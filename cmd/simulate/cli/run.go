package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/reports/baseline"
	"github.com/fleetsim/fleetsim/reports/output"
	"github.com/fleetsim/fleetsim/reports/rundir"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/batch"
	"github.com/fleetsim/fleetsim/sim/record"
)

type runFlags struct {
	*scenarioFlags
	format    *choice
	out       string
	junit     string
	baselines string
	update    bool
	tolerance units.Fraction
	workers   *int
}

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run SCENARIO|DIR…",
		Short: "Run scenarios and print the report",
		Example: `  simulate run scenario.yaml
  simulate run scenario.yaml --set nodePools.general.count=4 --out run
  helm template . | simulate run prod.yaml --apply - --namespace shop
  simulate run scenarios/ --junit junit.xml --baseline baselines --tolerance 5% -o markdown`,
		Args: needs(1, -1),
	}
	f := &runFlags{scenarioFlags: a.scenarioFlags(cmd), format: outputFlag(cmd, "text", "full", "json", "markdown"), workers: workersFlag(cmd)}
	f.flags.StringVar(&f.out, "out", "", "also write report.json, report.html, events.jsonl and CSV tables to `DIR`")
	f.flags.StringVar(&f.junit, "junit", "", "also write a JUnit `FILE`, with a case for each expectation")
	f.flags.StringVar(&f.baselines, "baseline", "", "compare verdicts and figures with those kept in `DIR`")
	f.flags.BoolVar(&f.update, "update", false, "write the baselines, rather than compare with them")
	f.flags.TextVar(&f.tolerance, "tolerance", units.Fraction(0), "let a figure differ from its baseline by this `SHARE`, such as 5%")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.runAll(cmd.Context(), args) }
	return cmd
}

func (f *runFlags) check() error {
	switch {
	case f.baselines == "" && (f.update || f.flags.Changed("tolerance")):
		return errors.New("--update and --tolerance need --baseline DIR")
	case f.tolerance >= units.Whole:
		return fmt.Errorf("--tolerance is %v; for five percent write 5%%", f.tolerance)
	case f.junit != "":
		return f.junitFile().Check()
	}
	return nil
}

func (f *runFlags) junitFile() output.File {
	return output.File{Path: f.junit, IsOurs: reports.IsJUnit}
}

// plan lists the runs. several goes by what was asked, not by what was found, so
// that the shape of the output does not depend on a folder's content.
func (f *scenarioFlags) plan(ctx context.Context, paths []string) (jobs []batch.Job, options sim.Options, several bool, err error) {
	if options, err = f.options(); err != nil {
		return nil, options, false, err
	}
	jobs = batch.Plan(ctx, scenarios.Find(paths...), f.override, options)
	info, statErr := os.Stat(paths[0])
	return jobs, options, len(jobs) > 1 || len(jobs[0].Values) > 0 || statErr == nil && info.IsDir(), nil
}

func (f *runFlags) runAll(ctx context.Context, paths []string) error {
	if err := f.check(); err != nil {
		return err
	}
	jobs, options, several, err := f.plan(ctx, paths)
	if err != nil {
		return err
	}
	outcomes := make([]reports.Outcome, len(jobs))
	bar := f.app.progress()
	var done atomic.Int64
	err = batch.Parallel(ctx, *f.workers, len(jobs), func(ctx context.Context, i int) error {
		options, out := options, f.out
		if !several {
			options.OnProgress = bar.follow
		} else if out != "" {
			out = filepath.Join(out, jobs[i].Label)
		}
		report, err := f.runOne(ctx, jobs[i], options, out)
		if err == nil && several && f.format.value != "full" {
			report = reports.Kept(report)
		}
		outcomes[i] = reports.Outcome{Label: jobs[i].Label, Report: report, Err: err}
		bar.count(int(done.Add(1)), len(jobs))
		return ctx.Err()
	})
	if bar.clear(); err != nil {
		return err
	}
	return f.conclude(outcomes, several)
}

func (f *runFlags) runOne(ctx context.Context, job batch.Job, options sim.Options, out string) (report *record.Report, err error) {
	var folder *rundir.Writer
	if out != "" {
		if folder, err = rundir.Create(out); err != nil {
			return nil, err
		}
		defer folder.Close()
		options.Charts, options.OnEntry = true, folder.Add
	}
	if report, err = job.Run(ctx, options); err != nil {
		return nil, err
	}
	if f.update {
		err = baseline.Folder(f.baselines).Update(job.Label, report)
	} else if f.baselines != "" {
		err = baseline.Folder(f.baselines).Judge(job.Label, report, f.tolerance.Float())
	}
	if err != nil || folder == nil {
		return report, err
	}
	return report, folder.Commit(report)
}

// conclude writes the results, and returns what decides the exit code.
func (f *runFlags) conclude(outcomes []reports.Outcome, several bool) error {
	var all []error
	if f.junit != "" {
		content, err := reports.JUnit(outcomes)
		if err == nil {
			err = f.junitFile().Write(content)
		}
		all = append(all, err)
	}
	for _, o := range outcomes {
		if all = append(all, o.Err); o.Err == nil && !o.Report.Passed {
			all = append(all, errFailed)
		}
	}
	return errors.Join(append(all, f.print(outcomes, several))...)
}

func (f *runFlags) print(outcomes []reports.Outcome, several bool) error {
	stdout, full := f.app.stdout, f.format.value == "full"
	switch {
	case f.format.value == "markdown":
		return reports.Markdown(stdout, outcomes)
	case several && f.format.value == "json":
		return reports.BatchJSON(stdout, outcomes)
	case several:
		for _, o := range outcomes {
			if o.Err == nil && !full {
				f.app.warnOf(o.Label, o.Report.Warnings)
			}
		}
		return reports.BatchText(stdout, outcomes, full)
	case outcomes[0].Err != nil:
		return nil
	case f.format.value == "json":
		f.app.warn(outcomes[0].Report.Warnings...)
		return reports.JSON(stdout, outcomes[0].Report)
	}
	return reports.Text(stdout, outcomes[0].Report, full)
}
