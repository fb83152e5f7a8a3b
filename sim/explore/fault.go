package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// fault is one event, or a lagging cache, which lasts the whole run.
type fault struct {
	kind    scenarios.FaultKind
	cluster string
	// length is how long the fault lasts, or by how much the cache lags.
	at, length units.Duration
	nodes      []string
	// target is a zone, a back end or a controller.
	target    string
	operation string
	errorRate units.Fraction
	throttle  bool
}

type schedule []fault

// lasts tells whether the fault is undone after its length.
func (f fault) lasts() bool {
	return f.kind != scenarios.FaultRemoveNodes && f.kind != scenarios.FaultPreemptNodes && f.kind != scenarios.FaultCacheLag
}

// event writes the fault as an item of a scenario's events.
func (f fault) event(name string) string {
	var settings []string
	switch f.kind {
	case scenarios.FaultFailZone, scenarios.FaultStockout:
		settings = append(settings, "zone: "+source.YAMLScalar(f.target))
	case scenarios.FaultRestart:
		settings = append(settings, "name: "+source.YAMLScalar(f.target))
	case scenarios.FaultAPI:
		settings = f.apiSettings()
	}
	if len(f.nodes) > 0 {
		names := make([]string, len(f.nodes))
		for i, node := range f.nodes {
			names[i] = source.YAMLScalar(node)
		}
		settings = append(settings, "names: ["+strings.Join(names, ", ")+"]")
	}
	if f.lasts() && f.length > 0 {
		settings = append(settings, "for: "+f.length.String())
	}
	where := ""
	if f.cluster != "" {
		where = " cluster: " + source.YAMLScalar(f.cluster) + ","
	}
	return fmt.Sprintf("{name: %s, at: %v,%s %s: {%s}}", name, f.at, where, f.kind, strings.Join(settings, ", "))
}

func (f fault) apiSettings() []string {
	settings := []string{"backend: " + source.YAMLScalar(f.target)}
	if f.operation != "" {
		settings = append(settings, "operation: "+source.YAMLScalar(f.operation))
	}
	if f.errorRate < units.Whole {
		settings = append(settings, "errorRate: "+f.errorRate.String())
	}
	if f.throttle {
		settings = append(settings, "throttle: true")
	}
	return settings
}

const (
	lagPath = "backends.kubernetes.cacheLag"
	origin  = "explore"
)

// written gives a schedule's events in time order, and its cache lag if it has one.
func (g *ground) written(faults schedule) (events []string, lag string) {
	number := 0
	name := func() string { return fmt.Sprint("fault-", number) }
	for _, f := range slices.SortedStableFunc(slices.Values(faults), func(a, b fault) int { return cmp.Compare(a.at, b.at) }) {
		if f.kind == scenarios.FaultCacheLag {
			lag = f.length.String()
			continue
		}
		number++
		for slices.ContainsFunc(g.scenario.Events, func(e scenarios.Event) bool { return e.Name == name() }) {
			number++
		}
		events = append(events, f.event(name()))
	}
	return events, lag
}

// lines gives a line for each fault.
func (g *ground) lines(faults schedule) []string {
	events, lag := g.written(faults)
	if lag != "" {
		return append([]string{lagPath + "=" + lag}, events...)
	}
	return append([]string{}, events...)
}

// overlay returns the scenario with the faults in it.
func (g *ground) overlay(faults schedule) (*scenarios.Document, error) {
	events, lag := g.written(faults)
	doc, err := g.Document.WithEvents(nil, events, origin)
	if err != nil || lag == "" {
		return doc, err
	}
	return doc.Set(lagPath, lag, origin)
}
