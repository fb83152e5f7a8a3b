package explain

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Text writes the answer for a terminal.
func (a *Answer) Text(w io.Writer) error {
	var text bytes.Buffer
	fmt.Fprintf(&text, "%s at %s: %s.\n", reports.Printable(string(a.Subject)), record.FormatSeconds(a.AtSeconds), a.State)
	if len(a.Chain) > 0 {
		fmt.Fprintf(&text, "\n  %s\n", strings.Join(a.Chain, "\n  → "))
	}
	if len(a.Steps) == 0 {
		_, err := text.WriteTo(w)
		return err
	}
	text.WriteString("\n")
	if a.Cut {
		text.WriteString("These are the latest steps; --at shows earlier ones.\n")
	}
	table := record.Table{Columns: []string{"atSeconds", "what", "details"}}
	for _, e := range a.Steps {
		table.Add(record.Seconds(e.At), record.Text(reports.Happening(e)), record.Text(reports.Details(e)))
	}
	if err := reports.TextTable(&text, table); err != nil {
		return err
	}
	_, err := text.WriteTo(w)
	return err
}
