package cli

import (
	"github.com/spf13/cobra"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/reports/diff"
	"github.com/fleetsim/fleetsim/reports/explain"
)

func (a *app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain RUN_DIR SUBJECT",
		Short: "Tell why a pod, workload, node or tenant is where it is",
		Long: `Tell a subject's history as a chain of causes, from a folder that run --out wrote.
SUBJECT is pod/NS/NAME, workload/NS/NAME, node/NAME or tenant/NAME.`,
		Example: `  simulate run scenario.yaml --out run
  simulate explain run workload/default/web --at 20m`,
		Args: needs(2, 2),
	}
	at, format := atFlag(cmd), outputFlag(cmd, "text", "json")
	cluster := cmd.Flags().String("cluster", "", "the subject's cluster, by `NAME`, when the run had several")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		answer, err := explain.Ask(args[0], explain.Question{Subject: args[1], At: at.at, Cluster: *cluster})
		switch {
		case err != nil:
			return err
		case format.value == "json":
			return reports.WriteJSON(a.stdout, answer)
		}
		return answer.Text(a.stdout)
	}
	return cmd
}

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff RUN_DIR RUN_DIR",
		Short: "Show the changed figures, and the first decision at which two runs part",
		Example: `  simulate run scenario.yaml --out before
  simulate run scenario.yaml --set nodePools.general.count=4 --out after
  simulate diff before after`,
		Args: needs(2, 2),
	}
	format := outputFlag(cmd, "text", "json")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		difference, err := diff.Compare(args[0], args[1])
		if err != nil {
			return err
		}
		if a.warn(difference.Warnings...); format.value == "json" {
			err = reports.WriteJSON(a.stdout, difference)
		} else {
			err = difference.Text(a.stdout)
		}
		if err == nil && !difference.Same {
			return errFailed
		}
		return err
	}
	return cmd
}
