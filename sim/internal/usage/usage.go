// Package usage keeps the truth about what pods and nodes use, by the scenario's
// rules. It throttles CPU, has the kubelet act on memory, and feeds the metrics
// back end.
package usage

import (
	"errors"
	"slices"
	"strconv"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/traces"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/fleet"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

// System is the usage of every cluster.
type System struct {
	// Traces loads the scenario's traces, aligned with one another.
	Traces *traces.Library

	ledgers  map[*world.Cluster]*Ledger
	machines *fleet.System
}

// The entries of freezeMetrics.
const (
	MetricsFrozen record.Kind = "metrics.frozen"
	MetricsThawed record.Kind = "metrics.thawed"
)

// Install reads the usage rules and their traces.
func Install(w *world.World, library *traces.Library, pods *census.System, objects *intake.System, machines *fleet.System) (*System, error) {
	s := &System{Traces: library, ledgers: map[*world.Cluster]*Ledger{}, machines: machines}
	world.Handle(w, s.prepareFreeze)
	if err := library.Check(); err != nil {
		return nil, err
	}
	var problems []error
	for _, c := range w.Clusters {
		l := newLedger(c, pods.Of(c))
		s.ledgers[c] = l
		if len(c.Spec.Usage) > 0 {
			l.Model()
			problems = append(problems, s.addRules(l, objects.Upcoming(c)))
		}
		l.observe()
		c.Section(l.section)
	}
	return s, errors.Join(problems...)
}

// Of returns the usage of one cluster.
func (s *System) Of(c *world.Cluster) *Ledger { return s.ledgers[c] }

func (s *System) addRules(l *Ledger, upcoming []census.WorkloadID) error {
	l.rules.byWorkload = map[census.WorkloadID][]*rule{}
	for order := range l.cluster.Spec.Usage {
		spec := &l.cluster.Spec.Usage[order]
		r, err := l.loadRule(spec, order, s.Traces)
		switch {
		case err != nil:
		case spec.IsBackground():
			err = s.addNodeRule(l, r)
		default:
			err = l.addPodRule(r, upcoming)
		}
		if err != nil {
			return spec.Wrap(err)
		}
	}
	return nil
}

func (s *System) addNodeRule(l *Ledger, r *rule) error {
	l.rules.forNodes = append(l.rules.forNodes, r)
	if r.Nodes == nil {
		return nil
	}
	machines := s.machines.Of(l.cluster)
	if r.Nodes.Count != nil {
		for _, picked := range machines.Pick(r.Nodes, r.subject) {
			r.nodes = append(r.nodes, picked.Name)
		}
	}
	return machines.Check(r.Nodes)
}

func (l *Ledger) addPodRule(r *rule, upcoming []census.WorkloadID) error {
	l.rules.forPods, l.rules.anyShared = append(l.rules.forPods, r), l.rules.anyShared || r.Shared
	if r.Workload == "" {
		l.rules.file(r)
		return nil
	}
	ids := copiesOf(r.Workload, l.cluster.Spec.Workloads)
	if ids == nil {
		id, err := l.census.Resolve(r.Workload, upcoming...)
		if err != nil {
			return err
		}
		ids = append(ids, id)
	}
	for _, id := range ids {
		l.rules.byWorkload[id] = append(l.rules.byWorkload[id], r)
	}
	return nil
}

// copiesOf lists the copies of the shorthand workload that a name means, if it has any.
func copiesOf(written string, workloads []scenarios.Workload) (ids []census.WorkloadID) {
	at := slices.IndexFunc(workloads, func(w scenarios.Workload) bool {
		return w.Copies > 1 && census.WorkloadID{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}.Matches(written)
	})
	for i := 0; at >= 0 && i < workloads[at].Copies; i++ {
		w := &workloads[at]
		ids = append(ids, census.WorkloadID{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name + "-" + strconv.Itoa(i)})
	}
	return ids
}

func (s *System) prepareFreeze(e *world.Event, freeze *scenarios.FreezeMetrics) (world.Effect, error) {
	c, err := e.Cluster()
	if err != nil {
		return nil, err
	}
	targets, err := s.machines.Of(c).Targets(e, &freeze.NodeSelector)
	return func() error {
		backend, nodes := s.Of(c).Metrics, targets()
		note := func(kind record.Kind, n *fleet.Node) {
			c.Record(record.Entry{Kind: kind, Subject: record.Node(n.Name), Cause: e.Ref()})
		}
		thaws := make([]func(), len(nodes))
		for i, n := range nodes {
			thaws[i] = backend.Freeze(backend.Node(n.Name))
			note(MetricsFrozen, n)
		}
		e.UndoAfter(freeze.For, func() {
			for i, thaw := range thaws {
				thaw()
				note(MetricsThawed, nodes[i])
			}
		})
		return nil
	}, err
}
