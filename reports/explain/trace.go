package explain

import (
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/sim/record"
)

// mostSteps bounds an answer, and so the memory that it takes.
const mostSteps = 60

// trace collects every entry of the told subjects, and follows each one's cause
// back to the latest entry of that subject before it. A pod that is a cause is
// told whole, as its eviction is seldom its last entry.
func (s *search) trace(told []record.Ref) (steps []record.Entry, cut bool) {
	whole, once, wanted := map[record.Ref]bool{}, map[record.Ref]bool{}, needles{}
	for _, subject := range told {
		whole[subject] = true
		wanted.add(string(subject))
	}
	if s.kind == "node" {
		wanted.add(s.name)
	}
	for line := range s.events.Backwards() {
		if !wanted.in(line) {
			continue
		}
		e := s.events.Decode(line)
		leftNode := s.kind == "node" && e.Node == s.name && e.Kind == record.PodEvicted
		if !s.sees(e) || !whole[e.Subject] && !once[e.Subject] && !leftNode {
			continue
		}
		if cut = len(steps) == mostSteps; cut {
			break
		}
		steps = append(steps, e)
		if delete(once, e.Subject); !whole[e.Subject] {
			delete(wanted, string(e.Subject))
		}
		switch replaces := e.Kind == record.PodCreated && strings.HasPrefix(string(e.Cause), "pod/"); {
		case e.Cause == "":
			continue
		case replaces:
			whole[e.Cause] = true
		default:
			once[e.Cause] = true
		}
		wanted.add(string(e.Cause))
	}
	slices.Reverse(steps)
	return steps, cut
}
