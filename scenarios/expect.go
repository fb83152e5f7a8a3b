package scenarios

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/fleetsim/fleetsim/core/units"
)

// Expectation is a CEL expression over the summary, and when it must hold.
type Expectation struct {
	Pos  `json:"-"`
	Name string `json:"name"`
	// That must hold at At, or else at the end.
	That string          `json:"that"`
	At   *units.Duration `json:"at"`
	// Always must hold throughout From to Until; Eventually, at some instant in it.
	Always     string          `json:"always"`
	Eventually string          `json:"eventually"`
	From       *units.Duration `json:"from"`
	Until      *units.Duration `json:"until"`
	// ForEach names a group of figures. Each member is judged as it, with its key.
	ForEach string `json:"forEach"`
	// Where picks the members to judge.
	Where string `json:"where"`
}

// Kind is the key that holds the expression: that, always or eventually.
func (e *Expectation) Kind() string {
	switch {
	case e.Always != "":
		return "always"
	case e.Eventually != "":
		return "eventually"
	default:
		return "that"
	}
}

// Expression is the CEL source.
func (e *Expectation) Expression() string { return cmp.Or(e.Always, e.Eventually, e.That) }

// Window is the first and last instant at which the expression is judged.
func (e *Expectation) Window(duration units.Duration) (from, until units.Duration) {
	if e.That != "" {
		at := *cmp.Or(e.At, &duration)
		return at, at
	}
	return *cmp.Or(e.From, new(units.Duration)), *cmp.Or(e.Until, &duration)
}

// Validate wants one expression, and only the times that go with it.
func (e *Expectation) Validate() error {
	switch {
	case e.Expression() == "" || e.Expression() != e.That+e.Always+e.Eventually:
		return errors.New("an expectation needs exactly one of that, always and eventually")
	case e.That != "" && (e.From != nil || e.Until != nil):
		return errors.New("that is checked at one time; use at, or change it to always or eventually")
	case e.That == "" && e.At != nil:
		return fmt.Errorf("%s is checked over a window; use from and until, not at", e.Kind())
	case e.Where != "" && e.ForEach == "":
		return errors.New("where picks members of a group, so it needs forEach")
	}
	return nil
}

func (e *Expectation) fits(s *Scenario) error {
	from, until := e.Window(s.Duration)
	if last := max(from, until); last > s.Duration {
		return e.Errorf("this expectation lies at %v, beyond the duration of %v", last, s.Duration)
	}
	if from > until {
		return e.Errorf("until (%v) is before from (%v)", until, from)
	}
	return nil
}
