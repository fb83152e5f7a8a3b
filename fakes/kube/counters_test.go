package kube_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

func (r *rig) readyEndpoints() (ready int) {
	for _, slice := range store.Of[discoveryv1.EndpointSlice](r.store).List() {
		require.LessOrEqual(r.t, len(slice.Endpoints), 100)
		for _, endpoint := range slice.Endpoints {
			if *endpoint.Conditions.Ready {
				ready++
			}
		}
	}
	return ready
}

func TestBudgetsCountAsKubernetesDoes(t *testing.T) {
	// Of 7 replicas, percentages round up.
	for rule, allowed := range map[string]int32{"minAvailable: 5": 2, "minAvailable: 50%": 3, "maxUnavailable: 30%": 3, "maxUnavailable: 0": 0} {
		r := newRig(t, 1)
		create[appsv1.Deployment](r, workload("web", "replicas: 7"))
		budget := create[policyv1.PodDisruptionBudget](r, "{metadata: {name: b}, spec: {selector: {matchLabels: {app: web}}, "+rule+"}}")
		r.run(0)
		assert.Equal(t, allowed, latest(r, budget).Status.DisruptionsAllowed, rule)
	}
}

// Whatever happens, the running counters equal a recount, and all is well once it stops.
func TestCountersSurviveChaos(t *testing.T) {
	for seed := range int64(12) {
		r, luck := newRig(t, 3, 3), draw.New(seed).Stream("chaos", "")
		web := create[appsv1.Deployment](r, workload("web", "replicas: 120, minReadySeconds: 7"))
		db := create[appsv1.StatefulSet](r, workload("db", fmt.Sprint("replicas: 4, podManagementPolicy: ", []string{"Parallel", "OrderedReady"}[seed%2],
			", persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, volumeClaimTemplates: [{metadata: {name: data}, spec: {"+disk+"}}]")))
		agent := create[appsv1.DaemonSet](r, workload("agent", []string{"", "updateStrategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 2}}"}[seed/2%2]))
		budget := create[policyv1.PodDisruptionBudget](r, "{metadata: {name: b}, spec: {selector: {matchLabels: {app: web}}, maxUnavailable: 1}}")
		create[corev1.Service](r, "{metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}")
		of := func(app string) int32 {
			return int32(r.count(func(pod *corev1.Pod) bool { return serving(pod) && pod.Labels["app"] == app }))
		}
		image := func() string { return fmt.Sprint("v", luck.IntN(3)) }
		pod := func() *corev1.Pod { return r.pods.List()[luck.IntN(r.pods.Len())] }
		node := func() string { return r.nodes.List()[luck.IntN(6)].Name }
		blows := []func(){
			func() { change(r, web, func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(luck.IntN(130))) }) },
			func() {
				change(r, web, func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = image() })
			},
			func() { change(r, db, func(s *appsv1.StatefulSet) { s.Spec.Replicas = new(int32(luck.IntN(6))) }) },
			func() {
				change(r, db, func(s *appsv1.StatefulSet) { s.Spec.Template.Spec.Containers[0].Image = image() })
			},
			func() {
				change(r, agent, func(s *appsv1.DaemonSet) { s.Spec.Template.Spec.Containers[0].Image = image() })
			},
			func() { r.delete(pod()) },
			func() { r.Kubelet.OOMKill(pod()) },
			func() { r.Kubelet.Evict(pod(), "") },
			func() { r.Kubelet.SetPower(node(), luck.Chance(0.5)) },
			func() { r.Kubelet.Shutdown(node(), 15*time.Second) },
		}
		r.run(0)
		for range 60 {
			blows[luck.IntN(len(blows))]()
			r.run([]time.Duration{0, time.Second, 4 * time.Second, time.Minute, 7 * time.Minute}[luck.IntN(5)])
			require.Equal(t, of("web"), latest(r, web).Status.ReadyReplicas, "seed %d", seed)
			require.Equal(t, of("web"), latest(r, budget).Status.CurrentHealthy, "seed %d", seed)
			require.EqualValues(t, of("web"), r.readyEndpoints(), "seed %d", seed)
			require.Equal(t, of("db"), latest(r, db).Status.ReadyReplicas, "seed %d", seed)
		}
		r.run(time.Minute)
		for _, node := range r.nodes.List() {
			r.Kubelet.SetPower(node.Name, true)
		}
		r.run(time.Hour)
		web, db, agent = latest(r, web), latest(r, db), latest(r, agent)
		want := [3]int32{*web.Spec.Replicas, *db.Spec.Replicas, 6}
		assert.Equal(t, want, [3]int32{of("web"), of("db"), of("agent")}, "seed %d", seed)
		assert.Equal(t, want, [3]int32{web.Status.UpdatedReplicas, db.Status.UpdatedReplicas, agent.Status.UpdatedNumberScheduled}, "seed %d", seed)
	}
}
