package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/batch"
	"github.com/fleetsim/fleetsim/sim/record"
)

// validation is the result for one scenario, or one entry of its matrix.
type validation struct {
	Scenario string        `json:"scenario"`
	Valid    bool          `json:"valid"`
	Error    string        `json:"error,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
	Ignored  []record.Note `json:"ignored,omitempty"`
	Assumed  []record.Note `json:"assumed,omitempty"`
}

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "validate SCENARIO|DIR…",
		Short:   "Check scenarios, and the files that they name, without running them",
		Example: "  simulate validate scenarios/",
		Args:    needs(1, -1),
	}
	flags, format, workers := a.scenarioFlags(cmd), outputFlag(cmd, "text", "json"), workersFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		jobs, options, _, err := flags.plan(cmd.Context(), args)
		if err != nil {
			return err
		}
		results, faults := make([]validation, len(jobs)), make([]error, len(jobs))
		if err := batch.Parallel(cmd.Context(), *workers, len(jobs), func(_ context.Context, i int) error {
			report, err := jobs[i].Validate(options)
			if faults[i] = err; err != nil {
				results[i] = validation{Scenario: jobs[i].Label, Error: err.Error()}
			} else {
				results[i] = validation{jobs[i].Label, true, "", report.Warnings, report.Ignored, report.Assumed}
			}
			return nil
		}); err != nil {
			return err
		}
		return errors.Join(append(faults, a.printValidations(results, format.value == "json"))...)
	}
	return cmd
}

func (a *app) printValidations(results []validation, asJSON bool) error {
	if asJSON {
		return reports.WriteJSON(a.stdout, map[string][]validation{"scenarios": results})
	}
	for _, result := range results {
		if !result.Valid {
			continue
		}
		a.warnOf(result.Scenario, result.Warnings)
		if _, err := fmt.Fprintf(a.stdout, "ok  %s\n", reports.Printable(result.Scenario)); err != nil {
			return err
		}
	}
	return nil
}
