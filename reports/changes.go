package reports

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/fleetsim/fleetsim/sim/record"
)

// Change is a figure that differs between two runs.
type Change struct {
	Figure string       `json:"figure"`
	Before record.Value `json:"before"`
	After  record.Value `json:"after"`
}

// Changes lists the figures of before that after has otherwise, by more than
// tolerance, a fraction of the earlier value.
func Changes(before, after record.Summary, tolerance float64) []Change {
	changes := []Change{}
	later := maps.Collect(after.All())
	for figure, was := range before.All() {
		if now := later[figure]; figure != "" && !near(was, now, tolerance) {
			changes = append(changes, Change{figure, was, now})
		}
	}
	return changes
}

// AllChanges is Changes in both directions, with no tolerance.
func AllChanges(before, after record.Summary) []Change {
	changes := Changes(before, after, 0)
	for _, reversed := range Changes(after, before, 0) {
		if reversed.After.IsMissing() {
			changes = append(changes, Change{Figure: reversed.Figure, After: reversed.Before})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Figure, b.Figure) })
	return changes
}

func near(was, now record.Value, tolerance float64) bool {
	const slack = 1e-9 // so that a change of exactly the tolerance passes, whatever floats make of it
	a, wasNumber := was.Number()
	b, isNumber := now.Number()
	return was == now || wasNumber && isNumber && math.Abs(b-a) <= tolerance*math.Abs(a)*(1+slack)
}

// Shown writes a figure exactly, and a missing one as "none".
func Shown(value record.Value) string { return cmp.Or(Printable(value.String()), "none") }
