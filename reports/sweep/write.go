package sweep

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/reports/output"
	"github.com/fleetsim/fleetsim/reports/page"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Text writes the findings and the tables.
func (r *Result) Text(w io.Writer) error {
	var text bytes.Buffer
	for _, finding := range r.findings() {
		fmt.Fprintln(&text, reports.Printable(finding))
	}
	for _, table := range r.tables() {
		fmt.Fprintf(&text, "\n%s\n", table.Title)
		if err := reports.TextTable(&text, table); err != nil {
			return err
		}
	}
	_, err := text.WriteTo(w)
	return err
}

// JSON writes a run a line. A shard's output starts with the description that
// Merge needs; a whole sweep's has its groups.
func (r *Result) JSON(w io.Writer) error {
	head := struct {
		Version int           `json:"version"`
		Model   int           `json:"model"`
		Sweep   *record.Sweep `json:"sweep,omitempty"`
		*record.Sizing
		Groups []*Group `json:"groups,omitempty"`
	}{Version: record.Version, Model: r.journal.Sweep.Model, Sizing: r.Sizing, Groups: r.Groups}
	if r.IsShard {
		head.Sweep, head.Groups = &r.journal.Sweep, nil
	}
	var opening bytes.Buffer
	if err := reports.WriteJSON(&opening, head); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s,\n  \"runs\": [\n", bytes.TrimSuffix(opening.Bytes(), []byte("\n}\n")))
	rows, before := json.NewEncoder(reports.EscapingControls(out)), "    "
	for run := range r.journal.runs() {
		fmt.Fprint(out, before)
		if err := rows.Encode(run); err != nil {
			return err
		}
		before = "   ,"
	}
	fmt.Fprint(out, "  ]\n}\n")
	return errors.Join(r.journal.err, out.Flush())
}

// CSV writes a row for each run, with every figure.
func (r *Result) CSV(w io.Writer) error {
	paths := r.paths()
	err := reports.CSVRows(w, slices.Concat(paths, []string{"seed", "passed", "digest"}, r.columns), func(yield func([]record.Value) bool) {
		for run := range r.journal.runs() {
			verdict := []record.Value{record.Int(run.Seed), record.Bool(run.Passed), record.Text(run.Digest)}
			if !yield(slices.Concat(pick(run.Values, paths), verdict, pick(maps.Collect(run.Summary.All()), r.columns))) {
				return
			}
		}
	})
	return errors.Join(err, r.journal.err)
}

func (r *Result) page(w io.Writer) error {
	comparison := page.Comparison{Title: r.journal.Sweep.Scenario, Findings: r.findings(), Tables: r.tables()}
	for _, figure := range r.Figures[min(1, len(r.Figures)):] {
		plot := page.Scatter{X: r.Figures[0], Y: figure}
		for _, g := range r.Groups {
			x, hasX := g.Means[plot.X].Mean.Number()
			y, hasY := g.Means[plot.Y].Mean.Number()
			if margin, _ := g.Means[plot.Y].Margin.Number(); hasX && hasY {
				plot.Points = append(plot.Points, page.Point{X: x, Y: y, Margin: margin, Passed: g.Passed == g.Runs, Values: pick(g.Values, r.paths())})
			}
		}
		comparison.Plots = append(comparison.Plots, plot)
	}
	return page.Sweep(w, comparison)
}

// The files of a sweep's folder, beside its journal.
const (
	reportName = "report.json"
	pageName   = "report.html"
	tableName  = "runs.csv"
)

// CheckFolder fails if Save would find another's file in its way.
func CheckFolder(dir string) error {
	folder, err := output.Stage(dir, reportName, pageName, tableName)
	if err == nil {
		folder.Close()
	}
	return err
}

// Save writes the JSON, the CSV and the page into dir, all or none.
func (r *Result) Save(dir string) error {
	folder, err := output.Stage(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := errors.Join(folder.Write(reportName, r.JSON), folder.Write(tableName, r.CSV), folder.Write(pageName, r.page)); err != nil {
		return err
	}
	return folder.Commit()
}
