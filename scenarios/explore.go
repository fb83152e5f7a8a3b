package scenarios

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// Explore says which faults a search may lay over the scenario. A run ignores it.
type Explore struct {
	Pos `json:"-"`
	// Runs is how many schedules are tried, and MaxFaults how many faults each may have.
	Runs      int `json:"runs"`
	MaxFaults int `json:"maxFaults"`
	// Faults default to those of the usual ones that apply to the scenario.
	Faults []FaultKind `json:"faults"`

	// Faults start at From or later, last at most Longest, and are over by Until.
	From    units.Duration  `json:"from"`
	Until   *units.Duration `json:"until"`
	Longest *units.Duration `json:"longest"`

	// Nodes are those that may be hit. Its count is the most that one fault takes.
	Nodes NodeSelector `json:"nodes"`
	// Zones, Backends and Controllers default to all that the scenario uses.
	Zones       []string       `json:"zones"`
	Backends    []string       `json:"backends"`
	Controllers []string       `json:"controllers"`
	MaxCacheLag units.Duration `json:"maxCacheLag"`
}

// SetDefaults sets the documented defaults.
func (e *Explore) SetDefaults() { e.Runs, e.MaxFaults, e.MaxCacheLag = 200, 3, 10*units.Second }

// Validate refuses a search that could try nothing.
func (e *Explore) Validate() error {
	const mostFaults = 100
	switch {
	case e.Runs == 0:
		return errors.New("runs must be 1 or more")
	case e.MaxFaults == 0 || e.MaxFaults > mostFaults:
		return fmt.Errorf("maxFaults must be from 1 to %d", mostFaults)
	case e.Faults != nil && len(e.Faults) == 0:
		return errors.New("faults is empty; name some, or leave it out for the usual ones")
	case e.Until != nil && *e.Until < e.From+units.Second:
		return fmt.Errorf("until (%v) must be at least 1s after from (%v)", *e.Until, e.From)
	case e.Longest != nil && *e.Longest < units.Second:
		return errors.New("longest must be 1s or more")
	}
	return nil
}

// FaultKind is the key of an action, or cacheLag.
type FaultKind string

// The faults that a search can use.
const (
	FaultFailNodes     FaultKind = "failNodes"
	FaultRemoveNodes   FaultKind = "removeNodes"
	FaultDrainNodes    FaultKind = "drainNodes"
	FaultPreemptNodes  FaultKind = "preemptNodes"
	FaultFailZone      FaultKind = "failZone"
	FaultAPI           FaultKind = "apiFault"
	FaultFreezeMetrics FaultKind = "freezeMetrics"
	FaultRestart       FaultKind = "restartController"
	FaultCacheLag      FaultKind = "cacheLag"
	FaultStockout      FaultKind = "stockout"
	FaultFailCluster   FaultKind = "failCluster"
)

// UsualFaults are those of a search that names none.
func UsualFaults() []FaultKind {
	return []FaultKind{
		FaultFailNodes, FaultRemoveNodes, FaultDrainNodes, FaultPreemptNodes, FaultFailZone,
		FaultAPI, FaultFreezeMetrics, FaultRestart, FaultCacheLag,
	}
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *FaultKind) UnmarshalText(text []byte) error {
	var known []string
	for _, kind := range append(UsualFaults(), FaultStockout, FaultFailCluster) {
		known = append(known, string(kind))
	}
	if *k = FaultKind(text); !slices.Contains(known, string(text)) {
		return source.Unknown("fault", string(text), known)
	}
	return nil
}

// WithEvents returns the document with more events, each in YAML, before and after
// its own. Errors in them are blamed on origin.
func (d *Document) WithEvents(before, after []string, origin string) (*Document, error) {
	if len(before)+len(after) == 0 {
		return d, nil
	}
	changed, err := d.Set("events", "[]", origin)
	if err != nil {
		return nil, err
	}
	events := member(changed.root, "events")
	for _, text := range slices.Concat(before, after) {
		event, err := changed.parseValue(text, events.Line)
		if err != nil {
			return nil, Pos{File: origin}.Wrap(err)
		}
		events.Content = append(events.Content, event)
	}
	if own := member(d.root, "events"); own != nil {
		events.Content = slices.Insert(events.Content, len(before), own.Content...)
	}
	events.Style &^= yaml.FlowStyle
	return changed, nil
}
