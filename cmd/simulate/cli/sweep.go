package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/reports/sweep"
	"github.com/fleetsim/fleetsim/sim/record"
	"github.com/fleetsim/fleetsim/sim/whatif"
)

// resultFlags say how the results of many runs are shown.
type resultFlags struct {
	format  *choice
	out     string
	figures []string
}

func newResultFlags(cmd *cobra.Command, out string) *resultFlags {
	f := &resultFlags{format: outputFlag(cmd, "text", "json", "csv")}
	cmd.Flags().StringVar(&f.out, "out", "", out)
	cmd.Flags().StringArrayVar(&f.figures, "figure", nil, "compare this `FIGURE`, not the usual ones; the page plots the first against the others")
	return f
}

func (a *app) present(f *resultFlags, journal *sweep.Journal, adjust func(*sweep.Result)) error {
	result, err := sweep.Summarize(journal, f.figures)
	if err != nil {
		return err
	}
	if adjust(result); f.out != "" {
		if err := result.Save(f.out); err != nil {
			return err
		}
	}
	if !result.IsShard { // a pod's log, which mixes both streams, must stay JSON
		a.warn(result.Warnings...)
	}
	switch f.format.value {
	case "json":
		return result.JSON(a.stdout)
	case "csv":
		return result.CSV(a.stdout)
	}
	return result.Text(a.stdout)
}

// planFlags are shared by sweep and size.
type planFlags struct {
	*scenarioFlags
	*resultFlags
	vary    []string
	seeds   int
	workers *int
}

func (a *app) planFlags(cmd *cobra.Command) *planFlags {
	f := &planFlags{
		scenarioFlags: a.scenarioFlags(cmd), workers: workersFlag(cmd),
		resultFlags: newResultFlags(cmd, "keep results in `DIR` as they come, resume from it, and write a page there"),
	}
	f.flags.StringArrayVar(&f.vary, "vary", nil, "try each value: `PATH=A,B,C` or PATH=LO..HI[:STEP]")
	f.flags.IntVar(&f.seeds, "seeds", 1, "try `N` seeds, counting up from the scenario's")
	return f
}

func (f *planFlags) newPlan(ctx context.Context, file string) (*whatif.Plan, error) {
	doc, err := f.open(file)
	if err != nil {
		return nil, err
	}
	options, err := f.options()
	if err != nil {
		return nil, err
	}
	return whatif.NewPlan(ctx, whatif.Question{Document: doc, Vary: f.vary, Seeds: f.seeds, Options: options, Workers: *f.workers})
}

// withJournal calls work with a journal for the runs, and a progress bar.
func (f *planFlags) withJournal(plan *whatif.Plan, about record.Sweep, purpose string, work func(*sweep.Journal, *progress) error) (err error) {
	if about.Inputs, err = plan.HashInputs(purpose); err != nil {
		return err
	}
	if f.out != "" {
		if err := sweep.CheckFolder(f.out); err != nil {
			return err
		}
	}
	journal, err := sweep.Open(f.out, about)
	if err != nil {
		return err
	}
	if kept := journal.Len(); kept > 0 {
		fmt.Fprintf(f.app.stderr, "resuming, with %s already done\n", record.Counted(kept, "run"))
	}
	bar := f.app.progress()
	defer bar.clear()
	plan.OnProgress = bar.count
	return errors.Join(work(journal, bar), journal.Close())
}

func (a *app) sweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep SCENARIO",
		Short: "Run every combination of some settings, and compare them in one table",
		Example: `  simulate sweep scenario.yaml --vary nodePools.general.count=3..6 --seeds 5 --out sweep
  simulate sweep scenario.yaml --vary nodePools.general.count=3..6 --shard 0/2 --out part0
  simulate sweep scenario.yaml --vary nodePools.general.count=3..6 --emit-job 2 | kubectl create -f -`,
		Args: needs(1, 1),
	}
	f, job := a.planFlags(cmd), whatif.Job{}
	shard := f.flags.String("shard", "", "make only part `I/N` of the runs, for merge; count from 0 or from 1")
	f.flags.IntVar(&job.Shards, "emit-job", 0, "run nothing, but print a Kubernetes Job of `N` shards")
	f.flags.StringVar(&job.Image, "image", "fleetsim:local", "the Job's `IMAGE`, which has simulate on its PATH")
	f.flags.StringVar(&job.Volume, "volume", "", "the PersistentVolumeClaim, by `NAME`, from which the Job reads inputs too large for a ConfigMap")
	cmd.MarkFlagsMutuallyExclusive("emit-job", "shard")
	cmd.MarkFlagsMutuallyExclusive("emit-job", "out")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		plan, err := f.newPlan(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if f.flags.Changed("emit-job") {
			return a.emitJob(plan, job)
		}
		about := plan.Describe()
		if *shard != "" {
			if about.Shard, about.Shards, err = parseShard(*shard); err != nil {
				return err
			}
		}
		return f.withJournal(plan, about, "sweep", func(journal *sweep.Journal, bar *progress) error {
			err := plan.Sweep(cmd.Context(), about, journal)
			if bar.clear(); err != nil {
				return err
			}
			return a.present(f.resultFlags, journal, func(r *sweep.Result) { r.IsShard = *shard != "" })
		})
	}
	return cmd
}

// parseShard takes N/N as 0/N, so that shards may be counted from 0 or from 1.
func parseShard(text string) (shard, shards int, err error) {
	if _, err := fmt.Sscanf(text+"\n", "%d/%d\n", &shard, &shards); err != nil || shards < 1 || shard < 0 || shard > shards {
		return 0, 0, fmt.Errorf("--shard %q is not a shard; write it like 0/4, 1/4, 2/4 or 3/4", text)
	}
	return shard % shards, shards, nil
}

func (a *app) emitJob(plan *whatif.Plan, job whatif.Job) error {
	manifest, onVolume, err := plan.EmitJob(job)
	if err != nil {
		return err
	}
	for _, path := range onVolume {
		fmt.Fprintln(a.stderr, reports.Printable(fmt.Sprintf("copy %s to the top of the volume %s; it is not redacted", path, job.Volume)))
	}
	_, err = a.stdout.Write(manifest)
	return err
}

func (a *app) sizeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "size SCENARIO",
		Short:   "Find the cheapest combination of some settings that always meets the expectations",
		Example: "  simulate size scenario.yaml --vary nodePools.general.count=2..9 --seeds 5",
		Args:    needs(1, 1),
	}
	f := a.planFlags(cmd)
	minimize := f.flags.String("minimize", "cost.usd", "the `FIGURE`, or varied path, whose mean is to be least")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(f.vary) == 0 {
			return errors.New("say what may change with --vary, such as --vary nodePools.general.count=2..9")
		}
		plan, err := f.newPlan(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return f.withJournal(plan, plan.Describe(), "size "+*minimize, func(journal *sweep.Journal, bar *progress) error {
			sizing, err := plan.Size(cmd.Context(), *minimize, journal)
			if bar.clear(); err == nil {
				err = a.present(f.resultFlags, journal, func(r *sweep.Result) { r.Sizing = sizing })
			}
			if err == nil && sizing.Best == nil {
				return errFailed
			}
			return err
		})
	}
	return cmd
}

func (a *app) mergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "merge SHARD…",
		Short:   "Join the shards of a sweep into its result",
		Long:    "Join the shards of a sweep. A SHARD is its --out folder, or a file with the -o json output of one or more shards.",
		Example: "  simulate merge part0 part1 --out sweep",
		Args:    needs(1, -1),
	}
	f := newResultFlags(cmd, "also write report.json, runs.csv and report.html to `DIR`")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		journal, err := sweep.Merge(args)
		if err != nil {
			return err
		}
		return errors.Join(a.present(f, journal, func(*sweep.Result) {}), journal.Close())
	}
	return cmd
}
