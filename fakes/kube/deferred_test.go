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

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/fakes/kube/clients"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// statuses is what a reader finds after a seeded run of mishaps, and the writes that the run took.
type statuses struct {
	deployments []appsv1.DeploymentStatus
	sets        []appsv1.ReplicaSetStatus
	endpoints   map[string]discoveryv1.EndpointConditions
	writes      uint64
}

func afterMishaps(t *testing.T, seed int64, lazy bool) statuses {
	r, luck := newCluster(t, lazy, 4, 4).scheduled(), draw.New(seed).Stream("mishaps", "")
	web := create[appsv1.Deployment](r, workload("web", fmt.Sprint("replicas: 24, minReadySeconds: ", seed%2*7)))
	create[corev1.Service](r, "{metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}")
	r.run(0)
	for range 5 + luck.IntN(20) {
		switch pod := r.pods.List()[luck.IntN(r.pods.Len())]; luck.IntN(12) {
		case 0:
			change(r, web, func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(20 + luck.IntN(10))) })
		case 1:
			change(r, web, func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = fmt.Sprint("v", luck.IntN(3)) })
		case 2, 3, 4:
			r.Kubelet.SetPower(r.nodes.List()[luck.IntN(6)].Name, luck.Chance(0.4))
		case 5, 6, 7:
			r.Kubelet.OOMKill(pod)
		default:
			r.delete(pod)
		}
		r.run([]time.Duration{time.Second, 4 * time.Second, time.Minute, 7 * time.Minute}[luck.IntN(4)])
	}

	found := statuses{writes: r.store.Revision(), endpoints: map[string]discoveryv1.EndpointConditions{}}
	reader := clients.New(r.API, clients.Options{}).Client()
	var deployments appsv1.DeploymentList
	require.NoError(t, reader.List(t.Context(), &deployments))
	found.deployments = append(found.deployments, deployments.Items[0].Status)
	for _, set := range store.Of[appsv1.ReplicaSet](r.store).List() {
		found.sets = append(found.sets, set.Status)
	}
	var slices discoveryv1.EndpointSliceList
	require.NoError(t, reader.List(t.Context(), &slices))
	for _, endpoint := range slices.Items[0].Endpoints {
		found.endpoints[endpoint.TargetRef.Name] = endpoint.Conditions
	}
	return found
}

func TestAReaderCannotTellThatWritesWerePutOff(t *testing.T) {
	for seed := range int64(60) {
		eager, lazy := afterMishaps(t, seed, false), afterMishaps(t, seed, true)
		assert.Less(t, lazy.writes, eager.writes, "seed %d", seed)
		lazy.writes = eager.writes
		require.Equal(t, eager, lazy, "seed %d", seed)
	}
}
