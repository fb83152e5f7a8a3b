package world

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Event is an entry of the timeline, in a world.
type Event struct {
	*scenarios.Event
	world *World
	rank  int
	// label is the event's name, or else its action and time, which stay the same
	// when other events are added.
	label string
	marks int
}

// Effect is what an event does each time it fires. It runs outside any process,
// so it cannot wait. An error is bad input, and ends the run.
type Effect func() error

type handler func(e *Event, settings any) (Effect, error)

// Handle registers the action whose settings are a *T. prepare is called once for
// each event, after every system is installed and before anything runs: it checks
// the settings and returns the effect. Errors are given the event's position.
func Handle[T any](w *World, prepare func(e *Event, settings *T) (Effect, error)) {
	w.handlers[reflect.TypeFor[*T]()] = func(e *Event, settings any) (Effect, error) {
		typed, _ := settings.(*T)
		return prepare(e, typed)
	}
}

// PlanEvents checks the scenario's events and puts them on the timeline.
func (w *World) PlanEvents() error {
	var problems []error
	labels := map[string]int{}
	for rank := range w.Scenario.Events {
		e := &Event{Event: &w.Scenario.Events[rank], world: w, rank: rank}
		action, settings := e.Action()
		e.label = cmp.Or(e.Name, action+"@"+e.At.String())
		if labels[e.label]++; labels[e.label] > 1 {
			e.label += fmt.Sprintf("#%d", labels[e.label])
		}
		effect, err := w.handlers[reflect.TypeOf(settings)](e, settings)
		if err != nil {
			problems = append(problems, e.blame(err))
			continue
		}
		if e.At > w.Scenario.Duration {
			e.Warn("it lies beyond the duration of %v, so it never happens", w.Scenario.Duration)
		}
		w.OnSettled(func() { e.plan(e.At.Std(), effect) })
	}
	return errors.Join(problems...)
}

func (e *Event) plan(at time.Duration, effect Effect) {
	e.world.Kernel.AtStart(at, e.rank, func() {
		if e.refused() {
			e.Warn("the cluster's API is down, so it has no effect")
		} else {
			e.record(record.EventFired)
			if e.world.Kernel.Fail(e.blame(effect())); e.world.Kernel.Err() != nil {
				e.world.FailedIn = e.Pos
			}
		}
		if next := at + e.Every.Std(); next > at && next <= e.End() {
			e.plan(next, effect)
		}
	})
}

func (e *Event) record(kind record.Kind) {
	action, _ := e.Action()
	e.world.Record(record.Entry{Kind: kind, Cluster: e.Event.Cluster, Subject: e.Ref(), Reason: action})
	const mostMarksEach = 10 // so that an event that repeats does not bury the others
	if e.marks++; e.marks <= mostMarksEach {
		label := action
		if e.Name != "" && e.Name != action {
			label = e.Name + " (" + action + ")"
		}
		if kind == record.EventUndone {
			label += " ends"
		}
		e.world.marks = append(e.world.marks, record.Mark{At: e.world.Kernel.Elapsed(), Label: label})
	}
}

func (e *Event) blame(err error) error {
	if err == nil {
		return nil
	}
	action, _ := e.Action()
	return e.Wrap(fmt.Errorf("%s: %w", action, err))
}

// End is the last instant at which the event may act: its until, or the run's end.
func (e *Event) End() time.Duration {
	return min(*cmp.Or(e.Until, &e.world.Scenario.Duration), e.world.Scenario.Duration).Std()
}

// Ref names the event as the cause of entries, and as the subject of draws.
func (e *Event) Ref() record.Ref { return record.Event(e.label) }

// Cluster is the one that the event names, or the only one.
func (e *Event) Cluster() (*Cluster, error) { return e.world.Cluster(e.Event.Cluster) }

// Warn adds a warning about this event to the report.
func (e *Event) Warn(format string, args ...any) {
	e.world.Warn("event %s (%s): %s", e.label, e.Short(), fmt.Sprintf(format, args...))
}

// UndoAfter calls undo when d has passed, ahead of that instant's events. With a
// nil d it never does.
func (e *Event) UndoAfter(d *units.Duration, undo func()) {
	k := e.world.Kernel
	if d != nil && *d <= e.world.Scenario.Duration {
		k.AtStart(k.Elapsed()+d.Std(), e.rank-len(e.world.Scenario.Events), func() {
			e.record(record.EventUndone)
			undo()
		})
	}
}
