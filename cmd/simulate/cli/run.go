package cli

import (
	"github.com/spf13/cobra"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim"
)

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "run SCENARIO", Short: "Run a scenario and print its report", Args: needs(1, 1)}
	flags, format := a.scenarioFlags(cmd), outputFlag(cmd, "text", "full", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		scenario, options, err := flags.load(args[0])
		if err != nil {
			return err
		}
		result, err := sim.Run(cmd.Context(), scenario, options)
		if err != nil {
			return err
		}
		if format.value == "json" {
			err = reports.JSON(a.stdout, result.Report)
		} else {
			err = reports.Text(a.stdout, result.Report, format.value == "full")
		}
		if err == nil && !result.Report.Passed {
			return errFailed
		}
		return err
	}
	return cmd
}

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "validate SCENARIO", Short: "Check a scenario without running it", Args: needs(1, 1)}
	flags := a.scenarioFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		scenario, options, err := flags.load(args[0])
		if err != nil {
			return err
		}
		report, err := sim.Validate(scenario, options)
		a.warn(report.Warnings...)
		return err
	}
	return cmd
}
