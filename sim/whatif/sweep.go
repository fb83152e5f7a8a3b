package whatif

import (
	"context"
	"sync/atomic"

	"github.com/fleetsim/fleetsim/sim/batch"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Results keeps finished runs, some perhaps from an earlier attempt. It is used
// from several goroutines.
type Results interface {
	Has(index int) bool
	Get(index int) (record.SweepRun, error)
	Add(run record.SweepRun) error
}

// Sweep makes every run of the shard that results lacks.
func (p *Plan) Sweep(ctx context.Context, shard record.Sweep, results Results) error {
	var wanted []int
	for index := range p.Runs() {
		if shard.Holds(index) && !results.Has(index) {
			wanted = append(wanted, index)
		}
	}
	var done atomic.Int64
	return batch.Parallel(ctx, p.Workers, len(wanted), func(ctx context.Context, i int) error {
		run, err := p.run(ctx, wanted[i], false)
		if err != nil {
			return err
		}
		p.OnProgress(int(done.Add(1)), len(wanted))
		return results.Add(run)
	})
}
