package sweep

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/record"
)

// paths lists the varied paths as they were given, then those of the matrix.
func (r *Result) paths() []string {
	paths := slices.Clone(r.journal.Sweep.Varied)
	for _, g := range r.Groups[:min(1, len(r.Groups))] {
		for _, path := range slices.Sorted(maps.Keys(g.Values)) {
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func pick(values map[string]record.Value, keys []string) []record.Value {
	cells := make([]record.Value, len(keys))
	for i, key := range keys {
		cells[i] = values[key]
	}
	return cells
}

// cell keeps an exact mean a number, so that a page can sort by it.
func (e Estimate) cell() record.Value {
	if margin, _ := e.Margin.Number(); margin == 0 {
		return e.Mean
	}
	return record.Text(reports.Cell("", e.Mean) + " ±" + reports.Cell("", e.Margin))
}

func (r *Result) tables() []record.Table {
	paths := r.paths()
	means := record.Table{Title: "Results", Columns: slices.Concat(paths, []string{"passed"}, r.Figures, []string{"firstFailure"})}
	differences := record.Table{Title: "Differences from the first combination, paired by seed", Columns: slices.Concat(paths, r.Figures)}
	if r.Sizing != nil {
		means.Title = "The runs that were made; a combination is dropped once it fails or cannot win"
	} else if r.journal.Sweep.Seeds > 1 {
		means.Title = "Means, with 95% confidence intervals"
	}
	for _, g := range r.Groups {
		own, relative := append(pick(g.Values, paths), record.Text(fmt.Sprintf("%d/%d", g.Passed, g.Runs))), pick(g.Values, paths)
		for _, figure := range r.Figures {
			own, relative = append(own, g.Means[figure].cell()), append(relative, g.Differences[figure].cell())
		}
		means.Add(append(own, record.Text(g.Failure))...)
		if g.Differences != nil && r.journal.Sweep.Seeds > 1 && len(r.Figures) > 0 && r.Sizing == nil {
			differences.Add(relative...)
		}
	}
	return slices.DeleteFunc([]record.Table{means, differences}, func(t record.Table) bool { return len(t.Rows) == 0 })
}

// findings are the sentences that lead the result.
func (r *Result) findings() []string {
	sweep, passing := r.journal.Sweep, 0
	for _, g := range r.Groups {
		if g.Passed == g.Runs {
			passing++
		}
	}
	if r.Sizing != nil {
		return r.sizingFindings()
	}
	if sweep.Shards > 1 {
		return []string{fmt.Sprintf("Shard %d/%d has %d of the %d runs; simulate merge joins the shards.", sweep.Shard, sweep.Shards, r.journal.Len(), sweep.Runs)}
	}
	return []string{fmt.Sprintf("%d of %s passed on every seed (%s, %s each).", passing,
		record.Counted(len(r.Groups), "combination"), record.Counted(sweep.Runs, "run"), record.Counted(sweep.Seeds, "seed"))}
}

func (r *Result) sizingFindings() []string {
	s := r.Sizing
	findings, others := []string{"No combination meets every expectation in every run."}, "The combination"
	if s.Best != nil {
		findings[0] = fmt.Sprintf("Best: %s, with %s = %s.", record.Settings(s.Best.Values), s.Minimize, reports.Cell("", s.Best.Figure))
		others = "The cheaper"
	}
	for _, near := range s.Neighbours {
		findings = append(findings, fmt.Sprintf("%s %s (%s = %s) fails %s", others, record.Settings(near.Values), s.Minimize, reports.Cell("", near.Figure), near.Failure))
	}
	return append(findings, fmt.Sprintf("%s were enough, of %d.", record.Counted(r.journal.Sweep.Runs-s.Skipped, "run"), r.journal.Sweep.Runs))
}
