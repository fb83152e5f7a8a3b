package reports

import (
	"fmt"
	"slices"

	"github.com/fleetsim/fleetsim/sim/record"
)

// Title names a run: its scenario, and what a matrix chose for it.
func Title(report *record.Report) string {
	if len(report.Values) == 0 {
		return Printable(report.Scenario)
	}
	return Printable(report.Scenario + " [" + record.Settings(report.Values) + "]")
}

// Verdict is PASS or FAIL.
func Verdict(passed bool) string {
	if passed {
		return "PASS"
	}
	return "FAIL"
}

// Tally says how the expectations fared.
func Tally(report *record.Report) string {
	total, failed := len(report.Expectations), len(Failed(report))
	switch {
	case total == 0:
		return "no expectations"
	case failed == 0:
		return record.Counted(total, "expectation") + " met"
	}
	return fmt.Sprintf("%d of %s failed", failed, record.Counted(total, "expectation"))
}

// Failed lists the expectations that failed.
func Failed(report *record.Report) []record.Expectation {
	return slices.DeleteFunc(slices.Clone(report.Expectations), func(e record.Expectation) bool { return e.Passed })
}

// Reasons lists why an expectation failed, a line a key, and at most most lines.
func Reasons(e record.Expectation, most int) []string {
	if len(e.Failures) <= 1 {
		return []string{Printable(e.Message)}
	}
	var lines []string
	for i, failure := range e.Failures {
		if left := len(e.Failures) - i; i == most-1 && left > 1 {
			return append(lines, fmt.Sprintf("and %d more keys", left))
		}
		lines = append(lines, Printable(failure.String()))
	}
	return lines
}

// Closing sums up the state at the end of a run in one line.
func Closing(report *record.Report) string {
	count := func(path ...string) int {
		number, _ := report.Summary.Get(path...).Number()
		return int(number)
	}
	line := fmt.Sprintf("%s ready; %s running, %d pending", record.Counted(count("nodes", "ready"), "node"),
		record.Counted(count("pods", "running"), "pod"), count("pods", "pending"))
	for _, stage := range []string{"starting", "terminating"} {
		if n := count("pods", stage); n > 0 {
			line += fmt.Sprintf(", %d %s", n, stage)
		}
	}
	line += "; " + record.Counted(count("evictions", "total"), "eviction")
	if usd, priced := report.Summary.Get("cost", "usd").Number(); priced && usd > 0 {
		line += fmt.Sprintf("; $%.2f spent", usd)
	}
	return line
}

// SectionTitle names a section, with its cluster if there are several.
func SectionTitle(section record.Section) string {
	if section.Cluster == "" {
		return Printable(section.Title)
	}
	return Printable(section.Title + " in " + section.Cluster)
}

// NoteLine writes an ignored or assumed item.
func NoteLine(note record.Note) string {
	if len(note.Examples) == 0 {
		return Printable(fmt.Sprintf("%s (%d)", note.What, note.Count))
	}
	return Printable(fmt.Sprintf("%s (%d, such as %s)", note.What, note.Count, note.Examples[0]))
}
