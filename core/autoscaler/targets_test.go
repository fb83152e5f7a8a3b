package autoscaler

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/miginfo"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// inertGroup is a cloud whose one group never acts on its target, which the fake
// Compute Engine cannot be. It also stands for an empty cluster.
type inertGroup struct {
	compute.API
	target int
}

func (g *inertGroup) ListInstanceGroupManagers(context.Context, string, string, compute.Paging) (compute.Page[*compute.InstanceGroupManager], error) {
	return compute.Page[*compute.InstanceGroupManager]{Items: []*compute.InstanceGroupManager{{Name: "inert", TargetSize: g.target}}}, nil
}

func (*inertGroup) ListManagedInstances(context.Context, compute.Ref, compute.Paging) (page compute.Page[*compute.ManagedInstance], err error) {
	return page, nil
}

func (*inertGroup) GetInstanceTemplate(context.Context, compute.TemplateRef) (*compute.InstanceTemplate, error) {
	return &compute.InstanceTemplate{}, nil
}

func (g *inertGroup) Resize(_ context.Context, _ compute.Ref, size int, _ string) (*compute.Operation, error) {
	g.target = size
	return &compute.Operation{Status: compute.OperationDone}, nil
}

func (*inertGroup) Watch(context.Context, client.Object, func(_, _ client.Object)) error { return nil }
func (*inertGroup) Issue(compute.Ref, error)                                             {}
func (*inertGroup) Regenerated(miginfo.Regeneration)                                     {}
func (*inertGroup) Decided(Decision)                                                     {}

func TestAnUnfilledTargetIsLoweredAfterTheProvisionTime(t *testing.T) {
	k, cloud := kernel.New(time.Unix(0, 0)), &inertGroup{target: 5}
	defer k.Close()
	setup := Setup{
		Env: control.Env{Clock: k, Watcher: cloud}, Cloud: cloud, Observer: cloud,
		Groups: []Group{{Ref: compute.Ref{Name: "inert"}, Min: 1, Max: 9}},
	}
	setup.Config.SetDefaults()
	k.Start("autoscaler", func(ctx context.Context) { _ = Run(ctx, setup) })
	require.NoError(t, k.RunFor(15*time.Minute-time.Second))
	assert.Equal(t, 5, cloud.target)
	require.NoError(t, k.RunFor(time.Second))
	assert.Equal(t, 1, cloud.target, "down to the minimum")
}
