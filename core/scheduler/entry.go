package scheduler

import (
	"container/list"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/scheduler/internal/placement"
)

type state byte

const (
	held    state = iota // gated, terminating or only just seen
	active               // in the heap
	trying               // being attempted
	waiting              // refused
	assumed              // given a node, which no watch has confirmed
	bound
	gone
)

// entry is a pod that has not finished.
type entry struct {
	placement.Pod
	state state
	// The pod's place in the heap.
	index            int32
	priority         int32
	created, arrival int64
	// trouble is nil for a pod that is bound at once, as most are.
	*trouble
}

// trouble is what is known of a pod that was refused or waits for its volumes.
type trouble struct {
	// postponed says that a plugin answered this attempt with NotYet.
	postponed bool
	class     *class
	member    *list.Element
	// likeness is the pod's Class when it was refused.
	likeness string
	told     notice
	// nudged says that something changed for it in the middle of an attempt.
	nudged bool

	claimsChanged control.Signal
	// unprovisioned says that a provisioner gave up on the node.
	unprovisioned bool
}

// notice is what a pod's status says of its scheduling.
type notice struct{ reason, message, nominated string }

func (e *entry) troubled() *trouble {
	if e.trouble == nil {
		e.trouble = &trouble{}
	}
	return e.trouble
}

// byUrgency is a heap: priority, then age.
type byUrgency []*entry

func (h byUrgency) Len() int { return len(h) }

func (h byUrgency) Less(i, j int) bool {
	a, b := h[i], h[j]
	if a.priority != b.priority {
		return a.priority > b.priority
	}
	return a.created < b.created || a.created == b.created && a.arrival < b.arrival
}

func (h byUrgency) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = int32(i), int32(j)
}

func (h *byUrgency) Push(item any) {
	e, _ := item.(*entry)
	e.index = int32(len(*h))
	*h = append(*h, e)
}

func (h *byUrgency) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return e
}
