package kernel

import (
	"context"
	"time"

	"github.com/fleetsim/fleetsim/core/control"
)

var _ control.Clock = (*Kernel)(nil)

const maxLateWaits = 1000

// Sleep suspends the running coroutine for d.
func (k *Kernel) Sleep(ctx context.Context, d time.Duration) error {
	t := k.current
	if t == nil {
		panic("kernel: only a process can wait")
	}
	if err := ctx.Err(); err != nil {
		if t.lateWaits++; t.lateWaits > maxLateWaits {
			panic(unwind{})
		}
		return err
	}
	switch {
	case d <= 0:
		k.Soon(t.resume)
	case d == control.Forever:
		t.parked = true
	default:
		t.parked, t.alarm = true, k.After(d, t.resume)
	}
	t.suspend()
	return ctx.Err()
}

// Parallel calls fn for 0..n-1 on at most limit coroutines, and waits for them.
func (k *Kernel) Parallel(ctx context.Context, limit, n int, fn func(ctx context.Context, i int)) error {
	workers := n
	if limit > 0 {
		workers = min(limit, n)
	}
	next, done := 0, k.NewSignal()
	for range workers {
		k.Go(ctx, func(ctx context.Context) {
			for next < n && ctx.Err() == nil {
				next++
				fn(ctx, next-1)
			}
			if workers--; workers == 0 {
				done.Notify()
			}
		})
	}
	if n == 0 {
		return ctx.Err()
	}
	return done.Wait(ctx, control.Forever)
}

// NewSignal returns a signal for one waiter at a time.
func (k *Kernel) NewSignal() control.Signal { return &signal{kernel: k} }

type signal struct {
	kernel   *Kernel
	waiter   *task
	notified bool
}

func (s *signal) Notify() {
	s.notified = true
	if s.waiter != nil {
		s.waiter.wake()
	}
}

// Wait always gives way, even when already notified, so that watch events are
// delivered before the waiter goes on.
func (s *signal) Wait(ctx context.Context, timeout time.Duration) error {
	if s.notified {
		timeout = 0
	}
	s.waiter = s.kernel.current
	err := s.kernel.Sleep(ctx, timeout)
	s.waiter, s.notified = nil, false
	return err
}
