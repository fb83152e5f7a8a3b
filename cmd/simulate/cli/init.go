package cli

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/fleetsim/fleetsim/scenarios/examples"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [EXAMPLE]",
		Short: "List the example scenarios, or print one",
		Example: `  simulate init
  simulate init node-failure > scenario.yaml`,
		Args: needs(0, 1),
		ValidArgsFunction: func(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
			for _, example := range examples.All() {
				names = append(names, cobra.CompletionWithDesc(example.Name, example.Description))
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listExamples()
			}
			example, err := examples.Named(args[0])
			if err != nil {
				return err
			}
			_, err = a.stdout.Write(example.Text)
			return err
		},
	}
}

func (a *app) listExamples() error {
	list := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, example := range examples.All() {
		fmt.Fprintf(list, "%s\t%s\n", example.Name, example.Description)
	}
	return list.Flush()
}
