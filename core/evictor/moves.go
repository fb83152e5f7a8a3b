package evictor

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/load"
)

// move is an eviction whose effect the samples do not show in full yet.
type move struct {
	candidate
	// from is nil once its sample has caught up, and so is to. Until a replacement
	// starts, to is where one is expected, if anywhere.
	from, to                        *node
	evictedAt, stoppedAt, startedAt time.Time
}

type moves struct {
	all []*move
	// leaving holds the moves whose pods still run, and awaited those with no replacement yet.
	leaving map[types.UID]*move
	awaited map[workload][]*move
}

func newMoves() moves { return moves{leaving: map[types.UID]*move{}, awaited: map[workload][]*move{}} }

// longestWait is how long room is kept for a replacement that does not come.
const longestWait = 10 * time.Minute

func (m *moves) add(c candidate, from, to *node, now time.Time) {
	added := &move{candidate: c, from: from, evictedAt: now}
	from.State.leaving.Add(c.usage, 1)
	added.arriveAt(to)
	m.all, m.leaving[c.pod.UID], m.awaited[c.workload] = append(m.all, added), added, append(m.awaited[c.workload], added)
}

func (m *move) arriveAt(to *node) {
	if m.to != nil {
		m.to.State.arriving.Add(m.usage, -1)
	}
	if m.to = to; to != nil {
		to.State.arriving.Add(m.usage, 1)
	}
}

func (m *moves) isLeaving(pod *corev1.Pod) bool { return m.leaving[pod.UID] != nil }

func (m *moves) stopped(pod *corev1.Pod, now time.Time) {
	if stopped := m.leaving[pod.UID]; stopped != nil {
		stopped.stoppedAt = now
		delete(m.leaving, pod.UID)
	}
}

// started takes a workload's new pod for the replacement of its oldest evicted one.
func (m *moves) started(pod *corev1.Pod, on *node, now time.Time) {
	if len(m.awaited) == 0 {
		return
	}
	if owner, _ := workloadOf(pod); len(m.awaited[owner]) > 0 {
		m.stopWaiting(m.awaited[owner][0], on, now)
	}
}

func (m *moves) stopWaiting(awaited *move, on *node, now time.Time) {
	awaited.startedAt = now
	awaited.arriveAt(on)
	rest := slices.DeleteFunc(m.awaited[awaited.workload], func(other *move) bool { return other == awaited })
	if m.awaited[awaited.workload] = rest; len(rest) == 0 {
		delete(m.awaited, awaited.workload)
	}
}

// expire ends each credit and debit once a whole window has been sampled since.
func (m *moves) expire(nodes *load.Nodes[history], window time.Duration) {
	shows := func(n *node, at time.Time) bool {
		return n.Object == nil || !at.IsZero() && !nodes.TimeOf(n).Before(at.Add(window))
	}
	m.all = slices.DeleteFunc(m.all, func(one *move) bool {
		if one.startedAt.IsZero() && nodes.SampledAt.Sub(one.evictedAt) > longestWait {
			m.stopWaiting(one, nil, nodes.SampledAt)
		}
		if one.from != nil && shows(one.from, one.stoppedAt) {
			one.from.State.leaving.Add(one.usage, -1)
			one.from = nil
		}
		if one.to != nil && shows(one.to, one.startedAt) {
			one.arriveAt(nil)
		}
		return one.from == nil && one.to == nil && !one.startedAt.IsZero()
	})
}
