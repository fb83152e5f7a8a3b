package reports

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/fleetsim/fleetsim/sim/record"
)

// ExplorationText says what a search found or, failing that, what it tried.
func ExplorationText(w io.Writer, search *record.Exploration) error {
	var text strings.Builder
	title := fmt.Sprintf("%s (seed %d)", Printable(search.Scenario), search.Seed)
	switch found := search.Finding; {
	case found == nil:
		fmt.Fprintf(&text, "%s: nothing failed in %s of up to %s, between %s and %s\n\n", title,
			record.Counted(search.Runs, "run"), record.Counted(search.MaxFaults, "fault"),
			record.FormatSeconds(search.FromSeconds), record.FormatSeconds(search.UntilSeconds))
		writeTried(&text, search.Tried)
	case len(found.Faults) == 0:
		fmt.Fprintf(&text, "%s fails with no faults, so there was nothing to search for\n\n", title)
		writeFinding(&text, found)
	default:
		fmt.Fprintf(&text, "%s fails with %s\n\n", title, record.Counted(len(found.Faults), "fault"))
		writeFinding(&text, found)
		fmt.Fprintf(&text, "\nFound in run %d with %s, and shrunk in %s.\n",
			search.Runs, record.Counted(found.FirstFaults, "fault"), record.Counted(found.ShrinkRuns, "run"))
	}
	for _, gap := range search.Gaps {
		fmt.Fprintf(&text, "Note: %s.\n", Printable(gap))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func writeFinding(text *strings.Builder, found *record.Finding) {
	fmt.Fprintf(text, "  FAIL   %s\n", Printable(found.Message))
	if len(found.Values) > 0 {
		fmt.Fprintf(text, "  matrix %s\n", Printable(record.Settings(found.Values)))
	}
	for _, fault := range found.Faults {
		fmt.Fprintf(text, "  fault  %s\n", Printable(fault))
	}
}

func writeTried(text *strings.Builder, tried []record.Tried) {
	const mostTargets = 6
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  fault\ttimes\ton")
	for _, row := range tried {
		targets := strings.Join(row.Targets[:min(len(row.Targets), mostTargets)], ", ")
		if more := len(row.Targets) - mostTargets; more > 0 {
			targets += fmt.Sprintf(" and %d more", more)
		}
		fmt.Fprintf(table, "  %s\t%d\t%s\n", row.Fault, row.Count, Printable(targets))
	}
	table.Flush()
	text.WriteString("\n")
}
