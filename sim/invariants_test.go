package sim

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Two nodes are full, and a third pod waits.
const fullCluster = `
duration: 1h
nodePools: [{name: n, allocatable: {cpu: 1, memory: 1Gi, pods: 10}, count: 2}]
workloads: [{name: web, kind: StatefulSet, replicas: 3, cpu: 1}]
`

// sabotaged runs fullCluster, in which a faulty scheduler does harm at 1m.
func sabotaged(ctx context.Context, t *testing.T, harm func(c *world.Cluster, pods store.Table[*corev1.Pod])) error {
	doc, err := scenarios.Parse("s.yaml", []byte(fullCluster))
	require.NoError(t, err)
	scenario, err := doc.Scenario()
	require.NoError(t, err)
	return withWorld(ctx, scenario, Options{}, func(r *run) error {
		k, c := r.world.Kernel, r.world.Clusters[0]
		k.At(time.Minute, func() {
			k.Start("scheduler", func(context.Context) { harm(c, store.Of[corev1.Pod](c.Store)) })
		})
		return r.play(ctx)
	})
}

func TestInvariantsCanBreak(t *testing.T) {
	for invariant, harm := range map[string]func(*world.Cluster, store.Table[*corev1.Pod]){
		"the scheduler never overcommits a node": func(_ *world.Cluster, pods store.Table[*corev1.Pod]) {
			pods.Edit(pods.Get("default", "web-2"), func(pod *corev1.Pod) { pod.Spec.NodeName = "n-0" })
		},
		"no pod is bound twice": func(_ *world.Cluster, pods store.Table[*corev1.Pod]) {
			pods.Edit(pods.Get("default", "web-0"), func(pod *corev1.Pod) { pod.Spec.NodeName = pods.Get("default", "web-1").Spec.NodeName })
		},
		"no pod is lost": func(c *world.Cluster, pods store.Table[*corev1.Pod]) {
			c.FailControlPlane("")
			pods.Edit(pods.Get("default", "web-2"), func(pod *corev1.Pod) { pod.Status.Conditions = nil })
		},
		"time never goes back": func(c *world.Cluster, _ store.Table[*corev1.Pod]) { c.World.Kernel.At(time.Second, func() {}) },
		"nothing panics":       func(*world.Cluster, store.Table[*corev1.Pod]) { panic("oops") },
	} {
		var broken *record.InvariantError
		require.ErrorAs(t, sabotaged(t.Context(), t, harm), &broken, invariant)
		assert.Equal(t, invariant, broken.Invariant)
	}
	assert.NoError(t, sabotaged(t.Context(), t, func(*world.Cluster, store.Table[*corev1.Pod]) {}))
}

func TestCancellingStopsARun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := sabotaged(ctx, t, func(c *world.Cluster, _ store.Table[*corev1.Pod]) {
		cancel()
		var forever func()
		forever = func() { c.World.Kernel.Soon(forever) }
		forever()
	})
	assert.ErrorIs(t, err, context.Canceled)
}
