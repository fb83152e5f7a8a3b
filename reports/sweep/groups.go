package sweep

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/fleetsim/fleetsim/sim/record"
)

// usualFigures are compared when the user names none, if they are ever above zero.
var usualFigures = []string{
	"cost.usd", "pods.pending", "pods.waitSeconds.p99", "evictions.total", "tenants.resumeSeconds.p99",
	"tenants.unservedCoreSeconds", "usage.unservedCoreSeconds", "multicluster.maxStalenessSeconds",
}

// Group is the runs that differ only in their seed.
type Group struct {
	Values map[string]record.Value `json:"values"`
	Runs   int                     `json:"runs"`
	Passed int                     `json:"passed"`
	// Failure is the reason of the first run that failed.
	Failure string              `json:"failure,omitempty"`
	Means   map[string]Estimate `json:"means"`
	// Differences are from the first group with the same matrix entry, seed by seed.
	Differences map[string]Estimate `json:"differences,omitempty"`

	samples map[string]map[int64]float64 // by figure and seed
}

// Estimate is a mean and half the width of its 95% confidence interval, by Student's
// t. The mean is missing if any run lacks the figure; the margin, if there is one run.
type Estimate struct {
	Mean   record.Value `json:"mean"`
	Margin record.Value `json:"margin"`
}

func estimate(samples []float64) Estimate {
	mean, deviation := stat.MeanStdDev(samples, nil)
	e := Estimate{Mean: record.Float(mean)}
	if n := float64(len(samples)); n > 1 {
		e.Margin = record.Float(distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * stat.StdErr(deviation, n))
	}
	return e
}

// Result is a journal summed up.
type Result struct {
	Groups []*Group
	// Figures are the ones compared.
	Figures  []string
	Warnings []string
	// Sizing is set for the result of size.
	Sizing *record.Sizing
	// IsShard makes the JSON fit for Merge.
	IsShard bool

	journal *Journal
	// columns are all figures of any run.
	columns []string
}

// Summarize compares the figures, or the usual ones if none is named.
func Summarize(journal *Journal, figures []string) (*Result, error) {
	const mostWarnings = 20
	r := &Result{journal: journal, Figures: figures}
	if len(figures) == 0 {
		r.Figures = slices.Clone(usualFigures)
	}
	telling, last := map[string]bool{}, -1
	for run := range journal.runs() {
		if number := run.Index / journal.Sweep.Seeds; number != last {
			last, r.Groups = number, append(r.Groups, &Group{Values: run.Values, samples: map[string]map[int64]float64{}})
		}
		values := maps.Collect(run.Summary.All())
		for figure, value := range values {
			telling[figure] = telling[figure] || asNumber(value) > 0
		}
		r.Groups[len(r.Groups)-1].add(run, values, r.Figures)
		for _, warning := range run.Warnings {
			if len(r.Warnings) < mostWarnings && !slices.Contains(r.Warnings, warning) {
				r.Warnings = append(r.Warnings, warning)
			}
		}
	}
	r.columns = slices.Sorted(maps.Keys(telling))
	for _, figure := range figures {
		if _, known := telling[figure]; !known && len(r.Groups) > 0 {
			return nil, fmt.Errorf("no run has a figure %s; the header of -o csv lists them", figure)
		}
	}
	if len(figures) == 0 {
		r.Figures = slices.DeleteFunc(r.Figures, func(figure string) bool { return !telling[figure] })
	}
	r.compare()
	return r, journal.err
}

// asNumber takes true as 1, so that its mean is a share, and a missing value as NaN.
func asNumber(value record.Value) float64 {
	if truth, ok := value.Bool(); ok {
		return map[bool]float64{true: 1}[truth]
	}
	if number, ok := value.Number(); ok {
		return number
	}
	return math.NaN()
}

func (g *Group) add(run record.SweepRun, values map[string]record.Value, figures []string) {
	if g.Runs++; run.Passed {
		g.Passed++
	} else if g.Failure == "" && len(run.Failed) > 0 {
		g.Failure = run.Failed[0]
	}
	for _, figure := range figures {
		if g.samples[figure] == nil {
			g.samples[figure] = map[int64]float64{}
		}
		if g.samples[figure][run.Seed] = asNumber(values[figure]); run.Stopped {
			g.samples[figure][run.Seed] = math.NaN()
		}
	}
}

func (r *Result) compare() {
	firsts := map[string]*Group{}
	for _, g := range r.Groups {
		matrix := r.journal.Sweep.MatrixEntry(g.Values)
		first := firsts[record.Settings(matrix)]
		if g.Means = map[string]Estimate{}; first == nil {
			firsts[record.Settings(matrix)] = g
		} else {
			g.Differences = map[string]Estimate{}
		}
		for _, figure := range r.Figures {
			if g.Means[figure] = estimate(g.less(nil, figure)); first != nil {
				g.Differences[figure] = estimate(g.less(first, figure))
			}
		}
	}
}

// less lists the group's samples by seed, each less the other's for that seed.
func (g *Group) less(other *Group, figure string) (samples []float64) {
	for _, seed := range slices.Sorted(maps.Keys(g.samples[figure])) {
		if other == nil {
			samples = append(samples, g.samples[figure][seed])
		} else if base, paired := other.samples[figure][seed]; paired {
			samples = append(samples, g.samples[figure][seed]-base)
		}
	}
	return samples
}
