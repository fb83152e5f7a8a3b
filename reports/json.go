package reports

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/fleetsim/fleetsim/sim/record"
)

// mostJSONRows bounds a table in JSON. The CSV files of a run folder hold every row.
const mostJSONRows = 1000

// trimmed returns the report with at most rows rows in each table.
func trimmed(report *record.Report, rows int) *record.Report {
	trimmed := *report
	trimmed.Sections = slices.Clone(report.Sections)
	for i := range trimmed.Sections {
		tables := slices.Clone(trimmed.Sections[i].Tables)
		for j, table := range tables {
			tables[j] = table.Head(rows)
			tables[j].Rows = slices.Clone(tables[j].Rows)
		}
		trimmed.Sections[i].Tables = tables
	}
	return &trimmed
}

// JSON writes a report.
func JSON(w io.Writer, report *record.Report) error {
	return WriteJSON(w, trimmed(report, mostJSONRows))
}

// WriteJSON writes any result as indented JSON that is safe to print.
func WriteJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(EscapingControls(w))
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// EscapingControls is a writer for a json.Encoder. It escapes the control
// characters that encoding/json lets through.
func EscapingControls(w io.Writer) io.Writer { return controlEscaper{w} }

type controlEscaper struct{ out io.Writer }

func (c controlEscaper) Write(encoded []byte) (int, error) {
	_, err := c.out.Write(record.EscapeControls(encoded))
	return len(encoded), err
}
