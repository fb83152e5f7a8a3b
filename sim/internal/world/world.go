// Package world is what the simulated systems are installed into. A system has an
// Install function that declares its figures, actions, controllers, invariants
// and report sections here, whether or not the scenario uses it. Install checks
// its input and plans work; nothing runs until the world settles.
package world

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/kernel"
	"github.com/fleetsim/fleetsim/sim/record"
)

// World is one run.
type World struct {
	Scenario *scenarios.Scenario
	Kernel   *kernel.Kernel
	Draws    *draw.Source
	Scheme   *runtime.Scheme
	Clusters []*Cluster
	// Figures is where figures that belong to no one cluster go; Summary reads all.
	Figures figures.Scope
	Summary *figures.Node
	// FailedIn is the event in whose effect the run failed, if it did so in one.
	FailedIn scenarios.Pos

	stream   *record.Stream
	handlers map[reflect.Type]handler
	backends map[backendKey]backend
	settled  []func()
	atEnd    []func()
	notes
	charts
}

// New returns a world of empty clusters. Unless nil, sink sees every entry.
func New(scenario *scenarios.Scenario, scheme *runtime.Scheme, sink func(*record.Entry)) *World {
	w := &World{
		Scenario: scenario, Scheme: scheme,
		Kernel: kernel.New(scenarios.DefaultStart), Draws: draw.New(scenario.Seed),
		stream:   record.NewStream(sink),
		handlers: map[reflect.Type]handler{}, backends: map[backendKey]backend{},
	}
	if scenario.StartTime != nil {
		w.Kernel.SetEpoch(*scenario.StartTime)
	}
	w.Kernel.SetSettling(true)
	w.Summary, w.Figures = figures.New()
	for _, spec := range scenario.AllClusters() {
		w.Clusters = append(w.Clusters, newCluster(w, spec))
	}
	Handle(w, w.prepareAPIFault)
	Handle(w, prepareRestart)
	return w
}

// Record stamps an entry with the time and adds it to the record.
func (w *World) Record(entry record.Entry) {
	entry.At = w.Kernel.Elapsed()
	w.stream.Write(entry)
}

// Digest is the hash of the record so far.
func (w *World) Digest() string { return w.stream.Digest() }

// OnSettled calls fn once time 0 is settled and initial has been taken, before
// the events at time 0.
func (w *World) OnSettled(fn func()) { w.settled = append(w.settled, fn) }

// AtEnd calls check when the run is over, for invariants that read everything.
func (w *World) AtEnd(check func()) { w.atEnd = append(w.atEnd, check) }

// Settle builds the state at time 0, in which nothing takes any time.
func (w *World) Settle() error {
	err := w.Kernel.Drain()
	w.Kernel.SetSettling(false)
	return err
}

// Begin starts what acts only on a settled world.
func (w *World) Begin() {
	for _, fn := range w.settled {
		fn()
	}
}

// End makes the final checks.
func (w *World) End() error {
	for _, check := range w.atEnd {
		check()
	}
	return w.Kernel.Err()
}

// Broken ends the run because one of the simulator's own invariants does not hold.
func (w *World) Broken(invariant, format string, args ...any) {
	w.Kernel.Fail(&record.InvariantError{
		Invariant: invariant, Detail: fmt.Sprintf(format, args...),
		Seed: w.Scenario.Seed, At: w.Kernel.Elapsed(),
	})
}
