//go:build conformance

package scheduling_test

import (
	"context"
	"slices"
	"strconv"
	"testing"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/sim/internal/realkube"
	"github.com/fleetsim/fleetsim/sim/internal/scheduling/schedtest"
	"github.com/fleetsim/fleetsim/sim/realtime"
)

func TestSchedulerRunsOnTheRealAPIServer(t *testing.T) {
	api := realkube.ForTest(t, realkube.Options{}).Client
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() {
		stopped <- realtime.Run(ctx, clock.New(), api, func(ctx context.Context, env control.Env) error {
			s, err := scheduler.New(ctx, env, scheduler.Options{})
			if err != nil {
				return err
			}
			return s.Run(ctx)
		})
	}()
	defer func() {
		stop()
		assert.NoError(t, <-stopped)
	}()
	create := func(objects ...client.Object) {
		for _, obj := range objects {
			require.NoError(t, schedtest.Create(ctx, api, obj))
		}
	}
	awaitPod := func(name string, done func(*corev1.Pod) bool) (pod *corev1.Pod) {
		await(t, name, func() bool {
			pod = &corev1.Pod{}
			require.NoError(t, api.Get(ctx, client.ObjectKey{Namespace: "default", Name: name}, pod))
			return done(pod)
		})
		return pod
	}
	bound := func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }
	create(schedtest.Common()...)
	create(schedtest.NewNode("a", "4"), schedtest.NewNode("b", "4"))

	// Eight pods fill both nodes, and the ninth waits for a third.
	onNode := map[string]int{}
	for i := range 8 {
		create(schedtest.NewPod("web-"+strconv.Itoa(i), "1"))
		onNode[awaitPod("web-"+strconv.Itoa(i), bound).Spec.NodeName]++
	}
	assert.Equal(t, map[string]int{"a": 4, "b": 4}, onNode)
	create(schedtest.NewPod("ninth", "1"))
	refused := awaitPod("ninth", func(pod *corev1.Pod) bool { return schedtest.Refusal(pod) != "" })
	assert.Equal(t, "0/2 nodes are available: 2 Insufficient cpu.", schedtest.Refusal(refused))
	create(schedtest.NewNode("c", "2"))
	assert.Equal(t, "c", awaitPod("ninth", bound).Spec.NodeName)

	// One victim on c is fewer than two elsewhere. With no kubelet, it stays until forced out.
	urgent := schedtest.NewPod("urgent", "2")
	urgent.Spec.PriorityClassName = "high"
	create(urgent)
	victim := awaitPod("ninth", func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	assert.True(t, slices.ContainsFunc(victim.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonPreemptionByScheduler }))
	awaitPod("urgent", func(pod *corev1.Pod) bool { return pod.Status.NominatedNodeName == "c" })
	require.NoError(t, api.Delete(ctx, victim, client.GracePeriodSeconds(0)))
	assert.Equal(t, "c", awaitPod("urgent", bound).Spec.NodeName)

	// A claim that waits for its first consumer is told the node before the pod is bound.
	stateful := schedtest.WithClaim(schedtest.NewPod("stateful", "0"), "data")
	create(schedtest.NewClaim("data", "zonal"), stateful)
	var volumes []string
	node := awaitPod("stateful", func(pod *corev1.Pod) bool {
		more, err := schedtest.CompleteBindings(ctx, api, pod)
		volumes = append(volumes, more...)
		return assert.NoError(t, err) && bound(pod)
	}).Spec.NodeName
	assert.Equal(t, []string{"data-on-" + node}, volumes)
}
