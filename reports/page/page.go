// Package page draws results as one offline HTML file.
package page

import (
	"embed"
	"html/template"
	"io"
	"slices"
	"sync"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/record"
)

//go:embed assets
var assets embed.FS

// templates are parsed at first use, to spare commands that draw no page.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"printable": reports.Printable, "verdict": reports.Verdict, "note": reports.NoteLine,
		"reasons": reports.Reasons,
	}).ParseFS(assets, "assets/*"))
})

type runView struct {
	*record.Report
	Title, Tally, Closing, Length string
	Failed, Met                   []record.Expectation
	Leads                         []sectionView
	Timeline                      timelineView
	Sections                      []sectionView
	Figures                       tableView
}

type sectionView struct {
	Index    int
	Title    string
	Findings []string
	Tables   []tableView
}

// Run writes the page of one run.
func Run(w io.Writer, report *record.Report) error {
	const mostLeads = 9
	led := map[string]bool{"workloads": true} // the evictions say the same, and why
	view := runView{
		Report: report, Title: reports.Title(report), Tally: reports.Tally(report), Closing: reports.Closing(report),
		Length: record.FormatSeconds(report.Seconds), Failed: reports.Failed(report),
		Met:      slices.DeleteFunc(slices.Clone(report.Expectations), func(e record.Expectation) bool { return !e.Passed }),
		Timeline: newTimeline(report), Figures: newTable(reports.FigureTable(report)),
	}
	for i, section := range report.Sections {
		shown := sectionView{Index: i, Title: reports.SectionTitle(section), Findings: section.Findings}
		for _, table := range section.Tables {
			shown.Tables = append(shown.Tables, newTable(table))
		}
		view.Sections = append(view.Sections, shown)
		if len(section.Findings) > 0 && len(view.Leads) < mostLeads && (!led[section.Name] || reports.Leads(section)) {
			view.Leads, led[section.Name] = append(view.Leads, shown), true
		}
	}
	return templates().ExecuteTemplate(w, "run.html", view)
}
