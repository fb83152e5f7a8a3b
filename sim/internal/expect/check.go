package expect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"cel.dev/cel-go/cel"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/kernel"
	"github.com/fleetsim/fleetsim/sim/record"
)

// check is one expectation over its window. It has a subject for each key of its
// forEach, or else a single one with no key.
type check struct {
	judge            *Judge
	spec             *scenarios.Expectation
	from, until      time.Duration
	condition, where cel.Program
	forEach          []string

	opened, closed bool
	group          *figures.Node
	subjects       map[string]*subject
	awake          []*subject
	poll           *kernel.Timer
	// selected counts the subjects that pass where: now, or for eventually, ever.
	selected int
	wasEmpty bool
	failures []record.Failure
}

func newCheck(j *Judge, compiler *compiler, spec *scenarios.Expectation, duration units.Duration) (*check, error) {
	from, until := spec.Window(duration)
	c := &check{judge: j, spec: spec, from: from.Std(), until: until.Std(), subjects: map[string]*subject{}}
	var it *figures.Node
	var err error
	if spec.ForEach != "" {
		if c.forEach, it, err = compiler.group(spec.ForEach); err != nil {
			return nil, spec.Errorf("forEach %q: %w", spec.ForEach, err)
		}
	}
	if spec.Where != "" {
		if c.where, err = compiler.condition(spec.Where, it); err != nil {
			return nil, spec.Errorf("where %q: %w", spec.Where, err)
		}
	}
	if c.condition, err = compiler.condition(spec.Expression(), it); err != nil {
		return nil, spec.Errorf("%s %q: %w", spec.Kind(), spec.Expression(), err)
	}
	return c, nil
}

func (c *check) eventually() bool { return c.spec.Eventually != "" }

func (c *check) open() {
	c.opened, c.judge.due = true, true
	if c.forEach == nil {
		c.wake("")
	}
}

// findGroup may have to wait: the group can lie inside a key that comes later.
func (c *check) findGroup() {
	group := c.judge.summary
	for _, name := range c.forEach {
		if group.Member(name) == nil {
			group.OnChange(func() { c.judge.due = true })
			return
		}
		group = group.Member(name)
	}
	c.group = group
	group.OnMember(c.wake)
	for _, key := range group.Names() {
		c.wake(key)
	}
}

func (c *check) wake(key string) {
	if c.subjects[key] == nil {
		c.subjects[key] = &subject{check: c, key: key, watching: map[*figures.Node]bool{}}
	}
	c.subjects[key].wake()
}

func (c *check) wakeAll() {
	c.judge.due = true
	for _, s := range c.subjects {
		s.wake()
	}
}

// startPolling keeps to a grid from the start of the window.
func (c *check) startPolling() {
	k := c.judge.kernel
	if next := k.Elapsed() + pollPeriod - (k.Elapsed()-c.from)%pollPeriod; !c.poll.Active() && next < c.until {
		c.poll = k.At(next, func() {
			for _, s := range c.subjects {
				if s.polled {
					s.wake()
				}
			}
		})
	}
}

func (c *check) run() {
	if !c.opened || c.closed {
		return
	}
	if c.forEach != nil && c.group == nil {
		c.findGroup()
	}
	last := c.judge.kernel.Elapsed() >= c.until
	slices.SortFunc(c.awake, func(a, b *subject) int { return cmp.Compare(a.key, b.key) })
	for _, s := range c.awake {
		s.awake = false
		s.evaluate(last)
	}
	c.awake = c.awake[:0]
	if c.selected == 0 && !c.wasEmpty && (last || !c.eventually()) {
		c.wasEmpty = true
		c.fail(record.Failure{Message: c.emptyMessage()})
	}
	c.closed = last
}

func (c *check) emptyMessage() string {
	if len(c.subjects) > 0 && c.where != nil {
		return fmt.Sprintf("forEach is empty: where picks none of the %d in %s, such as %s",
			len(c.subjects), c.spec.ForEach, slices.Min(slices.Collect(maps.Keys(c.subjects))))
	}
	return "forEach is empty: there is nothing in " + c.spec.ForEach
}

func (c *check) fail(failure record.Failure) {
	failure.AtSeconds = c.judge.kernel.Elapsed().Seconds()
	c.failures = append(c.failures, failure)
	c.judge.failed = true
}

func (c *check) verdict() record.Expectation {
	verdict := record.Expectation{
		Name: cmp.Or(c.spec.Name, c.spec.Expression()), Kind: c.spec.Kind(), Expression: c.spec.Expression(),
		Source: c.spec.Short(), Passed: len(c.failures) == 0, Failures: c.failures,
	}
	if verdict.Passed {
		return verdict
	}
	verdict.Message = c.failures[0].String()
	if c.eventually() && !c.wasEmpty {
		verdict.Message = fmt.Sprintf("never true from %s; %s", record.FormatSeconds(c.from.Seconds()), verdict.Message)
	}
	if others := len(c.failures) - 1; others > 0 {
		verdict.Message += fmt.Sprintf(" (and %d more)", others)
	}
	return verdict
}
