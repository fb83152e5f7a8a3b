package reports

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/fleetsim/fleetsim/sim/record"
)

// screenLines is what the short text report tries to fit in.
const screenLines = 48

// Text writes a report for a terminal: the verdict, then what was pending or
// evicted and why, then the other systems. Unless full, it is cut to a screen.
func Text(w io.Writer, report *record.Report, full bool) error {
	page := textPage{rows: math.MaxInt32, full: true}
	if !full {
		page = textPage{rows: screenLines}
	}
	for page.write(report); !full && page.rows > 1 && bytes.Count(page.Bytes(), []byte("\n")) > screenLines; {
		page = textPage{rows: page.rows - 1}
		page.write(report)
	}
	_, err := page.WriteTo(w)
	return err
}

type textPage struct {
	bytes.Buffer
	// rows bounds the lists that matter most; the others get a quarter as many.
	rows int
	full bool
	cut  bool
	// indented says that the last section had more than its heading.
	indented bool
}

func (p *textPage) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *textPage) write(report *record.Report) {
	p.line("%s  %s: %s (%s simulated, seed %d)", Verdict(report.Passed), Title(report), Tally(report), record.FormatSeconds(report.Seconds), report.Seed)
	p.expectations(report)
	p.line("\nAt the end: %s.", Closing(report))
	for _, first := range []bool{true, false} {
		for _, section := range report.Sections {
			if Leads(section) == first {
				p.section(section)
			}
		}
	}
	p.list("Warnings", report.Warnings, max(3, p.rows/2))
	p.notes("Assumed", report.Assumed)
	p.notes("Not simulated", report.Ignored)
	if p.cut {
		p.line("\nThis is cut to a screen. See all of it with -o full, or --out DIR.")
	}
}

func (p *textPage) expectations(report *record.Report) {
	failed := Failed(report)
	for _, e := range failed {
		p.line("  FAIL  %s (%s)", Printable(e.Name), Printable(e.Source))
		if e.Name != e.Expression {
			p.line("        %s: %s", e.Kind, Printable(e.Expression))
		}
		for _, reason := range Reasons(e, max(4, p.rows)) {
			p.line("        %s", reason)
		}
	}
	if len(report.Expectations)-len(failed) > p.rows {
		return
	}
	for _, e := range report.Expectations {
		if e.Passed {
			p.line("  ok    %s", Printable(e.Name))
		}
	}
}

// Leads tells whether a section comes first, with its rows, even in a short format.
func Leads(section record.Section) bool {
	return section.Name == "pending" || section.Name == "evictions"
}

func (p *textPage) section(section record.Section) {
	rows := p.rows / 4
	if Leads(section) {
		rows = max(2, p.rows)
	}
	findings := section.Findings[:min(len(section.Findings), max(1, rows))]
	p.cut = p.cut || len(findings) < len(section.Findings)
	if rows > 0 || p.indented {
		p.line("")
	}
	p.indented = rows > 0
	heading := SectionTitle(section) + ":"
	if len(findings) > 0 {
		heading += " " + Printable(findings[0])
	}
	p.line("%s", heading)
	for _, finding := range findings[min(1, len(findings)):] {
		p.line("  %s", Printable(finding))
	}
	for i, table := range section.Tables {
		switch {
		case rows == 0 || i > 0 && !p.full:
			p.cut = true
			continue
		case i > 0:
			p.line("\n  %s", Printable(table.Title))
		}
		p.cut = p.cut || len(table.Rows) > rows
		writeTable(&p.Buffer, table.Head(rows), "  ")
	}
}

func (p *textPage) notes(title string, notes []record.Note) {
	lines := make([]string, len(notes))
	for i, note := range notes {
		lines[i] = NoteLine(note)
	}
	p.list(title, lines, max(1, p.rows/4))
}

func (p *textPage) list(title string, items []string, most int) {
	if len(items) == 0 {
		return
	}
	p.line("\n%s:", title)
	for i, item := range items {
		if left := len(items) - i; i == most && left > 1 {
			p.line("  and %d more", left)
			p.cut = true
			return
		}
		p.line("  %s", Printable(item))
	}
}

// TextTable writes a table in aligned columns.
func TextTable(w io.Writer, table record.Table) error {
	var text bytes.Buffer
	writeTable(&text, table, "")
	_, err := text.WriteTo(w)
	return err
}

// writeTable leaves out columns that are empty in every row shown.
func writeTable(text *bytes.Buffer, table record.Table, indent string) {
	lines := make([][]string, 1+len(table.Rows))
	for column, name := range table.Columns {
		used := len(table.Rows) == 0
		for _, row := range table.Rows {
			used = used || row[column].String() != ""
		}
		if !used {
			continue
		}
		lines[0] = append(lines[0], columnHeading(name))
		for i, row := range table.Rows {
			lines[i+1] = append(lines[i+1], Cell(name, row[column]))
		}
	}
	aligned := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	for _, cells := range lines {
		fmt.Fprintln(aligned, indent+strings.Join(cells, "\t"))
	}
	aligned.Flush() // a buffer takes every write
	if table.Omitted > 0 {
		fmt.Fprintf(text, "%sand %d more\n", indent, table.Omitted)
	}
}

func columnHeading(name string) string {
	if isPath(name) {
		return Printable(name)
	}
	return strings.ToUpper(Heading(name))
}
