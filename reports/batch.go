package reports

import (
	"bytes"
	"fmt"
	"io"

	"github.com/fleetsim/fleetsim/sim/record"
)

// Outcome is one run of a batch: its report, or why it has none.
type Outcome struct {
	Label  string
	Report *record.Report
	Err    error
}

// Kept returns what a batch must keep of a report to show it in any short format.
func Kept(report *record.Report) *record.Report {
	kept := trimmed(report, mostJSONRows)
	kept.Charts, kept.HeatMaps = nil, nil
	return kept
}

// batchVerdict sums up a batch in one line.
func batchVerdict(outcomes []Outcome) (passed bool, tally string) {
	failed, broken := 0, 0
	for _, o := range outcomes {
		if o.Err != nil {
			broken++
		} else if !o.Report.Passed {
			failed++
		}
	}
	runs := record.Counted(len(outcomes), "run")
	if failed+broken == 0 {
		return true, runs + " passed"
	}
	tally = fmt.Sprintf("%d of %s failed", failed, runs)
	if broken > 0 {
		tally += fmt.Sprintf(", and %d could not be run", broken)
	}
	return false, tally
}

// BatchText writes a line for each run, and what failed in it. With full, whole
// reports follow.
func BatchText(w io.Writer, outcomes []Outcome, full bool) error {
	const mostKeys = 4
	passed, tally := batchVerdict(outcomes)
	var text bytes.Buffer
	fmt.Fprintf(&text, "%s  %s\n\n", Verdict(passed), tally)
	for _, o := range outcomes {
		if o.Err != nil {
			fmt.Fprintf(&text, "ERROR %s: %s\n", Printable(o.Label), Printable(o.Err.Error()))
			continue
		}
		fmt.Fprintf(&text, "%s  %s: %s. %s.\n", Verdict(o.Report.Passed), Title(o.Report), Tally(o.Report), Closing(o.Report))
		for _, e := range Failed(o.Report) {
			fmt.Fprintf(&text, "      %s (%s)\n", Printable(e.Name), Printable(e.Source))
			for _, reason := range Reasons(e, mostKeys) {
				fmt.Fprintf(&text, "        %s\n", reason)
			}
		}
	}
	for _, o := range outcomes {
		if full && o.Err == nil {
			text.WriteString("\n")
			if err := Text(&text, o.Report, true); err != nil {
				return err
			}
		}
	}
	_, err := text.WriteTo(w)
	return err
}

// BatchJSON writes {"runs": […]}, and under "errors" the scenarios that could not be run.
func BatchJSON(w io.Writer, outcomes []Outcome) error {
	type broken struct {
		Scenario string `json:"scenario"`
		Error    string `json:"error"`
	}
	batch := struct {
		Runs   []*record.Report `json:"runs"`
		Errors []broken         `json:"errors,omitempty"`
	}{Runs: []*record.Report{}}
	for _, o := range outcomes {
		if o.Err != nil {
			batch.Errors = append(batch.Errors, broken{o.Label, o.Err.Error()})
		} else {
			batch.Runs = append(batch.Runs, trimmed(o.Report, mostJSONRows))
		}
	}
	return WriteJSON(w, batch)
}
