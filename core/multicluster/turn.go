package multicluster

import (
	"context"

	"github.com/fleetsim/fleetsim/core/control"
)

// turn lets one piece of the controller at a time make a slow call. The others wait
// for it, and can then use its answer. The zero value is free.
type turn struct {
	taken   bool
	waiting []control.Signal
}

func (t *turn) do(ctx context.Context, clock control.Clock, call func() error) error {
	if t.taken {
		signal := clock.NewSignal()
		t.waiting = append(t.waiting, signal)
		if err := signal.Wait(ctx, control.Forever); err != nil {
			return err
		}
	}
	t.taken = true
	err := call()
	if t.taken = len(t.waiting) > 0; t.taken {
		t.waiting[0].Notify()
		t.waiting = t.waiting[1:]
	}
	return err
}
