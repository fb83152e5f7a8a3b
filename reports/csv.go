package reports

import (
	"encoding/csv"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/sim/record"
)

// CSV writes a table. Text that a spreadsheet would run as a formula gets a
// leading apostrophe.
func CSV(w io.Writer, table record.Table) error {
	return CSVRows(w, table.Columns, slices.Values(table.Rows))
}

// CSVRows is CSV for rows that are not all in memory.
func CSVRows(w io.Writer, columns []string, rows iter.Seq[[]record.Value]) error {
	out := csv.NewWriter(w)
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = inert(column)
	}
	if err := out.Write(cells); err != nil {
		return err
	}
	for row := range rows {
		for i, value := range row {
			cells[i] = value.String()
			if _, isNumber := value.Number(); !isNumber {
				cells[i] = inert(cells[i])
			}
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func inert(text string) string {
	text = Printable(text)
	if start := strings.TrimLeft(text, " "); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		return "'" + text
	}
	return text
}

// FigureTable lists a run's summary, a figure a row.
func FigureTable(report *record.Report) record.Table {
	table := record.Table{Name: "summary", Title: "Every figure at the end", Columns: []string{"figure", "value"}}
	for path, value := range report.Summary.All() {
		table.Add(record.Text(path), value)
	}
	// A page shows only so many rows, so those of single workloads and the like go last.
	depth := func(row []record.Value) int {
		return strings.Count(row[0].String(), ".") + 2*strings.Count(row[0].String(), "[")
	}
	slices.SortStableFunc(table.Rows, func(a, b []record.Value) int { return max(2, depth(a)) - max(2, depth(b)) })
	return table
}

// VerdictTable lists a run's expectations.
func VerdictTable(report *record.Report) record.Table {
	table := record.Table{Name: "expectations", Title: "Expectations", Columns: []string{"name", "passed", "source", "message"}}
	for _, e := range report.Expectations {
		table.Add(record.Text(e.Name), record.Bool(e.Passed), record.Text(e.Source), record.Text(e.Message))
	}
	return table
}
