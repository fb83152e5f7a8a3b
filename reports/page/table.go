package page

import (
	"html/template"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/record"
)

// A table's share of the page. The CSV file has every row.
const (
	mostRows      = 1000
	mostBodyBytes = 250_000
)

const longestUnwrapped = 50

type tableView struct {
	Title    string
	Headings []headingView
	Body     template.HTML
	Rows     int
	Omitted  int
}

type headingView struct {
	Text    string
	Numeric bool
}

// newTable builds the body by hand, as a template takes ten times as long a cell.
func newTable(table record.Table) tableView {
	view := tableView{Title: reports.Printable(table.Title), Headings: make([]headingView, len(table.Columns))}
	for i, column := range table.Columns {
		view.Headings[i] = headingView{Text: reports.Heading(column), Numeric: slices.ContainsFunc(table.Head(mostRows).Rows, func(row []record.Value) bool {
			_, isNumber := row[i].Number()
			return isNumber
		})}
	}
	var body strings.Builder
	for _, row := range table.Rows {
		if view.Rows == mostRows || body.Len() > mostBodyBytes {
			break
		}
		view.Rows++
		body.WriteString("<tr>")
		for i, value := range row {
			switch _, isNumber := value.Number(); {
			case isNumber:
				body.WriteString(`<td data-n="` + value.String() + `">`)
			case view.Headings[i].Numeric:
				body.WriteString(`<td class="number">`)
			case len(value.String()) > longestUnwrapped:
				body.WriteString(`<td class="long">`)
			default:
				body.WriteString("<td>")
			}
			body.WriteString(template.HTMLEscapeString(reports.Cell(table.Columns[i], value)))
		}
		body.WriteString("\n")
	}
	view.Body, view.Omitted = template.HTML(body.String()), table.Omitted+len(table.Rows)-view.Rows
	return view
}
