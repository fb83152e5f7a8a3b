package cli

import (
	"github.com/spf13/cobra"

	"github.com/fleetsim/fleetsim/sim"
)

func (a *app) snapshotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot SCENARIO",
		Short: "Print every object at some time, as a Kubernetes List",
		Long:  "Print every object at some time, as a Kubernetes List that a scenario can load again.",
		Example: `  simulate snapshot scenario.yaml --at 20m > state.yaml
  simulate snapshot scenario.yaml -o json | jq '.items[] | select(.kind == "Pod") | .spec.nodeName'`,
		Args: needs(1, 1),
	}
	flags, at, format := a.scenarioFlags(cmd), atFlag(cmd), outputFlag(cmd, "yaml", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		scenario, options, err := flags.load(args[0])
		if err != nil {
			return err
		}
		bar := a.progress()
		options.Until, options.OnProgress = at.at, bar.follow
		result, err := sim.Run(cmd.Context(), scenario, options)
		if bar.clear(); err != nil {
			return err
		}
		a.warn(result.Report.Warnings...)
		return result.WriteSnapshot(a.stdout, options.Apply.Cluster, format.value == "json")
	}
	return cmd
}
