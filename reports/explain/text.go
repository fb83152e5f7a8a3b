package explain

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/record"
)

// brief is Happening, with the one detail that it means little without.
func brief(e record.Entry) string {
	words := reports.Happening(e)
	switch e.Kind {
	case record.PodUnschedulable:
		reasons, _, _ := strings.Cut(e.Message, " preemption: ")
		return words + ": " + reports.Printable(strings.TrimSuffix(reasons, "."))
	case record.NodeTainted, record.NodeUntainted:
		return words + " " + reports.Printable(e.Message)
	}
	return words
}

// chain picks the turning points of the latest stretch of history.
func chain(steps []record.Entry) []string {
	const longest = 12
	routine := []record.Kind{record.PodCreated, record.PodReady, record.PodDeleted}
	eventful := slices.ContainsFunc(steps, func(e record.Entry) bool { return e.At > 0 })
	links := []string{}
	for i, e := range steps {
		remark := strings.HasPrefix(string(e.Kind), "scheduler.")
		setUp := eventful && e.At == 0 && e.Kind != record.PodUnschedulable && e.Kind != record.EventFired
		repeated := i+1 < len(steps) && steps[i+1].Kind == e.Kind
		if !remark && !setUp && !repeated && !slices.Contains(routine, e.Kind) {
			links = append(links, brief(e))
		}
	}
	return links[max(0, len(links)-longest):]
}

// Text writes the answer for a terminal.
func (a *Answer) Text(w io.Writer) error {
	var text bytes.Buffer
	fmt.Fprintf(&text, "%s at %s: %s.\n", reports.Printable(string(a.Subject)), record.FormatSeconds(a.AtSeconds), a.State)
	if len(a.Chain) > 0 {
		fmt.Fprintf(&text, "\n  %s\n", strings.Join(a.Chain, "\n  → "))
	}
	text.WriteString("\n")
	if a.Cut {
		text.WriteString("These are the latest steps; --at shows earlier ones.\n")
	}
	table := record.Table{Columns: []string{"atSeconds", "what", "details"}}
	for _, e := range a.Steps {
		table.Add(record.Float(e.At.Seconds()), record.Text(reports.Happening(e)), record.Text(reports.Details(e)))
	}
	if err := reports.TextTable(&text, table); err != nil {
		return err
	}
	_, err := text.WriteTo(w)
	return err
}
