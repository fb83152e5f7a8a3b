package explore

import (
	"cmp"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/record"
)

// window is the time that faults may take up.
type window struct {
	from, until, longest units.Duration
	// briefUntil is until for API faults and restarts, which take no longer to
	// recover from than they last.
	briefUntil units.Duration
}

// newWindow leaves, by default, the last third of the run for recovery, or else an hour.
func newWindow(s *scenarios.Scenario) window {
	rules := s.Explore
	recovery := floor(min((s.Duration-rules.From)/3, units.Hour), units.Second)
	until := min(s.Duration, *cmp.Or(rules.Until, new(s.Duration-recovery)))
	return window{from: rules.From, until: until, briefUntil: until, longest: *cmp.Or(rules.Longest, new(max(recovery, units.Second)))}
}

// reach lets brief faults meet an event that lies in the time left for recovery.
func (w *window) reach(event units.Duration, s *scenarios.Scenario) {
	if s.Explore.Until == nil {
		w.briefUntil = max(w.until, event+floor((s.Duration-event)/3, units.Second))
	}
}

// fit moves and cuts a fault to lie in the window.
func (w window) fit(f *fault, duration units.Duration) {
	end := w.until
	if f.kind == scenarios.FaultAPI || f.kind == scenarios.FaultRestart {
		end = w.briefUntil
	}
	f.at = max(w.from, min(f.at, end-units.Second))
	f.length = min(f.length, floor(end-f.at, units.Second))
	if f.at+f.length > w.until {
		f.length = min(f.length, max(units.Second, floor((duration-f.at)/2, units.Second)))
	}
}

func floor(d, unit units.Duration) units.Duration { return d - d%unit }

// moment is when something happened in the quiet run, and on which node, if any.
type moment struct {
	at            units.Duration
	cluster, node string
}

// moments samples the record kind by kind, so that a rare decision is as likely to
// meet a fault as a common one.
type moments struct {
	luck *draw.Stream
	// events are time 0 and the scenario's own events; decisions, everything else.
	events    sample
	lastEvent units.Duration
	decisions []*sample
	byKind    map[record.Kind]*sample
}

type sample struct {
	kept []moment
	seen int
}

func newMoments(seed int64) *moments {
	return &moments{luck: draw.New(seed).Fresh("explore", "moments"), events: sample{kept: []moment{{}}, seen: 1}, byKind: map[record.Kind]*sample{}}
}

func (m *moments) see(entry *record.Entry) {
	now := moment{at: floor(units.Duration(entry.At), units.Millisecond), cluster: entry.Cluster, node: entry.Node}
	if entry.Kind == record.EventFired || entry.Kind == record.EventUndone {
		m.events.add(now, m.luck)
		m.lastEvent = now.at
		return
	}
	if m.byKind[entry.Kind] == nil {
		m.byKind[entry.Kind] = &sample{}
		m.decisions = append(m.decisions, m.byKind[entry.Kind])
	}
	m.byKind[entry.Kind].add(now, m.luck)
}

// add is reservoir sampling.
func (s *sample) add(now moment, luck *draw.Stream) {
	const size = 256
	if s.seen++; len(s.kept) < size {
		s.kept = append(s.kept, now)
	} else if at := luck.IntN(s.seen); at < size {
		s.kept[at] = now
	}
}
