package expect

import (
	"errors"

	"cel.dev/cel-go/interpreter"

	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/record"
)

// subject is the state of a check for one key.
type subject struct {
	check    *check
	key      string
	watching map[*figures.Node]bool
	awake    bool
	polled   bool
	selected bool
	decided  bool
}

func (s *subject) wake() {
	if c := s.check; !s.awake && !s.decided && c.opened && !c.closed {
		s.awake, c.judge.due = true, true
		c.awake = append(c.awake, s)
	}
}

func (s *subject) dependOn(node *figures.Node) {
	if !s.watching[node] {
		s.watching[node] = true
		node.OnChange(s.wake)
	}
	if node.IsPolled() {
		s.polled = true
		s.check.startPolling()
	}
}

var errGone = errors.New("it went away before the expression was true")

// evaluate judges the subject at this instant; last says that the window ends.
func (s *subject) evaluate(last bool) {
	c, r := s.check, &reading{subject: s}
	selected, err := s.isSelected(r)
	s.setSelected(selected || s.selected && c.eventually())
	holds := false
	switch {
	case !s.selected:
		return
	case !selected:
		err = errGone
	case err == nil:
		holds, err = r.holds(c.condition)
	}
	if _, tooCostly := errors.AsType[interpreter.EvalCancelledError](err); tooCostly {
		c.judge.kernel.Fail(c.spec.Errorf("this expectation takes too long to evaluate; use forEach, or fewer nested loops"))
	}
	if holds {
		s.decided = c.eventually()
	} else if last || !c.eventually() {
		s.decided = true
		c.fail(s.failure(r, err))
	}
}

// isSelected takes a where that has no answer as a yes, so that it fails and says why.
func (s *subject) isSelected(r *reading) (bool, error) {
	switch c := s.check; {
	case c.forEach != nil && c.group.Member(s.key) == nil:
		return false, nil
	case c.where == nil:
		return true, nil
	default:
		picked, err := r.holds(c.where)
		return picked || err != nil, err
	}
}

func (s *subject) setSelected(selected bool) {
	if s.selected {
		s.check.selected--
	}
	if s.selected = selected; selected {
		s.check.selected++
	}
}

// mostValues keeps a failed loop over every workload readable. The last figures
// read are the ones that decided it.
const mostValues = 12

func (s *subject) failure(r *reading, err error) record.Failure {
	failure := record.Failure{Key: s.key, Values: map[string]record.Value{}}
	if err != nil {
		failure.Message = err.Error()
	}
	for _, figure := range r.read[max(0, len(r.read)-mostValues):] {
		failure.Values[figure.at.String()] = figure.value
		if err == nil && !figure.at.frozen {
			if why := s.check.judge.why(figure.at.path()); why != "" {
				failure.Message = why
			}
		}
	}
	return failure
}
