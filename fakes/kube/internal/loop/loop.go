// Package loop runs the built-in controllers. Observers mark keys, and each key
// is synced once the writes of its instant have died down.
package loop

import (
	"time"

	"github.com/fleetsim/fleetsim/sim/kernel"
)

// Loop holds the queues of one cluster. A queue made earlier is served first.
type Loop struct {
	*kernel.Kernel

	queues  []interface{ serve() bool }
	planned bool
	marked  bool
	pauses  int
	resumed time.Duration
}

// New returns a loop with no queues.
func New(k *kernel.Kernel) *Loop { return &Loop{Kernel: k} }

// Pause holds all work back until resume is called. Pauses may overlap.
func (l *Loop) Pause() (resume func()) {
	l.pauses++
	return func() {
		if l.pauses--; l.pauses == 0 {
			l.resumed = l.Elapsed()
			l.plan()
		}
	}
}

// Resumed is when the latest pause ended.
func (l *Loop) Resumed() time.Duration { return l.resumed }

// UntilTick is the wait for the first multiple of period that is at least d away.
// It stands for a poll that would find nothing to do before then.
func (l *Loop) UntilTick(d, period time.Duration) time.Duration {
	return (l.Elapsed()+d+period-1)/period*period - l.Elapsed()
}

func (l *Loop) plan() {
	l.marked = l.planned
	if !l.planned {
		l.planned = true
		l.Soon(l.run)
	}
}

func (l *Loop) run() {
	// While others go on writing, as a scheduler with a long queue does, waiting
	// turns a sync for each write into one for all.
	if l.marked {
		l.marked = false
		l.Soon(l.run)
		return
	}
	l.planned = false
	if l.pauses > 0 {
		return
	}
	for _, queue := range l.queues {
		if queue.serve() {
			// Going through the kernel lets it deliver watch events and notice Ctrl-C.
			l.plan()
			l.marked = false
			return
		}
	}
}

// Queue holds keys that need a sync, each once, in the order they came.
type Queue[K comparable] struct {
	loop    *Loop
	sync    func(K)
	keys    []K
	spare   []K
	queued  map[K]struct{}
	wakes   map[K]wake
	hurried bool
}

type wake struct {
	at    time.Duration
	timer *kernel.Timer
}

// NewQueue adds a queue to the loop.
func NewQueue[K comparable](l *Loop, sync func(K)) *Queue[K] {
	q := &Queue[K]{loop: l, sync: sync, queued: map[K]struct{}{}, wakes: map[K]wake{}}
	l.queues = append(l.queues, q)
	return q
}

// Add asks for a sync of key at this instant.
func (q *Queue[K]) Add(key K) {
	if _, ok := q.queued[key]; !ok {
		q.queued[key] = struct{}{}
		q.keys = append(q.keys, key)
	}
	q.loop.plan()
}

// Hurry serves the queue without waiting for its turn, or for writes to die down.
func (q *Queue[K]) Hurry() {
	if q.hurried {
		return
	}
	q.hurried = true
	q.loop.Soon(func() {
		if q.hurried = false; q.loop.pauses == 0 {
			q.serve()
		}
	})
}

// AddAfter asks for a sync of key after d. Of two requests the earlier stands, so
// a sync that comes early must ask again.
func (q *Queue[K]) AddAfter(key K, d time.Duration) {
	const longest = 100 * 365 * 24 * time.Hour
	if d <= 0 {
		q.Add(key)
		return
	}
	at := q.loop.Elapsed() + min(d, longest)
	if planned, ok := q.wakes[key]; ok {
		if planned.at <= at {
			return
		}
		planned.timer.Stop()
	}
	q.wakes[key] = wake{at: at, timer: q.loop.At(at, func() {
		delete(q.wakes, key)
		q.Add(key)
	})}
}

// Reached tells whether the time has come, and otherwise asks for a sync of key then.
func (q *Queue[K]) Reached(key K, at time.Time) bool {
	wait := at.Sub(q.loop.Now())
	if wait > 0 {
		q.AddAfter(key, wait)
	}
	return wait <= 0
}

// ServeNow syncs the keys that are waiting, before it returns.
func (q *Queue[K]) ServeNow() { q.serve() }

func (q *Queue[K]) serve() bool {
	const largeBatch = 1024
	batch := q.keys
	if len(batch) == 0 {
		return false
	}
	q.keys = q.spare
	for _, key := range batch {
		delete(q.queued, key)
		q.sync(key)
	}
	clear(batch)
	q.spare = batch[:0]
	// A map never shrinks, and each use of a large empty one would miss the caches.
	if len(batch) > largeBatch && len(q.keys) == 0 {
		q.queued, q.keys, q.spare = map[K]struct{}{}, nil, nil
	}
	return true
}
