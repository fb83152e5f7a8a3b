package kernel

import "time"

// Timer is a planned call.
type Timer struct{ fn func() }

// Stop cancels the call. It is safe on a nil, fired or stopped timer.
func (t *Timer) Stop() {
	if t != nil {
		t.fn = nil
	}
}

// Active tells whether the call is still to come. It is safe on a nil timer.
func (t *Timer) Active() bool { return t != nil && t.fn != nil }

func (t *Timer) take() func() {
	fn := t.fn
	t.fn = nil
	return fn
}

type timerEntry struct {
	at       time.Duration
	sequence int64
	timer    *Timer
}

func (e timerEntry) before(other timerEntry) bool {
	return e.at < other.at || e.at == other.at && e.sequence < other.sequence
}

// timerHeap is written out because container/heap would box every entry of the
// hottest structure in a run. Stopped timers are dropped when they surface.
type timerHeap []timerEntry

func (h *timerHeap) next() (time.Duration, bool) {
	for len(*h) > 0 {
		if top := (*h)[0]; top.timer.Active() {
			return top.at, true
		}
		h.pop()
	}
	return 0, false
}

func (h *timerHeap) push(entry timerEntry) {
	*h = append(*h, entry)
	entries, hole := *h, len(*h)-1
	for parent := (hole - 1) / 2; hole > 0 && entry.before(entries[parent]); parent = (hole - 1) / 2 {
		entries[hole] = entries[parent]
		hole = parent
	}
	entries[hole] = entry
}

func (h *timerHeap) pop() *Timer {
	entries, size := *h, len(*h)-1
	top, last := entries[0], entries[size]
	hole := 0
	for child := 1; child < size; child = 2*hole + 1 {
		if child+1 < size && entries[child+1].before(entries[child]) {
			child++
		}
		if !entries[child].before(last) {
			break
		}
		entries[hole] = entries[child]
		hole = child
	}
	entries[hole] = last
	entries[size] = timerEntry{}
	*h = entries[:size]
	return top.timer
}
