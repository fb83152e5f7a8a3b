// Package expect judges a scenario's expectations against the live summary.
package expect

import (
	"errors"
	"time"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/kernel"
	"github.com/fleetsim/fleetsim/sim/record"
)

// pollPeriod is how often figures that change without notice are read.
const pollPeriod = 15 * time.Second

// Why says what holds back the subject of the figure at path, or nothing.
type Why func(path []string) string

// Judge holds the expectations of one run.
type Judge struct {
	kernel           *kernel.Kernel
	summary, initial *figures.Node
	usesInitial      bool
	why              Why
	checks           []*check
	due              bool
	failed           bool
}

// New compiles the expectations. Every system must have declared its figures.
func New(scenario *scenarios.Scenario, k *kernel.Kernel, summary *figures.Node, why Why) (*Judge, error) {
	j := &Judge{kernel: k, summary: summary, why: why}
	if len(scenario.Expect) == 0 {
		return j, nil
	}
	compiler, err := newCompiler(summary)
	if err != nil {
		return nil, err
	}
	var problems []error
	for i := range scenario.Expect {
		c, err := newCheck(j, compiler, &scenario.Expect[i], scenario.Duration)
		j.checks, problems = append(j.checks, c), append(problems, err)
	}
	j.usesInitial = compiler.usesInitial
	return j, errors.Join(problems...)
}

// Begin takes initial from the settled world, and plans the windows.
func (j *Judge) Begin() {
	if j.usesInitial {
		j.initial = j.summary.Freeze()
	}
	for _, c := range j.checks {
		j.kernel.At(c.from, c.open)
		j.kernel.At(c.until, c.wakeAll)
	}
}

// Check judges whatever has changed. Call it as each instant ends.
func (j *Judge) Check() {
	if j.due {
		j.due = false
		for _, c := range j.checks {
			c.run()
		}
	}
}

// Failed tells whether some expectation has failed for good.
func (j *Judge) Failed() bool { return j.failed }

// Verdicts lists the expectations that are decided, which at the end is all.
func (j *Judge) Verdicts() []record.Expectation {
	verdicts := []record.Expectation{}
	for _, c := range j.checks {
		if c.closed || len(c.failures) > 0 {
			verdicts = append(verdicts, c.verdict())
		}
	}
	return verdicts
}
