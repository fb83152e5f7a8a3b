package kernel

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"runtime/debug"
	"slices"
)

// Process is a named group of coroutines that stop together, as one program's do.
type Process struct {
	kernel *Kernel
	name   string
	cancel context.CancelFunc
	tasks  map[*task]struct{}
}

type processKey struct{}

// Start runs fn as a new process, at this instant. Its context, and so its
// watches, last until Stop, even if fn returns first.
func (k *Kernel) Start(name string, fn func(ctx context.Context)) *Process {
	process := &Process{kernel: k, name: name, tasks: map[*task]struct{}{}}
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), processKey{}, process))
	process.cancel = cancel
	k.processes[process] = struct{}{}
	k.Go(ctx, fn)
	return process
}

// Stop cancels the process's context and wakes its coroutines to see that.
// It is safe on a nil or stopped process.
func (p *Process) Stop() {
	if p == nil {
		return
	}
	p.cancel()
	for _, t := range slices.SortedFunc(maps.Keys(p.tasks), func(a, b *task) int { return cmp.Compare(a.id, b.id) }) {
		t.wake()
	}
}

// Running names the process that is running, or is empty outside any.
func (k *Kernel) Running() string {
	if k.current == nil {
		return ""
	}
	return k.current.process.name
}

// Close unwinds every coroutine. Nothing runs afterwards.
func (k *Kernel) Close() {
	for process := range k.processes {
		process.cancel()
	}
	for process := range k.processes {
		for t := range process.tasks {
			k.current = t
			t.stop()
		}
	}
	for _, c := range k.idle {
		c.stop()
	}
	k.idle, k.current, k.processes = nil, nil, map[*Process]struct{}{}
	k.timers, k.soon, k.soonHead, k.flushes = nil, nil, 0, nil
}

// PanicError says that a process panicked.
type PanicError struct {
	Process string
	Value   string
	Stack   string
}

func (e *PanicError) Error() string { return fmt.Sprintf("%s panicked: %s", e.Process, e.Value) }

// task is one function that may wait.
type task struct {
	process    *Process
	id         int64
	*coroutine        // nil once it has ended
	resume     func() // t.run, bound once
	parked     bool   // waiting, with no resumption on its way
	alarm      *Timer
	// lateWaits counts waits begun after cancellation, to end a task that ignores it.
	lateWaits int
}

// unwind is the panic that ends a task from inside.
type unwind struct{}

// Go starts fn in the process that ctx belongs to.
func (k *Kernel) Go(ctx context.Context, fn func(ctx context.Context)) {
	process, ok := ctx.Value(processKey{}).(*Process)
	if !ok {
		panic("kernel: Go needs a context that comes from Start")
	}
	k.sequence++
	t := &task{process: process, id: k.sequence, coroutine: k.coroutine()}
	t.resume = t.run
	t.body = func() {
		defer t.finish()
		fn(ctx)
	}
	process.tasks[t] = struct{}{}
	k.Soon(t.resume)
}

// coroutine runs one task after another, as growing a new stack for each would
// cost more than most tasks do.
type coroutine struct {
	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool
	body  func()
}

const mostIdle = 256

func (k *Kernel) coroutine() *coroutine {
	if last := len(k.idle) - 1; last >= 0 {
		c := k.idle[last]
		k.idle = k.idle[:last]
		return c
	}
	c := &coroutine{}
	c.next, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		for c.yield = yield; ; {
			c.body()
			if c.body = nil; len(k.idle) >= mostIdle {
				return
			}
			if k.idle = append(k.idle, c); !yield(struct{}{}) {
				return
			}
		}
	})
	return c
}

func (t *task) finish() {
	delete(t.process.tasks, t)
	if value := recover(); value != nil && value != (unwind{}) {
		t.process.kernel.Fail(&PanicError{Process: t.process.name, Value: fmt.Sprint(value), Stack: string(debug.Stack())})
	}
	t.coroutine = nil
}

func (t *task) run() {
	if t.coroutine == nil {
		return
	}
	k := t.process.kernel
	t.parked, k.current = false, t
	t.next()
	k.current = nil
}

// suspend hands control back to the kernel until the task is resumed.
func (t *task) suspend() {
	if !t.yield(struct{}{}) {
		panic(unwind{})
	}
}

func (t *task) wake() {
	if t.parked {
		t.parked = false
		t.alarm.Stop()
		t.process.kernel.Soon(t.resume)
	}
}
