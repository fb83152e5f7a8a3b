package metrics

import (
	"math/bits"
	"time"
)

// Meter remembers enough of a step function to give its mean over the latest
// sample's window. Levels are never negative. The zero value has none yet.
type Meter struct {
	// The last step is repeated here, as most reads and writes need no other.
	level int64
	since time.Duration
	// steps are in order of time; those before first are forgotten.
	steps []step
	first int
	// latest is the last mean that pods asked for, as many ask for the same.
	latest struct {
		from, to time.Duration
		mean     int64
	}
}

type step struct {
	at    time.Duration
	level int64
	// before is the integral up to at, in level-nanoseconds.
	before area
}

// area has 128 bits: a terabyte for ten milliseconds is beyond 64.
type area struct{ high, low uint64 }

func (s *step) areaAt(t time.Duration) area {
	high, low := bits.Mul64(uint64(s.level), uint64(t-s.at))
	low, carry := bits.Add64(low, s.before.low, 0)
	return area{high + s.before.high + carry, low}
}

// set changes the level from now on. Nothing before horizon will be asked for.
func (m *Meter) set(now, horizon time.Duration, level int64) {
	if len(m.steps) > 0 && m.level == level {
		return
	}
	next := step{at: now, level: level}
	m.level, m.since = level, now
	if n := len(m.steps); n > 0 {
		last := &m.steps[n-1]
		if last.at == now {
			last.level = level
			return
		}
		next.before = last.areaAt(now)
		if n == cap(m.steps) {
			m.forget(horizon)
			m.steps, m.first = m.steps[:copy(m.steps, m.steps[m.first:])], 0
		}
	}
	m.steps = append(m.steps, next)
}

func (m *Meter) forget(horizon time.Duration) {
	for m.first+1 < len(m.steps) && m.steps[m.first+1].at <= horizon {
		m.first++
	}
}

// sharedMean is mean, remembered. One over no time is not, as it may yet change.
func (m *Meter) sharedMean(from, to time.Duration) int64 {
	if l := &m.latest; l.from != from || l.to != to || from == to {
		l.from, l.to, l.mean = from, to, m.mean(from, to)
	}
	return m.latest.mean
}

// mean is over the part of the time from..to that the meter has run; or its level
// at to, if that part has no length.
func (m *Meter) mean(from, to time.Duration) int64 {
	last := len(m.steps) - 1
	if last < 0 || m.since <= from {
		return m.level
	}
	for last > m.first && m.steps[last].at > to {
		last--
	}
	end := &m.steps[last]
	if end.at <= from || last == m.first {
		return end.level
	}
	first := m.first
	for m.steps[first+1].at <= from {
		first++
	}
	start := &m.steps[first]
	from = max(from, start.at)
	total, earlier := end.areaAt(to), start.areaAt(from)
	low, borrow := bits.Sub64(total.low, earlier.low, 0)
	mean, _ := bits.Div64(total.high-earlier.high-borrow, low, uint64(to-from))
	return int64(mean)
}
