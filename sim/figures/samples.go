package figures

import (
	"errors"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/fleetsim/fleetsim/sim/record"
)

// Samples are the lengths of waits, finished or not.
type Samples struct {
	sorted, recent []time.Duration
	unfinished     func() []time.Duration
}

// Percentiles declares p50, p99 and max in s, in seconds, by nearest rank. The
// waits that are still going on come from unfinished, with their length so far.
func (s Scope) Percentiles(unfinished func() []time.Duration) *Samples {
	samples := &Samples{unfinished: unfinished}
	for name, quantile := range map[string]float64{"p50": 0.5, "p99": 0.99, "max": 1} {
		leaf := s.At(name)
		leaf.feed(quantileLeaf, source{samples: samples})
		for _, node := range leaf.nodes {
			node.quantile = quantile
		}
	}
	return samples
}

// Add notes a finished wait.
func (s *Samples) Add(wait time.Duration) { s.recent = append(s.recent, wait) }

// runs returns all the waits as sorted lists. Recent ones are folded in only when
// they are many, so that frequent reads do not each sort the whole history.
func (s *Samples) runs() [][]time.Duration {
	if len(s.recent)*len(s.recent) > 64*len(s.sorted) {
		s.sorted, s.recent = append(s.sorted, s.recent...), nil
		slices.Sort(s.sorted)
	}
	slices.Sort(s.recent)
	open := s.unfinished()
	slices.Sort(open)
	return [][]time.Duration{s.sorted, s.recent, open}
}

var errNoSamples = errors.New("it is a percentile of nothing")

func (n *Node) readQuantile() (record.Value, error) {
	var runs [][]time.Duration
	for _, s := range n.sources {
		runs = append(runs, s.samples.runs()...)
	}
	atMost := func(limit time.Duration) (count int) {
		for _, run := range runs {
			count += sort.Search(len(run), func(i int) bool { return run[i] > limit })
		}
		return count
	}
	total := atMost(math.MaxInt64)
	if total == 0 {
		return record.Value{}, errNoSamples
	}
	rank := (int(math.Round(n.quantile*100))*total + 99) / 100
	best := time.Duration(math.MaxInt64)
	for _, run := range runs {
		if i := sort.Search(len(run), func(i int) bool { return atMost(run[i]) >= rank }); i < len(run) {
			best = min(best, run[i])
		}
	}
	return record.Seconds(best), nil
}
