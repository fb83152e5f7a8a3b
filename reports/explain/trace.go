package explain

import (
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/sim/record"
)

// mostSteps bounds an answer, and so the memory that it takes.
const mostSteps = 60

// trail is a history that is collected latest first. It has every entry of the
// told subjects, and for each one's cause the latest entry of that subject that
// accounts for it. A pod that was replaced or that preempted is told whole, as
// what matters is seldom its last entry.
type trail struct {
	whole map[record.Ref]bool
	// unexplained holds, by cause, the entries whose cause has yet to be found.
	unexplained map[record.Ref][]record.Entry
	wanted      needles
	// node is set if the evictions from it belong to the story.
	node string
	// worth picks the entries to keep, given the later ones. Causes are followed through all.
	worth func(e record.Entry, later []record.Entry) bool

	steps []record.Entry
	cut   bool
}

func (s *search) newTrail(told []record.Ref, worth func(record.Entry, []record.Entry) bool) *trail {
	t := &trail{whole: map[record.Ref]bool{}, unexplained: map[record.Ref][]record.Entry{}, wanted: needles{}, worth: worth}
	for _, subject := range told {
		t.whole[subject] = true
		t.wanted.add(string(subject))
	}
	if s.kind == "node" {
		t.node = s.name
		t.wanted.add(s.name)
	}
	return t
}

// follow fills the trails in one pass, and leaves their steps in the order of time.
func (s *search) follow(trails ...*trail) {
	for line := range s.events.Backwards() {
		open := false
		for _, t := range trails {
			if open = open || !t.cut; t.cut || !t.wanted.in(line) {
				continue
			}
			if e := s.events.Decode(line); s.sees(e) {
				t.consider(e)
			}
		}
		if !open {
			break
		}
	}
	for _, t := range trails {
		slices.Reverse(t.steps)
	}
}

func (t *trail) consider(e record.Entry) {
	leftNode := t.node != "" && e.Node == t.node && e.Kind == record.PodEvicted
	if explains := t.settle(e); !explains && !t.whole[e.Subject] && !leftNode {
		return
	}
	if t.worth(e, t.steps) {
		if t.cut = len(t.steps) == mostSteps; t.cut {
			return
		}
		t.steps = append(t.steps, e)
	}
	switch {
	case e.Cause == "":
		return
	case (e.Kind == record.PodCreated || e.Kind == "scheduler.preempting") && strings.HasPrefix(string(e.Cause), "pod/"):
		t.whole[e.Cause] = true
	default:
		t.unexplained[e.Cause] = append(t.unexplained[e.Cause], e)
	}
	t.wanted.add(string(e.Cause))
}

// settle strikes off the entries that e accounts for, and tells whether there were any.
func (t *trail) settle(e record.Entry) bool {
	before := len(t.unexplained[e.Subject])
	left := slices.DeleteFunc(t.unexplained[e.Subject], func(effect record.Entry) bool { return accountsFor(e, effect) })
	if t.unexplained[e.Subject] = left; len(left) == 0 {
		delete(t.unexplained, e.Subject)
		if !t.whole[e.Subject] {
			delete(t.wanted, string(e.Subject))
		}
	}
	return len(left) < before
}
