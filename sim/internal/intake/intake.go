// Package intake takes users' Kubernetes objects into a world: manifests, inline
// objects and the workloads shorthand at the start, and the apply, delete and scale
// actions afterwards. It fills the gaps of a partial dump, and reports what it
// assumed and what nothing simulates.
package intake

import (
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// System is the intake of every cluster.
type System struct {
	world    *world.World
	clusters map[*world.Cluster]*cluster
	// declared are the kinds that other systems simulate.
	declared map[schema.GroupKind]bool
	applies  map[*scenarios.Apply]applied
}

type cluster struct {
	*world.Cluster
	system   *System
	census   *census.Cluster
	redactor *manifests.Redactor
	// taken is what the user gave or will apply, until Finish has judged it.
	taken []manifests.Item
	// upcoming is what will be applied during the run.
	upcoming []manifests.Item
	retired  []*Retired
	// origins holds where each object was last submitted from, by KIND NS/NAME.
	origins map[string]source.Pos
}

// Install sets the start time and stores each cluster's objects. It comes before
// any other system that stores one.
func Install(w *world.World, pods *census.System, release Release) (*System, error) {
	s := &System{
		world: w, clusters: map[*world.Cluster]*cluster{},
		declared: map[schema.GroupKind]bool{}, applies: map[*scenarios.Apply]applied{},
	}
	world.Handle(w, s.prepareApply)
	world.Handle(w, s.prepareDelete)
	world.Handle(w, s.prepareScale)

	var newest time.Time
	given := make([]*batch, len(w.Clusters))
	for i, wc := range w.Clusters {
		c := &cluster{Cluster: wc, system: s, census: pods.Of(wc), origins: map[string]source.Pos{}}
		s.clusters[wc] = c
		var err error
		if given[i], err = c.readContents(); err != nil {
			return nil, err
		}
		newest = later(newest, given[i].newestTime())
	}
	if w.Scenario.StartTime == nil && !newest.IsZero() {
		w.Kernel.SetEpoch(newest)
	}
	var problems []error
	for _, b := range given {
		problems = append(problems, b.load())
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	if err := s.planRelease(release); err != nil {
		return nil, err
	}
	s.readApplies()
	return s, nil
}

// Simulates keeps kinds that the caller acts on out of the ignored list. Call it
// before Finish.
func (s *System) Simulates(kinds ...schema.GroupKind) {
	for _, kind := range kinds {
		s.declared[kind] = true
	}
}

// Given lists a cluster's objects of one kind: those stored now, and those that will
// be applied during the run.
func (s *System) Given(wc *world.Cluster, kind schema.GroupKind) (objects []store.Object) {
	if table := wc.Store.Existing(kind); table != nil {
		objects = table.List()
	}
	for _, item := range s.clusters[wc].upcoming {
		if item.GVK.GroupKind() == kind {
			objects = append(objects, item.Object)
		}
	}
	return objects
}

// Finish lists what no system simulates, once all of them are installed.
func (s *System) Finish() {
	for _, wc := range s.world.Clusters {
		c := s.clusters[wc]
		for _, item := range c.taken {
			c.listIgnored(item)
		}
		c.taken = nil
	}
}

func (s *System) clusterOf(e *world.Event) (*cluster, error) {
	c, err := e.Cluster()
	return s.clusters[c], err
}
