// Package scheduling runs a scheduler in each cluster.
package scheduling

import (
	"context"
	"errors"

	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// System is the schedulers of a world.
type System struct {
	clusters map[*world.Cluster]*cluster
}

type cluster struct {
	plugins []scheduler.Factory
}

// Install gives each cluster a scheduler.
func Install(w *world.World) (*System, error) {
	s := &System{clusters: map[*world.Cluster]*cluster{}}
	for _, c := range w.Clusters {
		s.clusters[c] = &cluster{}
	}
	return s, nil
}

// AddPlugin adds a plugin to a cluster's scheduler. It may be called mid-run, so a
// system can wait until its subject appears.
func (s *System) AddPlugin(c *world.Cluster, factory scheduler.Factory) {
	s.clusters[c].plugins = append(s.clusters[c].plugins, factory)
}

// Trials makes trial placements in a cluster, even while its scheduler is stopped.
func (s *System) Trials(c *world.Cluster) scheduler.Trials { return s.clusters[c] }

// Try implements scheduler.Trials.
func (*cluster) Try(context.Context, func(scheduler.Trial)) error {
	return errors.New("the cluster has no scheduler")
}
