// Package baseline keeps the verdicts and figures of a run, to hold later runs to.
// Only what a baseline holds is compared, so users may trim it.
package baseline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/reports/output"
	"github.com/fleetsim/fleetsim/sim/record"
)

type baseline struct {
	Version      int            `json:"version"`
	Model        int            `json:"model"`
	Scenario     string         `json:"scenario"`
	Passed       *bool          `json:"passed"`
	Expectations []verdict      `json:"expectations"`
	Summary      record.Summary `json:"summary"`
}

type verdict struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
}

// Folder holds a baseline for each run, named by the run's label.
type Folder string

func (f Folder) file(label string) string { return filepath.Join(string(f), label+".json") }

// Update stores the report as the baseline for label.
func (f Folder) Update(label string, report *record.Report) error {
	stored := baseline{
		Version: record.Version, Model: report.Model, Scenario: report.Scenario,
		Passed: &report.Passed, Expectations: []verdict{}, Summary: report.Summary,
	}
	for _, e := range report.Expectations {
		stored.Expectations = append(stored.Expectations, verdict{e.Name, e.Passed})
	}
	var content bytes.Buffer
	if err := reports.WriteJSON(&content, stored); err != nil {
		return err
	}
	return output.File{Path: f.file(label), IsOurs: func(earlier []byte) bool {
		_, err := parse(f.file(label), earlier)
		return err == nil
	}}.Write(content.Bytes())
}

func parse(file string, content []byte) (*baseline, error) {
	content, err := io.ReadAll(reports.UTF8(bytes.NewReader(content)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if err := reports.CheckVersion(file, content); err != nil {
		return nil, err
	}
	stored := &baseline{}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(stored); err != nil {
		return nil, fmt.Errorf("%s is not a baseline: %w", file, err)
	}
	if stored.Passed == nil && len(stored.Expectations)+len(stored.Summary.Members) == 0 {
		return nil, fmt.Errorf("%s holds no verdict and no figure to compare", file)
	}
	return stored, nil
}

// Judge adds the comparison with label's baseline to the report, as one more
// expectation. tolerance is a fraction of each stored figure.
func (f Folder) Judge(label string, report *record.Report, tolerance float64) error {
	content, err := os.ReadFile(f.file(label))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no baseline %s; add --update to write it", f.file(label))
	} else if err != nil {
		return err
	}
	stored, err := parse(f.file(label), content)
	if err != nil {
		return err
	}
	if stored.Model != 0 && stored.Model != report.Model {
		report.Warnings = append(report.Warnings, fmt.Sprintf("the baseline is from model %d and this is model %d, so results may differ; check them and --update", stored.Model, report.Model))
	}
	const name = "the run matches its baseline"
	comparison := record.Expectation{Name: name, Kind: "baseline", Expression: name, Source: label + ".json"}
	for _, change := range append(stored.changedVerdicts(report), reports.Changes(stored.Summary, report.Summary, tolerance)...) {
		comparison.Failures = append(comparison.Failures, record.Failure{
			AtSeconds: report.Seconds, Key: change.Figure,
			Message: fmt.Sprintf("was %s, now %s", reports.Shown(change.Before), reports.Shown(change.After)),
		})
	}
	if comparison.Passed = len(comparison.Failures) == 0; !comparison.Passed {
		comparison.Message = fmt.Sprintf("%s; %v; if that is meant, add --update", record.Counted(len(comparison.Failures), "difference"), comparison.Failures[0])
	}
	report.Expectations, report.Passed = append(report.Expectations, comparison), report.Passed && comparison.Passed
	return nil
}

func (b *baseline) changedVerdicts(report *record.Report) (changes []reports.Change) {
	if b.Passed != nil && *b.Passed != report.Passed {
		changes = append(changes, reports.Change{Figure: "passed", Before: record.Bool(*b.Passed), After: record.Bool(report.Passed)})
	}
	unmatched := slices.Clone(report.Expectations)
	for _, stored := range b.Expectations {
		change := reports.Change{Figure: fmt.Sprintf("expectation %q", stored.Name), Before: record.Text(reports.Verdict(stored.Passed))}
		if at := slices.IndexFunc(unmatched, func(e record.Expectation) bool { return e.Name == stored.Name }); at >= 0 {
			change.After = record.Text(reports.Verdict(unmatched[at].Passed))
			unmatched = slices.Delete(unmatched, at, at+1)
		}
		if change.Before != change.After {
			changes = append(changes, change)
		}
	}
	return changes
}
