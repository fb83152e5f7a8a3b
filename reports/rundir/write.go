// Package rundir writes and reads the folder that holds one run: report.json,
// report.html, events.jsonl and a CSV file for each table.
package rundir

import (
	"encoding/json"
	"io"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/reports/output"
	"github.com/fleetsim/fleetsim/reports/page"
	"github.com/fleetsim/fleetsim/sim/record"
)

const (
	reportName = "report.json"
	pageName   = "report.html"
	eventsName = "events.jsonl"
)

// Writer stages a run folder while the run goes on.
type Writer struct {
	folder *output.Folder
	events *json.Encoder
}

// Create fails at once if the folder cannot take a run. The caller must Close the writer.
func Create(path string) (*Writer, error) {
	folder, err := output.Stage(path, reportName, pageName, eventsName)
	if err != nil {
		return nil, err
	}
	events, err := folder.Create(eventsName)
	if err != nil {
		folder.Close()
		return nil, err
	}
	return &Writer{folder: folder, events: json.NewEncoder(reports.EscapingControls(events))}, nil
}

// Add writes one entry of the record.
func (w *Writer) Add(entry *record.Entry) {
	_ = w.events.Encode(entry) // the folder keeps a write error for Commit
}

// Commit writes the rest, and puts the whole in place.
func (w *Writer) Commit(report *record.Report) error {
	files := map[string]func(io.Writer) error{
		reportName: func(out io.Writer) error { return reports.JSON(out, report) },
		pageName:   func(out io.Writer) error { return page.Run(out, report) },
	}
	addTable := func(prefix string, table record.Table) {
		files[prefix+table.Name+".csv"] = func(out io.Writer) error { return reports.CSV(out, table) }
	}
	addTable("", reports.FigureTable(report))
	addTable("", reports.VerdictTable(report))
	for _, section := range report.Sections {
		for _, table := range section.Tables {
			if section.Cluster == "" {
				addTable("", table)
			} else {
				addTable(section.Cluster+"-", table)
			}
		}
	}
	for name, write := range files {
		if err := w.folder.Write(name, write); err != nil {
			return err
		}
	}
	return w.folder.Commit()
}

// Close discards the run unless it was committed.
func (w *Writer) Close() { w.folder.Close() }
