package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim"
)

func (a *app) fitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fit SCENARIO (--pod FILE | --workload NAME)",
		Short: "Count how many more copies of a pod fit, and say what stops the next",
		Long: `Run a scenario, then place copies of a pod with its scheduler until one fits nowhere.
No pod is preempted and no node is added.

--pod takes a Pod, or anything with a pod template. --workload names one of the scenario's
workloads or, together with --pod, one of those in the file.`,
		Example: `  simulate fit cluster.yaml --pod pod.yaml
  simulate fit cluster.yaml --workload shop/web --at 20m
  helm template . | simulate fit cluster.yaml --pod - --workload api -o json`,
		Args: needs(1, 1),
	}
	flags, at, format := a.scenarioFlags(cmd), atFlag(cmd), outputFlag(cmd, "text", "json")
	var candidate sim.Candidate
	cmd.Flags().StringVar(&candidate.File, "pod", "", "the pod or workload in `FILE`; - is standard input")
	cmd.Flags().StringVar(&candidate.Workload, "workload", "", "the template of the workload `[[KIND/]NS/]NAME`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if candidate.File == "" && candidate.Workload == "" {
			return errors.New("say what is to fit, with --pod FILE or --workload NAME")
		}
		if candidate.File == "-" && slices.Contains(flags.release.Paths, "-") {
			return errors.New("only one of --pod and --apply can read standard input")
		}
		scenario, options, err := flags.load(args[0])
		if err == nil && candidate.File == "-" {
			var piped map[string][]byte
			piped, err = a.readPipes("--pod", []string{"-"})
			candidate.File, candidate.Text = "", piped["-"]
		}
		if err != nil {
			return err
		}
		bar := a.progress()
		options.Until, options.OnProgress = at.at, bar.follow
		fit, err := sim.Fit(cmd.Context(), scenario, options, candidate)
		if bar.clear(); err != nil {
			return err
		}
		a.warn(fit.Warnings...)
		if format.value == "json" {
			return reports.WriteJSON(a.stdout, fit)
		}
		return reports.FitText(a.stdout, fit)
	}
	return cmd
}
