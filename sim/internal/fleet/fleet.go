// Package fleet runs the machines under the clusters' nodes: pools, dumped nodes,
// the actions that add, fail, drain and replace them, and the bill.
package fleet

import (
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/fakes/gce"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// System is the GCE project, and each cluster's part of it.
type System struct {
	// API is the project as controllers see it.
	API compute.API

	world    *world.World
	cloud    *gce.Cloud
	clusters []*Cluster
	peak     peak
}

// Cluster is the machines of one cluster.
type Cluster struct {
	*world.Cluster

	system  *System
	census  *census.Cluster
	account *gce.Account
	objects store.Table[*corev1.Node]
	// prefix turns a node's name into its instance's, which all clusters share.
	prefix string

	pools  []*Pool
	byName map[string]*Pool
	shapes map[*gce.Template]*shape
	nodes  map[string]*Node // those that have a VM
	joined []*Node          // those that have a Node object too, in no order
	onJoin []func(*Node)
	// upcoming are the Nodes that events will apply.
	upcoming []*corev1.Node

	outages  []*outage
	counts   *counts
	ledger   *ledger
	drains   *drains
	upgrades *upgrades
}

// Install makes the pools, and a machine for every Node that is in a store or comes later.
func Install(w *world.World, pods *census.System, objects *intake.System) (*System, error) {
	s := &System{world: w, cloud: gce.New(w.Kernel, w.Draws, w.Scenario.Backends.GCE.Config)}
	s.cloud.MachineLimit = w.Scenario.Limits.Nodes
	s.API = gce.NewClient(s.cloud, w.Faults("gce", gce.Operations()), figures.NewCalls(w.Figures.At("calls", "gce")).Count)
	s.peak.most = w.Figures.At("nodes", "peak").Count()
	var problems []error
	for _, cluster := range w.Clusters {
		c := s.newCluster(cluster, pods.Of(cluster))
		s.clusters, c.upcoming = append(s.clusters, c), objects.UpcomingNodes(cluster)
		problems = append(problems, c.populate(objects.Retired(cluster)))
	}
	s.handleActions()
	return s, errors.Join(problems...)
}

func (s *System) newCluster(cluster *world.Cluster, pods *census.Cluster) *Cluster {
	c := &Cluster{
		Cluster: cluster, system: s, census: pods, objects: store.Of[corev1.Node](cluster.Store),
		byName: map[string]*Pool{}, shapes: map[*gce.Template]*shape{}, nodes: map[string]*Node{},
	}
	if c.Name != "" {
		c.prefix = c.Name + "-"
	}
	c.account = gce.NewAccount(c.machineChanged)
	c.counts, c.ledger, c.drains, c.upgrades = newCounts(c), newLedger(c), newDrains(c), newUpgrades(c)
	c.World.AtEnd(c.checkNoLeak)
	return c
}

// populate gives the cluster its machines at time 0.
func (c *Cluster) populate(retired []*intake.Retired) error {
	stored := c.objects.List()
	if err := c.system.cloud.Room(len(stored)); err != nil {
		return c.Spec.Wrap(err)
	}
	adopted, err := c.adoptions(stored, retired)
	if err != nil {
		return err
	}
	for _, node := range stored {
		c.counts.see(nil, node)
	}
	c.objects.Observe(c.nodeChanged)
	for i := range c.Spec.NodePools {
		spec := &c.Spec.NodePools[i]
		if err := c.addPool(spec, adopted[spec.Name]); err != nil {
			return spec.Wrap(err)
		}
	}
	for _, node := range stored {
		c.enrol(node)
	}
	return nil
}

// Of returns a cluster's machines.
func (s *System) Of(cluster *world.Cluster) *Cluster {
	for _, c := range s.clusters {
		if c.Cluster == cluster {
			return c
		}
	}
	return nil
}

func (s *System) handleActions() {
	handle(s, (*Cluster).prepareAdd)
	handle(s, (*Cluster).prepareRemove)
	handle(s, (*Cluster).prepareFail)
	handle(s, (*Cluster).prepareCordon)
	handle(s, (*Cluster).prepareTaint)
	handle(s, (*Cluster).prepareDrain)
	handle(s, (*Cluster).preparePreempt)
	handle(s, (*Cluster).prepareChurn)
	handle(s, (*Cluster).prepareUpgrade)
	world.Handle(s.world, s.prepareFailZone)
	world.Handle(s.world, s.prepareStockout)
}

// handle registers an action on the nodes of one cluster.
func handle[T any](s *System, prepare func(*Cluster, *world.Event, *T) (world.Effect, error)) {
	world.Handle(s.world, func(e *world.Event, settings *T) (world.Effect, error) {
		cluster, err := e.Cluster()
		if err != nil {
			return nil, err
		}
		return prepare(s.Of(cluster), e, settings)
	})
}
