// Package faults decides which calls to a fake back end fail on purpose.
package faults

import (
	"slices"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/units"
)

// Outcome is what should happen to a call. The fake turns it into its own error.
type Outcome uint8

// The outcomes.
const (
	Pass Outcome = iota
	Fail
	Throttle
)

// Rule fails a share of calls.
type Rule struct {
	// Operation is the one that is hit, or empty for all.
	Operation string
	Rate      units.Fraction
	Outcome   Outcome
}

// Injector holds the rules in force on one back end. A nil one passes every call.
type Injector struct {
	purpose string
	draws   *draw.Source
	rules   []*Rule
	checked []string
}

// New returns an injector with no rules.
func New(backend string, draws *draw.Source) *Injector {
	return &Injector{purpose: "fault " + backend, draws: draws}
}

// Add puts a rule in force until remove is called.
func (i *Injector) Add(rule Rule) (remove func()) {
	i.rules = append(i.rules, &rule)
	return func() { i.rules = slices.DeleteFunc(i.rules, func(r *Rule) bool { return r == &rule }) }
}

// Checked lists the operations that have been called, in the order of their first calls.
func (i *Injector) Checked() []string { return slices.Clone(i.checked) }

// Check draws the outcome of one call.
func (i *Injector) Check(operation string) Outcome {
	if i == nil {
		return Pass
	}
	if !slices.Contains(i.checked, operation) {
		i.checked = append(i.checked, operation)
	}
	for _, rule := range i.rules {
		if (rule.Operation == "" || rule.Operation == operation) && i.draws.Stream(i.purpose, operation).Chance(rule.Rate.Float()) {
			return rule.Outcome
		}
	}
	return Pass
}
