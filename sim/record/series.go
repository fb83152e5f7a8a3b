package record

import "time"

// Chart is a set of series that share a unit.
type Chart struct {
	Title  string
	Unit   string
	Series []*Series
}

// Mark is an event of the scenario, on the time axis of every chart.
type Mark struct {
	At    time.Duration
	Label string
}

// MaxPoints bounds a series, whatever the length of the run.
const MaxPoints = 2000

// Series is a step function over a run.
type Series struct {
	Name   string
	Points []Point
	slot   time.Duration
}

// Point covers the changes within one slot of time. Last holds until the next point.
type Point struct {
	At             time.Duration
	Min, Max, Last float64
}

// NewSeries returns an empty series for a run of the given length.
func NewSeries(name string, duration time.Duration) *Series {
	return &Series{Name: name, slot: duration/MaxPoints + 1}
}

// Add notes the value at a time, which must not be before the last one.
func (s *Series) Add(at time.Duration, value float64) {
	if n := len(s.Points); n > 0 {
		last := &s.Points[n-1]
		if value == last.Last {
			return
		}
		if at/s.slot == last.At/s.slot {
			last.Min, last.Max, last.Last = min(last.Min, value), max(last.Max, value), value
			return
		}
	}
	s.Points = append(s.Points, Point{At: at, Min: value, Max: value, Last: value})
}
