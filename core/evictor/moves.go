package evictor

import (
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/load"
)

// move is an eviction whose effect the samples do not show in full yet.
type move struct {
	usage    load.Amounts
	workload *workload
	// from is nil once its sample has caught up, and so is to. Until a replacement
	// starts, to is where one is expected, if anywhere.
	from, to                         *node
	evictedAt, stoppedAt, replacedAt time.Time
}

// longestWait is how long room is kept for a replacement that does not come.
const longestWait = 10 * time.Minute

func (e *evictor) addMove(c *candidate, from, to *node) {
	now := e.env.Clock.Now()
	m := &move{usage: c.usage, workload: c.workload, from: from, evictedAt: now}
	if at := from.State.home.find(c.pod); at >= 0 {
		from.State.home.cards[at].evicted = m
	} else {
		m.stoppedAt = now // it went while the call was on its way
	}
	from.State.leaving.Add(c.usage, 1)
	m.arriveAt(to)
	e.moves, c.evicted, m.workload.awaited = append(e.moves, m), true, append(m.workload.awaited, m)
}

func (m *move) arriveAt(to *node) {
	if m.to != nil {
		m.to.State.arriving.Add(m.usage, -1)
	}
	if m.to = to; to != nil {
		to.State.arriving.Add(m.usage, 1)
	}
}

// replace ends the wait for a replacement, which runs on a node or else nowhere.
func (m *move) replace(on *node, now time.Time) {
	m.replacedAt = now
	m.arriveAt(on)
	m.workload.awaited = slices.DeleteFunc(m.workload.awaited, func(other *move) bool { return other == m })
}

// expireMoves ends each credit and debit once a whole window has been sampled since.
func (e *evictor) expireMoves() {
	now, window := e.env.Clock.Now(), e.Metrics.Window()
	shows := func(n *node, at time.Time) bool {
		return n.Object == nil || !at.IsZero() && !e.nodes.TimeOf(n).Before(at.Add(window))
	}
	e.moves = slices.DeleteFunc(e.moves, func(m *move) bool {
		if m.replacedAt.IsZero() && now.Sub(m.evictedAt) > longestWait {
			m.replace(nil, now)
		}
		if m.from != nil && shows(m.from, m.stoppedAt) {
			m.from.State.leaving.Add(m.usage, -1)
			m.from = nil
		}
		if m.to != nil && shows(m.to, m.replacedAt) {
			m.arriveAt(nil)
		}
		return m.from == nil && m.to == nil && !m.replacedAt.IsZero()
	})
}
