package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/scenarios/starter"
)

func (a *app) importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE…",
		Short: "Print a starter scenario for a cluster dump",
		Long: `Print a starter scenario for a cluster dump, with a pool adopting each group of its nodes.
Nodes are grouped by their GKE, EKS, AKS or Karpenter pool label, or else by shape.

The scenario names the files as they are typed here, so save it in the current folder.`,
		Example: "  " + starter.DumpCommand + `
  simulate import dump.json > cluster.yaml
  simulate run cluster.yaml`,
		Args: needs(1, -1),
		RunE: func(_ *cobra.Command, args []string) error {
			if slices.Contains(args, "-") {
				return errors.New("a scenario reads its dump on every run, so it cannot come from standard input; save it to a file first")
			}
			return starter.Write(a.stdout, apiserver.NewScheme(), args)
		},
	}
}
