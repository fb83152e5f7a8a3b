package figures

import "time"

// Integral sums a level over time, as node-hours or seconds degraded do. It is
// exact in level-nanoseconds up to a level of a billion for a year.
type Integral struct {
	level int64
	since time.Duration
	// whole and nanos hold the sum as whole + nanos/1e9 level-seconds.
	// A float is exact up to 2^53, and beyond that does not wrap around.
	whole float64
	nanos int64
}

// Level is the present level.
func (i *Integral) Level() int64 { return i.level }

// Set changes the level from now on.
func (i *Integral) Set(now time.Duration, level int64) {
	const second = int64(time.Second)
	span := int64(now - i.since)
	i.nanos += i.level % second * (span % second)
	i.whole += float64(float64(i.level)*float64(span/second)) + float64(i.level/second*(span%second)+i.nanos/second)
	i.nanos %= second
	i.level, i.since = level, now
}

// Add changes the level by delta from now on.
func (i *Integral) Add(now time.Duration, delta int64) { i.Set(now, i.level+delta) }

// Seconds is the sum until now, in level-seconds.
func (i *Integral) Seconds(now time.Duration) float64 {
	sum := *i
	sum.Set(now, 0)
	return sum.whole + float64(sum.nanos)/1e9
}
