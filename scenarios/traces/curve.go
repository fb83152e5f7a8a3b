package traces

import (
	"math"
	"sort"
	"time"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/scenarios/traces/table"
)

// Never is the time of a change that does not come.
const Never time.Duration = math.MaxInt64

// Curve is a step function over a run, in millicores, bytes or parts per million.
// It belongs to one run, and is quickest when asked in order of time.
type Curve struct {
	shape  shape
	factor float64
}

// largest keeps sums of many values within 64 bits.
const largest = 1 << 50

// At gives the value at a time since time 0, and the next time at which it may
// differ, or Never.
func (c *Curve) At(t time.Duration) (value int64, until time.Duration) {
	exact, until := c.shape.at(t)
	return int64(math.Round(min(exact*c.factor, largest))), until
}

// Scaled is the same curve times a factor.
func (c *Curve) Scaled(factor float64) *Curve { return &Curve{c.shape, c.factor * factor} }

// shape is a Curve before rounding. Times before 0 are valid, as a shift asks for them.
type shape interface {
	at(t time.Duration) (value float64, until time.Duration)
}

// held keeps each sample until the next, and the first before it.
type held struct {
	samples []sample
	origin  table.Instant
	index   int // the sample last given
}

func (h *held) at(t time.Duration) (float64, time.Duration) {
	at := h.origin + table.Instant(t)
	covers := func(i int) bool { return i+1 == len(h.samples) || at < h.samples[i+1].at }
	switch {
	case at >= h.samples[h.index].at && covers(h.index):
	case at >= h.samples[h.index].at && covers(h.index+1):
		h.index++
	default:
		h.index = sort.Search(len(h.samples), covers)
	}
	if h.index+1 == len(h.samples) {
		return h.samples[h.index].value, Never
	}
	return h.samples[h.index].value, h.samples[h.index+1].at.Sub(h.origin)
}

// looped repeats the period of a shape that begins at from.
type looped struct {
	shape
	from, period time.Duration
}

func (l looped) at(t time.Duration) (float64, time.Duration) {
	passed := floorTo(t-l.from, l.period)
	value, until := l.shape.at(t - passed)
	return value, min(until, l.from+l.period) + passed
}

func floorTo(t, step time.Duration) time.Duration { return t - (t%step+step)%step }

type shifted struct {
	shape
	by time.Duration
}

func (s shifted) at(t time.Duration) (float64, time.Duration) {
	value, until := s.shape.at(t - s.by)
	if until == Never {
		return value, Never
	}
	return value, until + s.by
}

type added []shape

func (a added) at(t time.Duration) (sum float64, until time.Duration) {
	until = Never
	for _, part := range a {
		value, next := part.at(t)
		sum, until = sum+value, min(until, next)
	}
	return sum, until
}

type daily struct {
	least, most float64
	peak, step  time.Duration
}

func (d daily) at(t time.Duration) (float64, time.Duration) {
	const day = 24 * time.Hour
	t = floorTo(t, d.step)
	// Rounding hides the last bit of Cos, which differs between CPUs.
	height := math.Round((1+math.Cos(2*math.Pi*float64((t-d.peak)%day)/float64(day)))/2*1e9) / 1e9
	return d.least + float64((d.most-d.least)*height), t + d.step
}

// bursts draws its spells as time reaches them, and again from the start if time goes back.
type bursts struct {
	gap, length draw.Delay
	value       float64
	seed, draws draw.Stream
	// The present spell runs from start to end, after a gap that began at quiet.
	quiet, start, end time.Duration
}

func (b *bursts) at(t time.Duration) (float64, time.Duration) {
	if b.end == 0 || b.quiet > 0 && t < b.quiet {
		b.draws, b.end = b.seed, 0
	}
	for b.end <= max(t, 0) {
		b.quiet = b.end
		b.start = b.quiet + max(b.gap.Draw(&b.draws), time.Millisecond)
		b.end = b.start + b.length.Draw(&b.draws)
	}
	if t < b.start {
		return 0, b.start
	}
	return b.value, b.end
}

type noisy struct {
	shape
	amplitude float64
	step      time.Duration
	seed      uint64
}

func (n noisy) at(t time.Duration) (float64, time.Duration) {
	value, until := n.shape.at(t)
	if value == 0 {
		return 0, until
	}
	slot := floorTo(t, n.step)
	swing := float64(draw.Mix(n.seed^draw.Mix(uint64(slot)))>>11)/(1<<52) - 1
	return value * (1 + float64(n.amplitude*swing)), min(until, slot+n.step)
}

// Chain plays curves of one trace in turn, each from its first sample. They must
// be in that order.
func Chain(parts []Labeled) *Curve {
	if len(parts) == 1 {
		return parts[0].Curve
	}
	var whole shape = chained(parts)
	if loop := parts[0].loop; loop.period > 0 {
		loop.shape = whole
		whole = loop
	}
	return &Curve{whole, parts[0].Curve.factor}
}

type chained []Labeled

func (c chained) at(t time.Duration) (float64, time.Duration) {
	next := max(sort.Search(len(c), func(i int) bool { return c[i].From > t }), 1)
	value, until := c[next-1].Curve.shape.at(t)
	if next < len(c) {
		until = min(until, c[next].From)
	}
	return value, until
}
