package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/reports/output"
	"github.com/fleetsim/fleetsim/sim/explore"
	"github.com/fleetsim/fleetsim/sim/record"
)

const explorationFile = "explore.json"

func (a *app) exploreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explore SCENARIO",
		Short: "Search for the fewest faults that make a scenario fail",
		Long: `Lay seeded schedules of faults over a scenario until an expectation fails, an invariant breaks
or your own code panics. Then shrink that schedule, and exit 1.

The scenario's explore section says which faults are allowed, and how many.`,
		Example: `  simulate explore scenario.yaml --runs 1000 --out found
  simulate explore scenario.yaml --set 'explore.faults=[failNodes, apiFault]' --out found
  simulate explore scenario.yaml --set expect=null   # look only for broken invariants`,
		Args: needs(1, 1),
	}
	flags, format, workers := a.scenarioFlags(cmd), outputFlag(cmd, "text", "json"), workersFlag(cmd)
	runs := cmd.Flags().Int("runs", 0, "try `N` schedules (default: explore.runs, or 200)")
	out := cmd.Flags().String("out", "", "write the smallest failing scenario to `DIR`/minimal.yaml")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		search := explore.Search{Workers: *workers, Dir: *out}
		if search.Document, err = flags.open(args[0]); err == nil && cmd.Flags().Changed("runs") {
			search.Document, err = search.Document.Set("explore.runs", strconv.Itoa(*runs), "--runs")
		}
		if err != nil {
			return err
		}
		if search.Options, err = flags.options(); err != nil {
			return err
		}
		result, err := a.search(cmd.Context(), search)
		if err != nil {
			return err
		}
		return a.presentExploration(result.Exploration, *out, format.value == "json")
	}
	return cmd
}

// search makes the search and saves its result, in a folder that it has checked beforehand.
func (a *app) search(ctx context.Context, search explore.Search) (*explore.Result, error) {
	bar := a.progress()
	defer bar.clear()
	search.OnProgress = bar.count
	search.OnShrink = func(runs, faults int) {
		bar.show(1, fmt.Sprintf("shrinking: %s after %s", record.Counted(faults, "fault"), record.Counted(runs, "run")))
	}
	if search.Dir == "" {
		return search.Run(ctx)
	}
	if minimal := filepath.Join(search.Dir, explore.MinimalFile); sameFile(minimal, search.Document.File()) {
		return nil, fmt.Errorf("--out would replace %s, the scenario being explored; name another folder", minimal)
	}
	folder, err := output.Stage(search.Dir, explore.MinimalFile, explorationFile)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	result, err := search.Run(ctx)
	if err != nil {
		return nil, err
	}
	err = folder.Write(explorationFile, func(w io.Writer) error { return reports.WriteJSON(w, result.Exploration) })
	if err == nil && result.Minimal != nil {
		err = folder.Write(explore.MinimalFile, func(w io.Writer) error {
			_, err := w.Write(result.Minimal)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return result, folder.Commit()
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errors.Join(errA, errB) == nil && os.SameFile(first, second)
}

func (a *app) presentExploration(search *record.Exploration, out string, asJSON bool) error {
	a.warn(search.Warnings...)
	write := reports.ExplorationText
	if asJSON {
		write = reports.WriteJSON[*record.Exploration]
	}
	if err := write(a.stdout, search); err != nil || search.Finding == nil {
		return err
	}
	if search.Finding.Stack != "" {
		a.offerStack(search.Finding.Stack)
	}
	if out == "" {
		fmt.Fprintln(a.stderr, "add --out DIR to keep this as a scenario")
	} else {
		fmt.Fprintln(a.stderr, "repeat it with: simulate run", reports.Printable(filepath.Join(out, explore.MinimalFile)))
	}
	return errFailed
}
