package world

import (
	"fmt"
	"strings"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/fakes/faults"
	"github.com/fleetsim/fleetsim/fakes/kube"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/clients"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Cluster is one Kubernetes cluster of a world.
type Cluster struct {
	World *World
	// Name is empty unless the scenario has a clusters section.
	Name    string
	Spec    scenarios.Cluster
	Draws   *draw.Source
	Figures figures.Scope
	Store   *store.Store
	API     *apiserver.Server
	Kube    *kube.Cluster
	Clients *clients.Clients

	apiFaults   *faults.Injector
	controllers []*running
	outages     []*outage
}

func newCluster(w *World, spec scenarios.Cluster) *Cluster {
	c := &Cluster{World: w, Name: spec.Name, Spec: spec, Draws: w.Draws, Figures: w.Figures}
	if c.Name != "" {
		c.Draws, c.Figures = w.Draws.For(c.Name), w.Figures.Cluster(c.Name)
	}
	c.Store = store.New(w.Kernel, c.Draws, w.Scheme)
	c.Store.Limits = store.Limits{Objects: w.Scenario.Limits.Objects, WritesPerSecond: w.Scenario.Limits.WritesPerSecond}
	// Writes that are made late would reach a lagging cache later still.
	c.Store.Lazy = w.Scenario.Backends.Kubernetes.CacheLag == 0
	c.API = apiserver.New(c.Store)
	config := w.Scenario.Backends.Kubernetes.Config
	config.Network = len(w.Clusters)
	c.Kube = kube.New(c.API, config)
	c.apiFaults = c.Faults("kubernetes", clients.Operations())
	c.Clients = clients.New(c.API, clients.Options{
		CacheLag: w.Scenario.Backends.Kubernetes.CacheLag.Std(),
		Faults:   c.apiFaults,
		Calls:    figures.NewCalls(c.Figures.At("calls", "kubernetes")),
	})
	return c
}

// Cluster finds a cluster by name. An empty name means the only one.
func (w *World) Cluster(name string) (*Cluster, error) {
	for _, c := range w.Clusters {
		if c.Name == name || name == "" && len(w.Clusters) == 1 {
			return c, nil
		}
	}
	if name == "" {
		return nil, fmt.Errorf("say which cluster: %s", strings.Join(w.Scenario.ClusterNames(), " or "))
	}
	return nil, source.Unknown("cluster", name, w.Scenario.ClusterNames())
}

// Env is what the cluster's controllers see.
func (c *Cluster) Env() control.Env {
	return control.Env{Client: c.Clients.Client(), Watcher: c.Clients.Watcher(), Clock: c.World.Kernel, Draws: c.Draws}
}

// Record adds an entry about this cluster to the record.
func (c *Cluster) Record(entry record.Entry) {
	entry.Cluster = c.Name
	c.World.Record(entry)
}

// Warn adds a warning about this cluster to the report. Of many with one format, the first few are shown.
func (c *Cluster) Warn(format string, args ...any) {
	c.World.warn(format, c.qualified(fmt.Sprintf(format, args...)))
}

// Plot is World.Plot for a line of this cluster.
func (c *Cluster) Plot(title, unit, name string, read func() float64) {
	c.World.Plot(title, unit, c.qualified(name), read)
}

// Section is World.Section for a part about this cluster.
func (c *Cluster) Section(build func() record.Section) {
	c.World.Section(func() record.Section {
		section := build()
		section.Cluster = c.Name
		return section
	})
}

func (c *Cluster) qualified(text string) string {
	if c.Name == "" {
		return text
	}
	return c.Name + ": " + text
}
