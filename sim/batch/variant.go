// Package batch makes many runs of scenarios: a run for each combination of a
// matrix, on every core.
package batch

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Variant is a scenario with some settings chosen.
type Variant struct {
	Document *scenarios.Document
	// Values are the choices, by path.
	Values map[string]record.Value
}

// valueOf shows a number as a number, and anything else as it was written.
func valueOf(text string) (value record.Value) {
	if json.Unmarshal([]byte(text), &value) != nil {
		return record.Text(text)
	}
	return value
}

// Run plays the variant, and names its choices in the report.
func (v Variant) Run(ctx context.Context, options sim.Options) (*record.Report, error) {
	scenario, err := v.Document.Scenario()
	if err != nil {
		return nil, err
	}
	result, err := sim.Run(ctx, scenario, options)
	if err != nil {
		return nil, err
	}
	result.Report.Values = v.Values
	return result.Report, nil
}

// Expand returns a variant for each combination of v's matrix: only v, if it has none.
func Expand(ctx context.Context, v Variant, options sim.Options) ([]Variant, error) {
	plain, axes, err := v.Document.Matrix()
	if err != nil {
		return nil, err
	}
	// The zones and pools that each stands for can depend on the other axes.
	slices.SortStableFunc(axes, func(a, b scenarios.Axis) int { return min(1, len(a.Each)) - min(1, len(b.Each)) })
	return Cross(ctx, Variant{Document: plain, Values: v.Values}, axes, options)
}

// Cross returns a variant of v for each combination of the axes. The last changes fastest.
func Cross(ctx context.Context, v Variant, axes []scenarios.Axis, options sim.Options) ([]Variant, error) {
	limits, err := v.Document.Limits()
	if err != nil {
		return nil, err
	}
	variants := []Variant{v}
	for _, axis := range axes {
		var wider []Variant
		for _, variant := range variants {
			more, err := variant.along(ctx, axis, options)
			if err != nil {
				return nil, err
			}
			if wider = append(wider, more...); len(wider) > limits.Runs {
				return nil, axis.Errorf("this makes more than %d runs; raise limits.runs if that is meant", limits.Runs)
			}
		}
		variants = wider
	}
	return variants, nil
}

func (v Variant) along(ctx context.Context, axis scenarios.Axis, options sim.Options) (variants []Variant, err error) {
	values := axis.Values
	if axis.Each != "" {
		if values, err = v.each(ctx, axis, options); err != nil {
			return nil, err
		}
	}
	variants = make([]Variant, len(values))
	secret := axis.MayBeSecret()
	for i, value := range values {
		if variants[i].Document, err = v.Document.Set(axis.Path, value, axis.String()); err != nil {
			return nil, err
		}
		if secret {
			value = fmt.Sprint("choice ", i+1)
		}
		variants[i].Values = map[string]record.Value{}
		maps.Copy(variants[i].Values, v.Values)
		variants[i].Values[axis.Path] = valueOf(value)
	}
	return variants, nil
}

// each lists the zones, pools or clusters that have a node at time 0. Events are
// left out of that trial, since they may lack the very value being looked for.
func (v Variant) each(ctx context.Context, axis scenarios.Axis, options sim.Options) ([]string, error) {
	doc, err := v.Document.With("events=null", "expect=null")
	if err != nil {
		return nil, err
	}
	options.Apply, options.Until = sim.Release{}, new(time.Duration)
	report, err := Variant{Document: doc}.Run(ctx, options)
	if err != nil {
		return nil, err
	}
	var values []string
	group := report.Summary.Members[axis.Each]
	for _, name := range slices.Sorted(maps.Keys(group.Members)) {
		if ready, counted := group.Get(name, "ready").Number(); name != "" && (ready > 0 || !counted) {
			values = append(values, strconv.Quote(name))
		}
	}
	if len(values) == 0 {
		return nil, axis.Errorf("matrix: each finds no %s with a node", axis.Each)
	}
	return values, nil
}
