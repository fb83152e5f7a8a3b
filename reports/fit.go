package reports

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/sim/record"
)

// FitText writes how many copies fit, what stops the next, and where they go.
func FitText(w io.Writer, fit *record.Fit) error {
	const mostNodes = 10
	var requests []string
	for _, name := range slices.Sorted(maps.Keys(fit.Requests)) {
		requests = append(requests, name+" "+fit.Requests[name])
	}
	if len(requests) == 0 {
		requests = []string{"nothing"}
	}
	copies, verb := "copies", "fit"
	if fit.Count == 1 {
		copies, verb = "copy", "fits"
	}
	p := textPage{rows: screenLines}
	p.line("%d more %s of %s %s. Each requests %s.", fit.Count, copies, Printable(fit.Pod), verb, Printable(strings.Join(requests, ", ")))
	p.line("The next does not: %s", Printable(fit.Message))
	table := record.Table{Columns: []string{"node", "pool", "zone", "copies"}}
	for _, node := range fit.Nodes {
		table.Add(record.Text(node.Name), record.Text(node.Pool), record.Text(node.Zone), record.Int(node.Count))
	}
	if len(table.Rows) > 0 {
		p.line("")
		writeTable(&p.Buffer, table.Head(mostNodes), "  ")
	}
	p.notes("Assumed", fit.Assumed)
	p.notes("Not simulated", fit.Ignored)
	_, err := p.WriteTo(w)
	return err
}
