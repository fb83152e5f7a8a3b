package traces

import (
	"cmp"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/scenarios/traces/table"
)

// staleAfter is how long Prometheus goes on showing a series without a sample.
const staleAfter = 5 * time.Minute

// change is one series taking a value, or ending.
type change struct {
	at     table.Instant
	series int
	value  float64
	ends   bool
}

// combine makes one series of several, by sum, mean or max. A series counts from
// its first sample until a step after its last, so that a pod which is gone adds
// nothing; but a short gap at either end of the recording is only a gap.
func (r *recording) combine(all []*series, how string) []sample {
	if len(all) == 1 {
		return all[0].samples
	}
	values := make([]float64, len(all))
	counts := make([]bool, len(all))
	var combined []sample
	changes := r.changes(all)
	for i, c := range changes {
		values[c.series], counts[c.series] = c.value, !c.ends
		if i+1 < len(changes) && changes[i+1].at == c.at {
			continue
		}
		if value, ok := aggregate(values, counts, how); ok {
			combined = append(combined, sample{c.at, value})
		}
	}
	return combined
}

func (r *recording) changes(all []*series) []change {
	edge := max(staleAfter, 2*r.step)
	var changes []change
	for i, s := range all {
		if s.first() > r.first && s.first().Sub(r.first) <= edge && !succeeds(s, all) {
			changes = append(changes, change{at: r.first, series: i, value: s.samples[0].value})
		}
		for _, next := range s.samples {
			changes = append(changes, change{at: next.at, series: i, value: next.value})
		}
		if r.last.Sub(s.last()) > edge || s.last() < r.last && precedes(s, all) {
			changes = append(changes, change{at: s.last() + table.Instant(cmp.Or(usualStep(s.samples), r.step, 1)), series: i, ends: true})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Or(cmp.Compare(a.at, b.at), a.series-b.series) })
	return changes
}

// succeeds tells whether s began only after another had ended, as a replacement does.
func succeeds(s *series, all []*series) bool {
	return slices.ContainsFunc(all, func(other *series) bool { return other.last() < s.first() })
}

func precedes(s *series, all []*series) bool {
	return slices.ContainsFunc(all, func(other *series) bool { return s.last() < other.first() })
}

func aggregate(values []float64, counts []bool, how string) (float64, bool) {
	var sum, most, n float64
	for i, value := range values {
		if counts[i] {
			sum, most, n = sum+value, max(most, value), n+1
		}
	}
	switch how {
	case "mean":
		return sum / n, n > 0
	case "max":
		return most, n > 0
	}
	return sum, n > 0
}
