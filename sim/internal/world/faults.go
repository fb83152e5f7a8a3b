package world

import (
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/fakes/faults"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

type backendKey struct {
	name    string
	cluster *Cluster // nil for one that all clusters share
}

type backend struct {
	injector   *faults.Injector
	operations []string
}

// Faults makes a shared back end a target of apiFault, and returns the injector
// that its fake must ask on every call.
func (w *World) Faults(name string, operations []string) *faults.Injector {
	injector := faults.New(name, w.Draws)
	w.backends[backendKey{name: name}] = backend{injector, operations}
	return injector
}

// Faults is World.Faults for a back end that each cluster has its own of.
func (c *Cluster) Faults(name string, operations []string) *faults.Injector {
	injector := faults.New(name, c.Draws)
	c.World.backends[backendKey{name, c}] = backend{injector, operations}
	return injector
}

func (w *World) prepareAPIFault(e *Event, fault *scenarios.APIFault) (Effect, error) {
	target, err := w.backendOf(e, strings.ToLower(fault.Backend))
	if err != nil {
		return nil, err
	}
	rule := faults.Rule{Rate: fault.ErrorRate.Fraction, Outcome: faults.Fail}
	if fault.Throttle {
		rule.Outcome = faults.Throttle
	}
	if fault.Operation != "" {
		at := slices.IndexFunc(target.operations, func(name string) bool { return strings.EqualFold(name, fault.Operation) })
		if at < 0 {
			return nil, source.Unknown(fault.Backend+" operation", fault.Operation, target.operations)
		}
		rule.Operation = target.operations[at]
	}
	return func() error {
		e.UndoAfter(fault.For, target.injector.Add(rule))
		return nil
	}, nil
}

func (w *World) backendOf(e *Event, name string) (backend, error) {
	if shared, ok := w.backends[backendKey{name: name}]; ok {
		return shared, nil
	}
	var names []string
	for key := range w.backends {
		names = append(names, key.name)
	}
	if slices.Sort(names); !slices.Contains(names, name) {
		return backend{}, source.Unknown("backend", name, slices.Compact(names))
	}
	cluster, err := e.Cluster()
	return w.backends[backendKey{name, cluster}], err
}
