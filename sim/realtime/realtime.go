// Package realtime runs an unchanged core controller outside a simulation: against
// a real API server with clock.New(), or in a unit test with clock.NewMock().
//
// It paces the simulator's own kernel by that clock, so the controller still runs
// one piece at a time. A call to the API therefore blocks all of it, Parallel included.
package realtime

import (
	"context"
	"sync"
	"time"

	"github.com/benbjohnson/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// Runner runs one program.
type Runner struct {
	clock  clock.Clock
	kernel *kernel.Kernel
	draws  *draw.Source

	// inbox holds the watch events that other goroutines have received.
	mutex   sync.Mutex
	inbox   []func()
	arrived chan struct{}
}

// New returns a runner whose time is c's.
func New(c clock.Clock, seed int64) *Runner {
	return &Runner{clock: c, kernel: kernel.New(c.Now()), draws: draw.New(seed), arrived: make(chan struct{}, 1)}
}

// Run runs a controller that needs one cluster, until it returns or ctx ends.
func Run(ctx context.Context, c clock.Clock, api client.WithWatch, controller func(context.Context, control.Env) error) error {
	r := New(c, 1)
	return r.Run(ctx, func(ctx context.Context) error { return controller(ctx, r.Env(api)) })
}

// Env is what a controller sees of the cluster behind api.
func (r *Runner) Env(api client.WithWatch) control.Env {
	return control.Env{Client: api, Watcher: watcher{r, api}, Clock: pacedClock{r.kernel, r}, Draws: r.draws}
}

// Kernel is for fakes that should keep the same time. Use it only before Run or from the program.
func (r *Runner) Kernel() *kernel.Kernel { return r.kernel }

// Run runs program once, and returns its error. The end of ctx stops it and is no error.
func (r *Runner) Run(ctx context.Context, program func(ctx context.Context) error) error {
	defer r.kernel.Close()
	finished := false
	r.kernel.Start("controller", func(process context.Context) {
		// This ends a call to the API that is under way.
		process, cancel := context.WithCancel(process)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		if err := program(process); process.Err() == nil {
			r.kernel.Fail(err)
		}
		finished = true
	})
	for ctx.Err() == nil && !finished {
		r.kernel.Flush(r.deliver)
		if err := r.kernel.RunUntil(r.kernel.Elapsed()+r.behind(), nil); err != nil {
			return err
		}
		if !finished {
			r.idle(ctx)
		}
	}
	return nil
}

// behind is the time that has passed on the clock and not yet in the kernel.
func (r *Runner) behind() time.Duration { return max(0, r.clock.Since(r.kernel.Now())) }

// idle returns when the kernel has something to do.
func (r *Runner) idle(ctx context.Context) {
	var alarm <-chan time.Time
	if next, ok := r.kernel.Next(); ok {
		due := r.kernel.Epoch().Add(next)
		planned := r.clock.Now()
		timer := r.clock.Timer(due.Sub(planned))
		defer timer.Stop()
		// A mock clock may have jumped while the timer was being set, which would leave it late.
		if now := r.clock.Now(); !now.Before(due) || now.Sub(planned) > time.Millisecond {
			return
		}
		alarm = timer.C
	}
	select {
	case <-ctx.Done():
	case <-alarm:
	case <-r.arrived:
	}
}

func (r *Runner) post(event func()) {
	r.mutex.Lock()
	r.inbox = append(r.inbox, event)
	r.mutex.Unlock()
	select {
	case r.arrived <- struct{}{}:
	default:
	}
}

func (r *Runner) deliver() {
	r.mutex.Lock()
	events := r.inbox
	r.inbox = nil
	r.mutex.Unlock()
	for _, event := range events {
		event()
	}
}

// pacedClock measures from the real present, which the kernel trails while a controller works.
type pacedClock struct {
	control.Clock
	runner *Runner
}

func (c pacedClock) Now() time.Time { return c.runner.clock.Now() }

func (c pacedClock) Sleep(ctx context.Context, d time.Duration) error {
	return c.Clock.Sleep(ctx, c.runner.beforeWait(d))
}

func (c pacedClock) NewSignal() control.Signal { return pacedSignal{c.Clock.NewSignal(), c.runner} }

type pacedSignal struct {
	control.Signal
	runner *Runner
}

func (s pacedSignal) Wait(ctx context.Context, timeout time.Duration) error {
	return s.Signal.Wait(ctx, s.runner.beforeWait(timeout))
}

// beforeWait lets watch events in, and turns a wait on the clock into one on the
// kernel. Even a wait of 0 lets the kernel catch up, so a busy loop starves no timer.
func (r *Runner) beforeWait(d time.Duration) time.Duration {
	r.kernel.Flush(r.deliver)
	behind := r.behind()
	return min(max(d, 0), control.Forever-behind) + behind
}
