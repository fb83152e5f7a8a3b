// Package kernel is the virtual clock: one heap of timers, and coroutines that
// wait on it. One thing runs at a time, in an order fixed by (time, sequence).
package kernel

import (
	"fmt"
	"time"
)

// Kernel runs one world. It implements control.Clock. It is not safe for
// concurrent use; cores are used across kernels.
type Kernel struct {
	epoch    time.Time
	elapsed  time.Duration
	settling bool
	err      error

	timers   timerHeap
	sequence int64
	soon     []func() // due now, after the timers that are
	soonHead int
	flushes  []func()

	steps uint64
	poll  func() error

	current   *task
	idle      []*coroutine
	processes map[*Process]struct{}
}

// New returns a kernel whose time 0 is epoch.
func New(epoch time.Time) *Kernel {
	return &Kernel{epoch: epoch.UTC(), processes: map[*Process]struct{}{}}
}

// SetEpoch moves time 0 on the calendar. Call it before anything reads Now.
func (k *Kernel) SetEpoch(epoch time.Time) { k.epoch = epoch.UTC() }

// Epoch is time 0.
func (k *Kernel) Epoch() time.Time { return k.epoch }

// Now is the virtual time, in UTC.
func (k *Kernel) Now() time.Time { return k.epoch.Add(k.elapsed) }

// Elapsed is the virtual time since time 0.
func (k *Kernel) Elapsed() time.Duration { return k.elapsed }

// Settling is true while the state at time 0 is being built.
func (k *Kernel) Settling() bool { return k.settling }

// SetSettling starts or ends the building of time 0.
func (k *Kernel) SetSettling(settling bool) { k.settling = settling }

// Latency is d, or nothing while settling. Fakes pass it the time that a start,
// a stop or a call takes, so that time 0 is reached without time passing.
func (k *Kernel) Latency(d time.Duration) time.Duration {
	if k.settling {
		return 0
	}
	return d
}

// Fail ends the run with err once the current step returns. The first error stands.
func (k *Kernel) Fail(err error) {
	if k.err == nil {
		k.err = err
	}
}

// Err is the error that ended the run, if any.
func (k *Kernel) Err() error { return k.err }

// Poll sets a function that is called every so many steps, to notice
// cancellation or show progress. Its error ends the run.
func (k *Kernel) Poll(poll func() error) { k.poll = poll }

// Soon runs fn at this instant, after what is already due.
func (k *Kernel) Soon(fn func()) { k.soon = append(k.soon, fn) }

// Flush runs fn as soon as the current step returns, ahead of all other work.
// Watch events go this way, so no controller resumes with events undelivered.
func (k *Kernel) Flush(fn func()) { k.flushes = append(k.flushes, fn) }

// After runs fn when d has passed. A d of 0 or less means this instant.
func (k *Kernel) After(d time.Duration, fn func()) *Timer {
	return k.At(k.elapsed+min(max(d, 0), never-k.elapsed), fn)
}

// At runs fn at a time since time 0. A time in the past is a BackwardsError.
func (k *Kernel) At(at time.Duration, fn func()) *Timer {
	k.sequence++
	return k.plan(at, k.sequence, fn)
}

// AtStart is At, but ahead of everything else at that instant, by rising rank.
func (k *Kernel) AtStart(at time.Duration, rank int, fn func()) *Timer {
	return k.plan(at, firstSequence+int64(rank), fn)
}

const (
	never         = time.Duration(1<<63 - 1)
	firstSequence = -1 << 62
	stepsPerPoll  = 1024
)

func (k *Kernel) plan(at time.Duration, sequence int64, fn func()) *Timer {
	timer := &Timer{fn: fn}
	k.timers.push(timerEntry{at: at, sequence: sequence, timer: timer})
	return timer
}

// BackwardsError says that something was due before the present.
type BackwardsError struct{ Now, Due time.Duration }

func (e *BackwardsError) Error() string {
	return fmt.Sprintf("at %v, something was due at %v", e.Now, e.Due)
}

// Next is the time of the next work, if there is any.
func (k *Kernel) Next() (time.Duration, bool) {
	if len(k.flushes) > 0 || k.soonHead < len(k.soon) {
		return k.elapsed, true
	}
	return k.timers.next()
}

// Drain runs all that is due now, and all that it causes, until things are quiet.
func (k *Kernel) Drain() error {
	for k.flush(); k.err == nil; k.flush() {
		step := k.nextStep()
		if step == nil {
			break
		}
		step()
		if k.steps++; k.steps%stepsPerPoll == 0 && k.poll != nil {
			k.Fail(k.poll())
		}
	}
	return k.err
}

func (k *Kernel) flush() {
	for i := 0; i < len(k.flushes); i++ {
		k.flushes[i]()
	}
	k.flushes = k.flushes[:0]
}

func (k *Kernel) nextStep() func() {
	if at, ok := k.timers.next(); ok && at <= k.elapsed {
		if at < k.elapsed {
			k.Fail(&BackwardsError{Now: k.elapsed, Due: at})
			return nil
		}
		return k.timers.pop().take()
	}
	if k.soonHead == len(k.soon) {
		return nil
	}
	step := k.soon[k.soonHead]
	k.soon[k.soonHead] = nil
	if k.soonHead++; k.soonHead == len(k.soon) {
		k.soon, k.soonHead = k.soon[:0], 0
	}
	return step
}

// RunUntil runs every instant up to and including end, and leaves the clock
// there. Unless nil, quiet is called as each instant ends, and at end.
func (k *Kernel) RunUntil(end time.Duration, quiet func()) error {
	for k.Drain() == nil {
		if quiet != nil {
			quiet()
		}
		next, ok := k.Next()
		if !ok || next > end {
			if k.elapsed >= end {
				break
			}
			next = end
		}
		if k.err == nil {
			k.elapsed = max(k.elapsed, next)
		}
	}
	return k.err
}

// RunFor is RunUntil for a length of time from now.
func (k *Kernel) RunFor(d time.Duration) error { return k.RunUntil(k.elapsed+d, nil) }
