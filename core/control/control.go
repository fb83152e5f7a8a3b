// Package control is all that a controller may know of the world it runs in:
// a client, watch events, time and seeded draws. The simulator and a real API
// server both stand behind it.
//
// Only one piece of a controller runs at a time, and it gives way only inside
// Sleep, Wait, Parallel or a slow call, so controllers need no locks.
package control

import (
	"context"
	"math"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/draw"
)

// Env is given to a controller's constructor.
type Env struct {
	Client  client.Client
	Watcher Watcher
	Clock   Clock
	Draws   *draw.Source
}

// Forever is a timeout that never comes.
const Forever time.Duration = math.MaxInt64

// Clock tells the time and waits for it. Every ctx must derive from the one that
// the controller was started with; an error means that it has been stopped.
type Clock interface {
	Now() time.Time
	// Sleep with d <= 0 only lets other work, and watch events, go first.
	Sleep(ctx context.Context, d time.Duration) error
	// Parallel calls fn for 0..n-1, at most limit at a time, and waits for them.
	// A limit of 0 is no limit.
	Parallel(ctx context.Context, limit, n int, fn func(ctx context.Context, i int)) error
	// Go starts fn in the background. It is stopped with the controller.
	Go(ctx context.Context, fn func(ctx context.Context))
	NewSignal() Signal
	// Settling is true while the state at time 0 is being built. No time passes
	// then, so waits that only pace work, such as backoffs, must be skipped.
	Settling() bool
}

// Signal wakes one waiter. A Notify with nobody waiting is kept for the next Wait.
type Signal interface {
	Notify()
	// Wait returns at a Notify or after the timeout, whichever is first.
	Wait(ctx context.Context, timeout time.Duration) error
}

// Watcher delivers changes to the objects of one kind.
type Watcher interface {
	// Watch calls handle for each object that exists before it returns, and then
	// for each change until ctx ends. A nil old is a creation, a nil current a
	// deletion. The objects are shared: copy one before changing it. A handler
	// may update indexes and Notify; it must not wait or write.
	Watch(ctx context.Context, example client.Object, handle func(old, current client.Object)) error
}

// Watch is Watcher.Watch for a typed kind: Watch(ctx, w, func(old, pod *corev1.Pod) {…}).
func Watch[T any, P interface {
	*T
	client.Object
}](ctx context.Context, w Watcher, handle func(old, current P)) error {
	return w.Watch(ctx, P(new(T)), func(old, current client.Object) {
		typedOld, _ := old.(P)
		typedCurrent, _ := current.(P)
		handle(typedOld, typedCurrent)
	})
}

type specOnlyKey struct{}

// SpecOnly marks the context of a watch whose handler never reads a status. Its
// objects may then have old ones, and a change to the status alone may be left out.
func SpecOnly(ctx context.Context) context.Context {
	return context.WithValue(ctx, specOnlyKey{}, true)
}

// IsSpecOnly is for a Watcher to ask.
func IsSpecOnly(ctx context.Context) bool { return ctx.Value(specOnlyKey{}) != nil }

// Every calls round now and then once a period, until ctx ends. A round that
// overruns is followed by the next at once.
func Every(ctx context.Context, clock Clock, period time.Duration, round func(ctx context.Context)) error {
	for {
		next := clock.Now().Add(period)
		round(ctx)
		if err := clock.Sleep(ctx, next.Sub(clock.Now())); err != nil {
			return err
		}
	}
}

// Surrender is an option for a status update whose caller will not use the object
// again. A fake client then spares copying it, and copying the result into it.
type Surrender struct{}

// ApplyToSubResourceUpdate changes nothing about the request.
func (Surrender) ApplyToSubResourceUpdate(*client.SubResourceUpdateOptions) {}
