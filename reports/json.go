package reports

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/fleetsim/fleetsim/sim/record"
)

// mostJSONRows bounds a table in JSON. The CSV files of a run folder hold every row.
const mostJSONRows = 1000

// Trimmed returns the report with at most rows rows in each table.
func Trimmed(report *record.Report, rows int) *record.Report {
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
	return WriteJSON(w, Trimmed(report, mostJSONRows))
}

// WriteJSON writes any result as indented JSON that is safe to print.
func WriteJSON[T any](w io.Writer, value T) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := w.Write(escapeControls(encoded.Bytes()))
	return err
}

// escapeControls escapes the control characters that encoding/json lets through.
func escapeControls(encoded []byte) []byte {
	unescaped := func(r rune) bool { return r > '~' && isControl(r) }
	if !bytes.ContainsFunc(encoded, unescaped) {
		return encoded
	}
	var escaped bytes.Buffer
	for _, r := range string(encoded) {
		if unescaped(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.Bytes()
}
