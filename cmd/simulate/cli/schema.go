package cli

import (
	"github.com/spf13/cobra"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/scenarios"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of scenarios, for editors",
		Example: `  simulate schema > scenario.schema.json
  # then start a scenario with: # yaml-language-server: $schema=scenario.schema.json`,
		Args: needs(0, 0),
		RunE: func(*cobra.Command, []string) error { return reports.WriteJSON(a.stdout, scenarios.JSONSchema()) },
	}
}
