package kube_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
)

func (r *rig) emptying() (nodes int) {
	for _, node := range r.nodes.List() {
		if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }) {
			nodes++
		}
	}
	return nodes
}

func TestSilentNodeLosesItsPodsAfter350Seconds(t *testing.T) {
	r := newRig(t, 1)
	create[appsv1.Deployment](r, workload("web", ""))
	create[appsv1.StatefulSet](r, workload("db", ""))
	create[appsv1.DaemonSet](r, workload("agent", ""))
	r.run(0)
	r.addNode("a", 1)
	r.Kubelet.SetPower("a-0", false)
	r.run(49 * time.Second)
	assert.Equal(t, 4, r.count(serving))
	r.run(time.Second)
	assert.Equal(t, 1, r.count(serving))
	assert.Len(t, r.nodes.Get("", "a-0").Spec.Taints, 2)
	r.run(299 * time.Second)
	assert.Equal(t, 4, r.count(podkind.Active))
	r.run(time.Second)
	assert.Equal(t, "DeletionByTaintManager", podkind.Condition(r.pods.Get("default", "db-0"), corev1.DisruptionTarget).Reason)
	r.run(time.Hour)
	assert.Equal(t, 2, r.count(serving), "the Deployment replaces its pod, and the StatefulSet does not")

	r.Kubelet.SetPower("a-0", true)
	r.run(time.Minute)
	assert.Equal(t, 4, r.count(serving))
	assert.Equal(t, 4, r.pods.Len())
	assert.Empty(t, r.nodes.Get("", "a-0").Spec.Taints)
}

func TestZonesSetTheRateOfTainting(t *testing.T) {
	// The count is taken 125 s after the failures are noticed.
	for name, c := range map[string]struct {
		zones         []int
		failed, after int
	}{
		"healthy zone, one each 10 s":      {[]int{40, 1}, 20, 13},
		"two nodes are never too many":     {[]int{3, 1}, 2, 2},
		"unhealthy small zone, none":       {[]int{20, 1}, 11, 0},
		"unhealthy large zone, each 100 s": {[]int{60, 1}, 33, 2},
		"whole zone, one each 10 s":        {[]int{20, 1}, 20, 13},
		"every zone, none":                 {[]int{20}, 20, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.zones...)
			r.run(0)
			for i := range c.failed {
				r.Kubelet.SetPower(fmt.Sprint("a-", i), false)
			}
			r.run(175 * time.Second)
			assert.Equal(t, c.after, r.emptying())
		})
	}
}

func TestPodsOfADeletedNodeGoAfterQuarantine(t *testing.T) {
	r := newRig(t, 1)
	pod := r.barePod("p", "", container)
	r.run(time.Second)
	r.delete(r.nodes.Get("", "a-0"))
	r.run(58 * time.Second)
	require.NotNil(t, latest(r, pod), "the round at 20 s finds the node missing, and 40 s must pass")
	r.run(time.Second)
	assert.Nil(t, latest(r, pod))
}

func TestOutOfServiceTaintFreesAStatefulPod(t *testing.T) {
	r := newRig(t, 1)
	create[appsv1.StatefulSet](r, workload("db", ""))
	r.run(0)
	r.addNode("a", 1)
	r.Kubelet.SetPower("a-0", false)
	r.run(time.Minute)
	change(r, r.nodes.Get("", "a-0"), func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoExecute})
	})
	r.run(25 * time.Second)
	assert.Equal(t, "a-1", r.pods.Get("default", "db-0").Spec.NodeName)
}

func TestPauseHoldsEverythingAndRenewsTheGrace(t *testing.T) {
	r := newRig(t, 2)
	r.run(0)
	resume := r.Pause()
	create[appsv1.Deployment](r, workload("web", ""))
	r.Kubelet.SetPower("a-0", false)
	r.run(time.Hour)
	assert.Zero(t, r.pods.Len())
	resume()
	r.run(49 * time.Second)
	assert.Equal(t, 1, r.pods.Len())
	assert.Zero(t, r.emptying())
	r.run(time.Second)
	assert.Equal(t, 1, r.emptying())
}
