package usage

import (
	"math"
	"time"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/metrics"
	"github.com/fleetsim/fleetsim/scenarios/traces"
)

// source is one resource of a rule, or one series of it.
type source struct {
	curve    *traces.Curve
	resource load.Resource
	relative bool
	// shared splits the value over the members.
	shared bool

	value   int64
	members int64
	classes []*class
	// orphaned is shared CPU demand that has no ready pod. A relative one is a
	// share of base.
	orphaned, base int64
	awake, stale   bool
}

const noLimit = math.MaxInt64

// class is the pods, or nodes, that get the same amount of one resource.
type class struct {
	classKey
	demand int64
	// level is the demand that the limit lets through.
	level int64
	// throttled is the CPU demand of all members beyond their limit.
	throttled int64
	members   []*member
	nodes     []int32 // of the members, apart so that a step reads little memory
	meter     metrics.Meter
}

type classKey struct {
	// source is nil for a demand that does not follow a trace.
	source   *source
	resource load.Resource
	// base is what a percentage is of, and the demand if there is no source.
	base, limit int64
}

// member is one resource of a pod, or of a node's background.
type member struct {
	class *class
	slot  int
	pod   *pod
}

func (l *Ledger) classOf(key classKey) *class {
	c := l.classes[key]
	if c == nil {
		c = l.newClass(key)
		l.classes[key] = c
	}
	return c
}

func (l *Ledger) newClass(key classKey) *class {
	c := &class{classKey: key}
	if s := key.source; s != nil {
		s.classes = append(s.classes, c)
	} else {
		l.setDemand(c, key.base)
	}
	return c
}

// move makes a member one of a class, or of none.
func (l *Ledger) move(m *member, to *class, node int32) {
	if from := m.class; from != nil {
		last := len(from.members) - 1
		from.members[m.slot], from.nodes[m.slot] = from.members[last], from.nodes[last]
		from.members[m.slot].slot, from.members[last] = m.slot, nil
		from.members, from.nodes = from.members[:last], from.nodes[:last]
		l.count(from, node, -1)
	}
	if m.class = to; to != nil {
		m.slot, to.members, to.nodes = len(to.members), append(to.members, m), append(to.nodes, node)
		l.count(to, node, +1)
		if to.resource == load.Memory && to.demand > to.limit {
			l.overLimit = append(l.overLimit, m.pod)
		}
	}
	l.settleSoon()
}

func (l *Ledger) count(c *class, node int32, sign int64) {
	l.sums[c.resource][node] += sign * c.level
	l.markStale(node)
	l.throttle(c)
	if s := c.source; s != nil {
		// A class that was empty has missed the steps since.
		if s.members += sign; s.shared || sign > 0 && len(c.members) == 1 {
			l.follow(s)
		}
	}
}

// follow has a source's value worked out anew, and kept up from then on.
func (l *Ledger) follow(s *source) {
	if !s.awake {
		l.step(s)
	}
	if !s.stale {
		s.stale, l.staleSources = true, append(l.staleSources, s)
	}
	l.settleSoon()
}

// step reads a source's value, and plans its next step.
func (l *Ledger) step(s *source) (changed bool) {
	value, until := s.curve.At(l.now())
	changed, s.value, s.awake = value != s.value, value, true
	if until <= l.cluster.World.Scenario.Duration.Std() {
		l.wakeAt(until, s)
	}
	return changed
}

// alarms let the many sources that step at one time share a timer.
type alarms struct {
	byTime map[time.Duration]*alarm
	latest *alarm
	// spare is the list of an alarm that has gone off.
	spare []*source
}

type alarm struct {
	at      time.Duration
	sources []*source
}

func (l *Ledger) wakeAt(at time.Duration, s *source) {
	a := l.alarms.latest
	if a == nil || a.at != at {
		if a = l.alarms.byTime[at]; a == nil {
			a = &alarm{at: at, sources: l.alarms.spare}
			l.alarms.byTime[at], l.alarms.spare = a, nil
			l.kernel.At(at, func() { l.ring(a) })
		}
		l.alarms.latest = a
	}
	a.sources = append(a.sources, s)
}

func (l *Ledger) ring(a *alarm) {
	delete(l.alarms.byTime, a.at)
	for _, s := range a.sources {
		if s.awake = s.members > 0 || s.shared; s.awake && l.step(s) {
			l.spread(s)
		}
	}
	l.alarms.spare = a.sources[:0]
	l.settleSoon()
}

// of is a source's value for a member whose percentages are of base.
func (s *source) of(base int64) int64 {
	const largest = 1 << 50
	switch {
	case !s.relative:
		return s.value
	case float64(s.value)*float64(base) > largest*float64(units.Whole) || s.value > largest/1000:
		return largest
	}
	return units.Fraction(s.value).Of(base)
}

// spread hands a source's value to its classes.
func (l *Ledger) spread(s *source) {
	s.stale = false
	for _, c := range s.classes {
		if len(c.members) == 0 {
			continue
		}
		demand := s.of(c.base)
		if s.shared {
			demand /= s.members
		}
		l.setDemand(c, demand)
	}
	if s.shared && s.resource == load.CPU {
		orphaned := int64(0)
		if s.members == 0 {
			orphaned = s.of(s.base)
		}
		l.unserved.Add(l.now(), orphaned-s.orphaned)
		s.orphaned = orphaned
	}
}

func (l *Ledger) setDemand(c *class, demand int64) {
	level := min(demand, c.limit)
	if delta := level - c.level; delta != 0 {
		sums := l.sums[c.resource]
		for _, node := range c.nodes {
			sums[node] += delta
			l.markStale(node)
		}
		l.Metrics.Set(&c.meter, level)
	}
	c.demand, c.level = demand, level
	l.throttle(c)
	if c.resource == load.Memory && demand > c.limit {
		for _, m := range c.members {
			l.overLimit = append(l.overLimit, m.pod)
		}
	}
}

// throttle counts the CPU that a class's limit holds back.
func (l *Ledger) throttle(c *class) {
	if c.resource != load.CPU || c.demand == c.level && c.throttled == 0 {
		return
	}
	members := int64(len(c.members))
	throttled := (c.demand - c.level) * members
	if s := c.source; s != nil && s.shared && throttled > 0 && members == s.members {
		throttled = max(s.of(c.base)-c.level*members, 0) // with what the split left over
	}
	l.unserved.Add(l.now(), throttled-c.throttled)
	c.throttled = throttled
}
