package fleet

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

// sabotaged runs an hour of one node, db-0, and returns what the final checks say.
func sabotaged(t *testing.T, harm func(ctx context.Context, s *System, n *Node)) error {
	doc, err := scenarios.Parse("s.yaml", []byte("{duration: 1h, nodePools: [{name: db, machineType: e2-small, count: 1}]}"))
	require.NoError(t, err)
	scenario, err := doc.Scenario()
	require.NoError(t, err)
	w := world.New(scenario, apiserver.NewScheme(), nil)
	defer w.Kernel.Close()
	pods := census.Install(w)
	objects, err := intake.Install(w, pods, intake.Release{})
	require.NoError(t, err)
	s, err := Install(w, pods, objects)
	require.NoError(t, err)
	require.NoError(t, w.Settle())
	w.Kernel.Start("saboteur", func(ctx context.Context) { harm(ctx, s, s.clusters[0].nodes["db-0"]) })
	require.NoError(t, w.Kernel.RunFor(time.Hour))
	return w.End()
}

func TestInvariantsCanBreak(t *testing.T) {
	for invariant, harm := range map[string]func(context.Context, *System, *Node){
		"no machine is leaked": func(ctx context.Context, s *System, n *Node) {
			_, err := s.API.AbandonInstances(ctx, n.machine.Group.Ref, compute.InstancesRequest{Instances: []string{n.machine.Ref().InstanceURL()}})
			assert.NoError(t, err)
		},
		"the bill is the sum of the machines' lifetimes": func(_ context.Context, _ *System, n *Node) { n.started += time.Second },
	} {
		var broken *record.InvariantError
		require.ErrorAs(t, sabotaged(t, harm), &broken)
		assert.Equal(t, invariant, broken.Invariant)
	}
	assert.NoError(t, sabotaged(t, func(context.Context, *System, *Node) {}))
}
