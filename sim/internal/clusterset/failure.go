package clusterset

import (
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// prepareFailCluster stops the control plane first, so that Kubernetes never learns
// of the silent nodes, and nobody is left to deregister their pods.
func (s *system) prepareFailCluster(e *world.Event, fail *scenarios.FailCluster) (world.Effect, error) {
	c, err := e.Cluster()
	if err != nil {
		return nil, err
	}
	return func() error {
		restoreControlPlane := c.FailControlPlane(e.Ref())
		restoreNodes := s.machines.Of(c).FailAll(e.Ref())
		s.review()
		e.UndoAfter(fail.For, func() {
			restoreNodes()
			restoreControlPlane()
			s.review()
		})
		return nil
	}, nil
}

func (s *system) review() {
	if s.truth != nil {
		s.truth.reviewEverything()
	}
}
