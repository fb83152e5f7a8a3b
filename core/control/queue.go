package control

import (
	"context"
	"time"
)

// Backoff doubles a delay with each failure.
type Backoff struct {
	First, Max time.Duration
}

// After is the delay that follows the given number of failures, from 1.
func (b Backoff) After(failures int) time.Duration {
	delay := b.First
	for ; failures > 1 && delay < b.Max; failures-- {
		delay *= 2
	}
	return min(delay, b.Max)
}

// Queue holds keys that need work, each once, in the order they came.
type Queue[K comparable] struct {
	clock    Clock
	backoff  Backoff
	wake     Signal
	ready    []K
	queued   map[K]bool
	delayed  Agenda[K]
	failures map[K]int
}

// NewQueue returns a queue that retries failed keys with the given backoff.
func NewQueue[K comparable](clock Clock, backoff Backoff) *Queue[K] {
	return &Queue[K]{
		clock: clock, backoff: backoff, wake: clock.NewSignal(),
		queued: map[K]bool{}, failures: map[K]int{},
	}
}

// Add asks for work on key as soon as possible.
func (q *Queue[K]) Add(key K) {
	if !q.queued[key] {
		q.queued[key] = true
		q.ready = append(q.ready, key)
		q.wake.Notify()
	}
}

// AddAfter asks for work on key after delay. Of two requests the earlier stands.
func (q *Queue[K]) AddAfter(key K, delay time.Duration) {
	due := q.clock.Now().Add(delay)
	if planned, ok := q.delayed.When(key); !ok || due.Before(planned) {
		q.delayed.Set(key, due)
		q.wake.Notify()
	}
}

// Unplan drops a request for later work on key.
func (q *Queue[K]) Unplan(key K) { q.delayed.Remove(key) }

// Run works on keys until ctx ends. Watch events are delivered between keys.
func (q *Queue[K]) Run(ctx context.Context, work func(ctx context.Context, key K) error) error {
	for {
		for key := range q.delayed.Due(q.clock.Now()) {
			q.Add(key)
		}
		pause := q.delayed.Until(q.clock.Now())
		if len(q.ready) > 0 {
			q.workOnNext(ctx, work)
			pause = 0
		}
		if err := q.wait(ctx, pause); err != nil {
			return err
		}
	}
}

func (q *Queue[K]) workOnNext(ctx context.Context, work func(ctx context.Context, key K) error) {
	key := q.ready[0]
	q.ready = q.ready[1:]
	delete(q.queued, key)
	if work(ctx, key) == nil {
		delete(q.failures, key)
		return
	}
	q.failures[key]++
	q.AddAfter(key, q.backoff.After(q.failures[key]))
}

func (q *Queue[K]) wait(ctx context.Context, pause time.Duration) error {
	if pause == 0 {
		return q.clock.Sleep(ctx, 0)
	}
	return q.wake.Wait(ctx, pause)
}
