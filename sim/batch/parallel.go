package batch

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

var working atomic.Int64

// Working counts the calls of work that are going on in this process, for a
// program that sizes its heap by them.
func Working() int { return int(working.Load()) }

// Parallel calls work for 0..n-1, starting them in order, on that many workers or,
// for 0, one a core. The first error cancels the rest, and is returned.
func Parallel(ctx context.Context, workers, n int, work func(ctx context.Context, i int) error) error {
	if workers <= 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i := 0; i < n && groupCtx.Err() == nil; i++ {
		group.Go(func() error {
			working.Add(1)
			defer working.Add(-1)
			return work(groupCtx, i)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
