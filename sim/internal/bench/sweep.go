package main

import (
	"context"
	"fmt"
	"time"

	"github.com/fleetsim/fleetsim/sim/batch"
)

func init() { benchmarks["sweep"] = benchSweep }

// benchSweep needs two cores that nothing else is using.
func benchSweep(b *bench) error {
	path, err := b.write("sweep.yaml", churningFleet(100, "1d"))
	if err != nil {
		return err
	}
	arguments := func(seeds, workers int) []string {
		return []string{"sweep", path, "--vary", "nodePools.main.count=100..103", "--seeds", fmt.Sprint(seeds), "--workers", fmt.Sprint(workers), "-o", "json"}
	}
	sweep := func(seeds, workers int) (cost, error) { return b.simulate(arguments(seeds, workers)...) }
	two, err := sweep(10, 2)
	if err != nil {
		return err
	}
	many, err := sweep(50, 2)
	if err != nil {
		return err
	}
	b.environment = []string{"GOMAXPROCS=1"}
	one, err := sweep(10, 1)
	if err != nil {
		return err
	}
	b.atLeast("wall time of 40 runs, one core over two", one.wall, two.wall, 1.7)
	start := time.Now()
	if err := batch.Parallel(context.Background(), 2, 2, func(context.Context, int) error {
		return b.command(arguments(5, 1)...).Run()
	}); err != nil {
		return err
	}
	b.note("  this machine's ceiling: one core over two separate processes", describeRatio(one.wall, time.Since(start)))
	b.within(fmt.Sprintf("memory of 200 runs (of 40: %.0f MB)", two.megabytes()), many.megabytes(), float64(int(two.megabytes()*1.25)))
	return nil
}
