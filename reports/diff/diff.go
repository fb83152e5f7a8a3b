// Package diff compares two run folders.
package diff

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/reports/rundir"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Difference is how two runs differ.
type Difference struct {
	Same     bool             `json:"same"`
	Verdicts []reports.Change `json:"verdicts"`
	Figures  []reports.Change `json:"figures"`
	// First is the first decision at which the runs part, if they do.
	First    *Parting `json:"first"`
	Warnings []string `json:"warnings,omitempty"`
}

// Parting holds each run's entry after those that they share; nil if it had ended.
type Parting struct {
	Shared int           `json:"shared"`
	Before *record.Entry `json:"before"`
	After  *record.Entry `json:"after"`
}

// Compare reads two run folders, in constant memory.
func Compare(beforePath, afterPath string) (*Difference, error) {
	before, beforeErr := rundir.Open(beforePath)
	after, afterErr := rundir.Open(afterPath)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	d := &Difference{
		Verdicts: reports.AllChanges(verdicts(before.Report), verdicts(after.Report)),
		Figures:  reports.AllChanges(before.Report.Summary, after.Report.Summary),
	}
	if a, b := before.Report.Model, after.Report.Model; a != b {
		d.Warnings = append(d.Warnings, fmt.Sprintf("the runs are from models %d and %d, so the release alone may explain a difference", a, b))
	}
	var err error
	d.First, err = firstParting(before, after)
	d.Same = d.First == nil && len(d.Verdicts)+len(d.Figures) == 0
	return d, err
}

func verdicts(report *record.Report) record.Summary {
	byName := map[string]record.Summary{}
	for _, e := range report.Expectations {
		if _, seen := byName[e.Name]; !seen || !e.Passed {
			byName[e.Name] = record.Summary{Value: record.Text(reports.Verdict(e.Passed))}
		}
	}
	return record.Summary{Members: byName}
}

func firstParting(before, after *rundir.Run) (*Parting, error) {
	a, err := before.Events()
	if err != nil {
		return nil, err
	}
	b, err := after.Events()
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	parting := part(a, b)
	return parting, errors.Join(a.Close(), b.Close())
}

func part(a, b *rundir.Events) *Parting {
	nextA, stopA := iter.Pull(a.Forwards())
	defer stopA()
	nextB, stopB := iter.Pull(b.Forwards())
	defer stopB()
	for shared := 0; ; shared++ {
		lineA, moreA := nextA()
		lineB, moreB := nextB()
		if !moreA && !moreB {
			return nil
		}
		if bytes.Equal(lineA, lineB) {
			continue
		}
		if p := (&Parting{shared, decode(a, lineA), decode(b, lineB)}); !reflect.DeepEqual(p.Before, p.After) {
			return p
		}
	}
}

func decode(events *rundir.Events, line []byte) *record.Entry {
	if line == nil {
		return nil
	}
	return new(events.Decode(line))
}

// Text writes the difference for a terminal.
func (d *Difference) Text(w io.Writer) error {
	const mostRows = 60
	var text bytes.Buffer
	switch {
	case d.Same:
		text.WriteString("The runs are the same: every decision, verdict and figure.\n")
	case d.First == nil:
		text.WriteString("The runs made the same decisions.\n")
	default:
		fmt.Fprintf(&text, "The runs part after %s in common:\n  before: %s\n  after:  %s\n",
			record.Counted(d.First.Shared, "decision"), describe(d.First.Before), describe(d.First.After))
	}
	for i, changes := range [][]reports.Change{d.Verdicts, d.Figures} {
		if len(changes) == 0 {
			continue
		}
		table := record.Table{Columns: []string{[]string{"expectation", "figure"}[i], "before", "after"}}
		for _, change := range changes {
			table.Add(record.Text(change.Figure), record.Text(reports.Shown(change.Before)), record.Text(reports.Shown(change.After)))
		}
		text.WriteString("\n")
		if err := reports.TextTable(&text, table.Head(mostRows)); err != nil {
			return err
		}
	}
	_, err := text.WriteTo(w)
	return err
}

func describe(e *record.Entry) string {
	if e == nil {
		return "nothing more happens"
	}
	line := "at " + record.FormatSeconds(e.At.Seconds()) + ", " + reports.Happening(*e)
	if details := reports.Details(*e); details != "" {
		line += ": " + details
	}
	return line
}
