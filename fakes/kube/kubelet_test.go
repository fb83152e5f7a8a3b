package kube_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
)

func TestPodIsReadyAfterItsStartTimeAndProbe(t *testing.T) {
	for name, c := range map[string]struct {
		annotations, spec string
		wait              time.Duration
	}{
		"default":   {"", container, 5 * time.Second},
		"annotated": {"fleetsim.io/start-time: 2m", container, 2 * time.Minute},
		"probe":     {"", "containers: [{name: a, image: v1, readinessProbe: {initialDelaySeconds: 20, tcpSocket: {port: 1}}}]", 25 * time.Second},
		"cloud":     {"", container + ", readinessGates: [{conditionType: cloud.google.com/load-balancer-neg-ready}]", 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1)
			r.run(0)
			pod := r.barePod("p", c.annotations, c.spec)
			r.run(c.wait - time.Millisecond)
			assert.False(t, serving(latest(r, pod)))
			r.run(time.Millisecond)
			assert.True(t, serving(latest(r, pod)))
			assert.Equal(t, "10.16.0.1", latest(r, pod).Status.PodIP)
		})
	}
}

func TestReadinessGateWaitsForItsCondition(t *testing.T) {
	r := newRig(t, 1)
	pod := r.barePod("p", "", container+", readinessGates: [{conditionType: example.com/warm}]")
	r.run(time.Minute)
	require.False(t, serving(latest(r, pod)))
	r.pods.Edit(pod, func(pod *corev1.Pod) {
		podstate.SetConditions(pod, r.store.Timestamp(), corev1.PodCondition{Type: "example.com/warm", Status: corev1.ConditionTrue})
	})
	r.run(0)
	assert.True(t, serving(latest(r, pod)))
}

func TestGracePeriodCutsAStopShort(t *testing.T) {
	r := newRig(t, 1)
	pod := r.barePod("p", "fleetsim.io/stop-time: 1h", container+", terminationGracePeriodSeconds: 40")
	r.run(0)
	r.delete(pod)
	r.run(39 * time.Second)
	assert.NotNil(t, latest(r, pod))
	r.run(time.Second)
	assert.Nil(t, latest(r, pod))
}

func TestBadAnnotationIsRefused(t *testing.T) {
	r := newRig(t)
	err := r.API.Create(read[corev1.Pod](r, "{metadata: {name: p, annotations: {fleetsim.io/run-time: soon}}, spec: {"+container+"}}"))
	assert.ErrorContains(t, err, `fleetsim.io/run-time: "soon" is not a duration`)
}

func TestKubeletChecksPodsThatNameTheirNode(t *testing.T) {
	r := newRig(t, 1)
	const big = "nodeName: a-0, containers: [{name: a, image: v1, resources: {requests: {cpu: 3}}}]"
	const port = "nodeName: a-0, containers: [{name: a, image: v1, ports: [{containerPort: 80, hostPort: 80}]}]"
	reasons := map[*corev1.Pod]string{
		r.barePod("big", "", big): "", r.barePod("bigger", "", big): "OutOfcpu",
		r.barePod("port", "", port): "", r.barePod("same-port", "", port): "NodePorts",
		r.barePod("picky", "", container+", nodeName: a-0, nodeSelector: {disk: ssd}"): "NodeAffinity",
	}
	r.run(0)
	for pod, reason := range reasons {
		assert.Equal(t, reason, latest(r, pod).Status.Reason, pod.Name)
		assert.Equal(t, reason == "", serving(latest(r, pod)), pod.Name)
	}
}

func TestPodsThatAreAlwaysTurnedAwayLetTimePass(t *testing.T) {
	r := newRig(t, 1)
	change(r, r.nodes.Get("", "a-0"), func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: "k", Effect: corev1.TaintEffectNoExecute}} })
	set := read[appsv1.ReplicaSet](r, workload("web", ""))
	set.Spec.Template.Spec.NodeName = "a-0"
	require.NoError(t, r.API.Create(set))
	r.store.Limits.Objects = 100
	r.run(10 * time.Second)
	assert.Zero(t, r.count(serving))
}

func TestRepeatedOOMKillsBackOff(t *testing.T) {
	r := newRig(t, 1)
	pod := r.barePod("p", "", container)
	r.run(0)
	for i, backoff := range []time.Duration{0, 10 * time.Second, 20 * time.Second, 40 * time.Second} {
		r.Kubelet.OOMKill(pod)
		r.run(backoff + 4*time.Second)
		require.False(t, serving(latest(r, pod)))
		r.run(time.Second)
		require.True(t, serving(latest(r, pod)))
		status := latest(r, pod).Status.ContainerStatuses[0]
		assert.EqualValues(t, i+1, status.RestartCount)
		assert.Equal(t, "OOMKilled", status.LastTerminationState.Terminated.Reason)
	}
}

func TestPressureEvictionAndShutdownLeaveFailedPods(t *testing.T) {
	r := newRig(t, 1)
	evicted, stopped := r.barePod("evicted", "", container), r.barePod("stopped", "fleetsim.io/stop-time: 25s", container)
	r.run(0)
	r.Kubelet.Evict(evicted, "low on memory")
	r.Kubelet.Shutdown("a-0", 15*time.Second)
	r.run(14 * time.Second)
	assert.True(t, r.Kubelet.IsUp("a-0"))
	assert.Equal(t, corev1.ConditionFalse, nodestate.Status(r.nodes.Get("", "a-0"), corev1.NodeReady))
	r.run(time.Second)
	assert.False(t, r.Kubelet.IsUp("a-0"))
	for pod, reason := range map[*corev1.Pod]string{latest(r, evicted): "Evicted", latest(r, stopped): "Terminated"} {
		assert.Equal(t, corev1.PodFailed, pod.Status.Phase)
		assert.Equal(t, reason, pod.Status.Reason)
		assert.Equal(t, "TerminationByKubelet", podkind.Condition(pod, corev1.DisruptionTarget).Reason)
	}
}

func TestStaticAndUnreadyDumpedPodsStayAsTheyAre(t *testing.T) {
	r := newRig(t, 1)
	restore := func(meta, ready string) *corev1.Pod {
		pod := read[corev1.Pod](r, "{metadata: {"+meta+"}, spec: {nodeName: a-0, "+container+"}, status: {phase: Running, conditions: [{type: Ready, status: '"+ready+"'}]}}")
		require.NoError(t, r.API.Restore(pod))
		return pod
	}
	broken, static := restore("name: broken", "False"), restore("name: etcd, annotations: {kubernetes.io/config.mirror: x}", "True")
	r.run(time.Hour)
	assert.Same(t, broken, latest(r, broken))
	assert.Same(t, static, latest(r, static))
	r.delete(static)
	r.run(0)
	assert.True(t, serving(latest(r, static)))
}
