package sim

import (
	"context"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Targets are the parts of a run that a fault could have hit.
type Targets struct {
	Nodes       []*NodeTarget
	Backends    []BackendTarget
	Controllers []ControllerTarget
}

// NodeTarget is a Node as it first was, and when it existed.
type NodeTarget struct {
	Cluster     string
	Node        *corev1.Node
	From, Until time.Duration
}

// BackendTarget is a back end, with all its operations and those that were called.
type BackendTarget struct {
	Name, Cluster      string
	Operations, Called []string
}

// ControllerTarget is a controller that ran from the start.
type ControllerTarget struct{ Name, Cluster string }

// Survey is Run for a caller that wants to know what the run was made of.
func Survey(ctx context.Context, scenario *scenarios.Scenario, options Options) (*record.Report, *Targets, error) {
	var report *record.Report
	targets := &Targets{}
	err := withWorld(ctx, scenario, options, func(r *run) error {
		if err := r.checkExplore(); err != nil {
			return err
		}
		for _, c := range r.world.Clusters {
			targets.follow(c)
		}
		if err := r.play(ctx); err != nil {
			return err
		}
		for _, backend := range r.world.Backends() {
			targets.Backends = append(targets.Backends, BackendTarget(backend))
		}
		report = r.report()
		r.users.Judge(ctx, report)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return report, targets, nil
}

func (t *Targets) follow(c *world.Cluster) {
	for _, name := range c.ControllerNames() {
		t.Controllers = append(t.Controllers, ControllerTarget{Name: name, Cluster: c.Name})
	}
	live := map[string]*NodeTarget{}
	see := func(old, node *corev1.Node) {
		switch now := c.World.Kernel.Elapsed(); {
		case old == nil:
			live[node.Name] = &NodeTarget{Cluster: c.Name, Node: node, From: now, Until: math.MaxInt64}
			t.Nodes = append(t.Nodes, live[node.Name])
		case node == nil:
			live[old.Name].Until = now
		}
	}
	nodes := store.Of[corev1.Node](c.Store)
	for _, node := range nodes.List() {
		see(nil, node)
	}
	nodes.Observe(see)
}
