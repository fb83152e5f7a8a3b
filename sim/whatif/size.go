package whatif

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/batch"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Size finds the combination with the least mean of a figure, among those that pass
// in every run. Of equals, the first listed wins.
//
// It assumes nothing about one combination from another. It skips only the runs of
// one that has failed, or whose sum is already too high, since no figure is
// negative. Which runs those are does not depend on the number of workers.
func (p *Plan) Size(ctx context.Context, minimize string, results Results) (*record.Sizing, error) {
	if !p.expects {
		return nil, errors.New("the scenario has no expectations, so every combination would pass; add an expect section")
	}
	s := &sizing{Plan: p, minimize: minimize, results: results, trials: make([]trial, len(p.combinations))}
	for i, c := range p.combinations {
		s.trials[i] = trial{combination: c, number: i}
	}
	if err := batch.Parallel(ctx, p.Workers, len(s.trials), func(ctx context.Context, i int) error {
		return s.advance(ctx, &s.trials[i], 1)
	}); err != nil {
		return nil, err
	}
	if err := s.finishHopefuls(ctx); err != nil {
		return nil, err
	}
	return s.answer(ctx)
}

type sizing struct {
	*Plan
	minimize string
	results  Results
	trials   []trial
	done     atomic.Int64
}

// trial is what is known of a combination.
type trial struct {
	combination
	number int
	made   int
	sum    float64
	// failure is the index of its first failed run, if failed.
	failure int
	failed  bool
}

// leastMean is the mean once every run is made, and a floor under it before.
func (t *trial) leastMean() float64 {
	mean, _ := record.Float(t.sum / float64(t.runs)).Number()
	return mean
}

// finishHopefuls first completes one trial, the cheapest so far that holds, to
// have a bound for all the rest.
func (s *sizing) finishHopefuls(ctx context.Context) error {
	var hopefuls []*trial
	for i := range s.trials {
		hopefuls = append(hopefuls, &s.trials[i])
	}
	slices.SortStableFunc(hopefuls, func(a, b *trial) int { return cmp.Compare(a.sum, b.sum) })
	bound := math.Inf(1)
	for ; len(hopefuls) > 0 && math.IsInf(bound, 1); hopefuls = hopefuls[1:] {
		t := hopefuls[0]
		for !t.failed && t.made < t.runs {
			if err := s.advance(ctx, t, min(t.made+1, t.runs-t.made)); err != nil {
				return err
			}
		}
		if !t.failed {
			bound = t.leastMean()
		}
	}
	return batch.Parallel(ctx, s.Workers, len(hopefuls), func(ctx context.Context, i int) (err error) {
		for t := hopefuls[i]; err == nil && !t.failed && t.made < t.runs && t.leastMean() <= bound; {
			err = s.advance(ctx, t, 1)
		}
		return err
	})
}

// advance makes a trial's next n runs.
func (s *sizing) advance(ctx context.Context, t *trial, n int) error {
	passed, figures := make([]bool, n), make([]float64, n)
	err := batch.Parallel(ctx, s.Workers, n, func(ctx context.Context, i int) error {
		run, err := s.result(ctx, t.first+t.made+i)
		if passed[i] = run.Passed; err == nil && run.Passed {
			figures[i], err = s.figure(run)
		}
		return err
	})
	for i := range n {
		if t.sum += figures[i]; !passed[i] && !t.failed {
			t.failed, t.failure = true, t.first+t.made+i
		}
	}
	t.made += n
	return err
}

func (s *sizing) result(ctx context.Context, index int) (record.SweepRun, error) {
	defer func() { s.OnProgress(int(s.done.Add(1)), s.Runs()) }()
	if s.results.Has(index) {
		return s.results.Get(index)
	}
	run, err := s.run(ctx, index, true)
	if err != nil {
		return run, err
	}
	return run, s.results.Add(run)
}

func (s *sizing) figure(run record.SweepRun) (float64, error) {
	figures := maps.Collect(run.Summary.All())
	maps.Copy(figures, run.Values)
	value, known := figures[s.minimize]
	if !known {
		return 0, fmt.Errorf("--minimize: %w", source.Unknown("figure", s.minimize, slices.Collect(maps.Keys(figures))))
	}
	number, ok := value.Number()
	if !ok || number < 0 {
		return 0, fmt.Errorf("%s has no usable value in the run with %s; a cost needs a price for every node, or else --minimize another figure",
			s.minimize, describe(run.Values, run.Seed))
	}
	return number, nil
}

func (s *sizing) answer(ctx context.Context) (*record.Sizing, error) {
	answer := &record.Sizing{Minimize: s.minimize, Neighbours: []record.Candidate{}, Skipped: s.Runs() - int(s.done.Load())}
	var best *trial
	for i := range s.trials {
		if t := &s.trials[i]; !t.failed && t.made == t.runs && (best == nil || t.leastMean() < best.leastMean()) {
			best = t
		}
	}
	others, dearest := slices.Compact([]int{0, len(s.trials) - 1}), math.Inf(1)
	if best != nil {
		answer.Best = &record.Candidate{Values: best.Values, Figure: record.Float(best.leastMean())}
		others, dearest = s.neighbours(best.number), best.leastMean()
	}
	for _, number := range others {
		if !s.trials[number].failed {
			continue
		}
		// Its figure is known only from a run that goes on past the failure.
		run, err := s.run(ctx, s.trials[number].failure, false)
		if err != nil {
			return nil, err
		}
		matrix := s.Describe().MatrixEntry(run.Values)
		candidate := record.Candidate{Values: s.trials[number].Values, Failure: fmt.Sprintf("with %s: %s", describe(matrix, run.Seed), run.Failed[0])}
		figure, err := s.figure(run)
		if err == nil {
			candidate.Figure = record.Float(figure)
		}
		if figure <= dearest {
			answer.Neighbours = append(answer.Neighbours, candidate)
		}
	}
	return answer, nil
}

// neighbours are one step away on one axis. The last axis changes fastest.
func (s *sizing) neighbours(number int) (near []int) {
	stride := 1
	for _, axis := range slices.Backward(s.axes) {
		place := number / stride % len(axis.Values)
		if place > 0 {
			near = append(near, number-stride)
		}
		if place+1 < len(axis.Values) {
			near = append(near, number+stride)
		}
		stride *= len(axis.Values)
	}
	slices.Sort(near)
	return near
}
