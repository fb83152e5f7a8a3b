package scheduling_test

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/internal/scheduling/schedtest"
)

func TestPriorityThenAgeDecidesWhoGetsRoom(t *testing.T) {
	r, _ := newRig(t)
	r.Add(t, schedtest.NewPod("older", "4"), schedtest.NewPod("younger", "4"), prioritized("urgent", "4", "polite"))
	assert.NotEmpty(t, nodeOf(r, "urgent"))
	assert.NotEmpty(t, nodeOf(r, "older"))
	assert.Equal(t, "0/2 nodes are available: 2 Insufficient cpu.", refusalOf(r, "younger"))
}

func TestBackoffDoublesToTenSecondsAndNoPodWaitsOverFiveMinutes(t *testing.T) {
	var r *schedtest.Rig
	var seconds []int
	r, host := newRig(t, scheduler.Plugin{Name: "Clock", Done: func(context.Context, *corev1.Pod, string) {
		seconds = append(seconds, int(r.Kernel.Elapsed().Seconds()))
	}})
	r.Add(t, schedtest.NewPod("huge", "9"))
	for range 30 {
		host.Requeue("default", "huge")
		r.Run(t, time.Second)
	}
	r.Run(t, 6*time.Minute)
	assert.Equal(t, []int{0, 1, 3, 7, 15, 25, 35, 335}, seconds)
}

func TestAGateHoldsAPod(t *testing.T) {
	r, _ := newRig(t)
	pod := schedtest.NewPod("gated", "1")
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/quota"}}
	r.Add(t, pod)
	r.Run(t, time.Hour)
	pod = r.Pods.Get("default", "gated").DeepCopy()
	require.Empty(t, pod.Spec.NodeName)
	pod.Spec.SchedulingGates = nil
	require.NoError(t, r.Client.Update(t.Context(), pod))
	r.Run(t, 0)
	assert.NotEmpty(t, nodeOf(r, "gated"))
}

func TestAnEventRetriesOnlyAsManyLikePodsAsItHelps(t *testing.T) {
	attempts := 0
	r, _ := newRig(t, scheduler.Plugin{Name: "Counter", Applies: func(*corev1.Pod) bool { attempts++; return false }})
	for i := range 500 {
		pod := schedtest.NewPod("p"+strconv.Itoa(i), "1")
		pod.Labels = map[string]string{"index": strconv.Itoa(i)}
		r.Add(t, pod)
	}
	attempts = 0
	r.Add(t, schedtest.NewNode("tiny", "500m"))
	r.Run(t, time.Minute)
	assert.Zero(t, attempts)
	r.Add(t, schedtest.NewNode("c", "2"))
	assert.Equal(t, 3, attempts, "two that fit and one that does not")
	assert.Equal(t, "cc", nodeOf(r, "p8")+nodeOf(r, "p9"))
}

func TestWorkloadsOfOneSizeWaitAsOne(t *testing.T) {
	r := runtest.Run(t, `
duration: 10m
nodePools: [{name: main, allocatable: {cpu: 2, memory: 8Gi, pods: 110}, count: 1}]
workloads: [{name: web, copies: 400, replicas: 1, cpu: 1}]
events: [{at: 1m, every: 1m, until: 5m, addNodes: {pool: main, count: 1}}]`)
	assert.Equal(t, 12, r.Int("pods", "running"))
	assert.Less(t, r.Int("calls", "kubernetes", "byOperation", "update"), 2*400, "not one for each workload and node")
}

func TestEveryTiedNodeHasTheSameChance(t *testing.T) {
	const nodes, draws = 200, 20_000
	r, _ := newRig(t)
	for i := range nodes - 2 {
		r.Add(t, schedtest.NewNode("n"+strconv.Itoa(i), "4"))
	}
	wins := map[string]float64{}
	require.NoError(t, r.Scheduler.Try(t.Context(), func(trial scheduler.Trial) {
		for i := range draws {
			wins[trial.Find(schedtest.NewPod("p"+strconv.Itoa(i), "1"), nil).Node]++
		}
	}))
	require.Len(t, wins, nodes)
	chiSquare := stat.ChiSquare(slices.Collect(maps.Values(wins)), slices.Repeat([]float64{draws / nodes}, nodes))
	assert.Less(t, chiSquare, distuv.ChiSquared{K: nodes - 1}.Quantile(0.999))
}

func TestANewSelectorTellsWaitingPodsApart(t *testing.T) {
	r, _ := newRig(t)
	for _, name := range []string{"red", "blue"} {
		pod := schedtest.NewPod(name, "5")
		pod.Labels = map[string]string{"colour": name}
		r.Add(t, pod)
	}
	guard := schedtest.NewPod("guard", "0")
	guard.Spec.NodeName, guard.Spec.Affinity = "large", &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"colour": "red"}}},
		},
	}}
	r.Add(t, guard, schedtest.NewNode("large", "16"))
	r.Run(t, 10*time.Second)
	assert.Empty(t, nodeOf(r, "red"))
	assert.Equal(t, "large", nodeOf(r, "blue"))
}

func TestRoomIsKeptForAPreemptorUntilItsVictimsHaveGone(t *testing.T) {
	r, _ := newRig(t)
	r.Add(t, prioritized("fixed", "4", "top"))
	r.Add(t, schedtest.NewPod("old", "2"), schedtest.NewPod("older", "2"))
	node := nodeOf(r, "old")
	r.Add(t, prioritized("urgent", "4", "high"))
	assert.Equal(t, node, r.Pods.Get("default", "urgent").Status.NominatedNodeName)
	victim := r.Pods.Get("default", "old")
	require.NotNil(t, victim.DeletionTimestamp)
	mark := victim.Status.Conditions[len(victim.Status.Conditions)-1]
	assert.Equal(t, corev1.PodReasonPreemptionByScheduler, mark.Reason)
	assert.Contains(t, mark.Message, "default/urgent")

	remove(t, r, "old")
	r.Add(t, schedtest.NewPod("replacement", "2"))
	r.Run(t, time.Minute)
	assert.Equal(t, "0/2 nodes are available: 2 Insufficient cpu.", refusalOf(r, "replacement"))
	remove(t, r, "older")
	assert.Equal(t, node, nodeOf(r, "urgent"))
}

func TestAPodWaitsForItsClaimAndStartsOverIfProvisioningFails(t *testing.T) {
	r, _ := newRig(t)
	pod := schedtest.WithClaim(schedtest.NewPod("db", "4"), "data")
	r.Add(t, pod)
	assert.Equal(t, `0/2 nodes are available: persistentvolumeclaim "data" not found.`, refusalOf(r, "db"))
	claim := schedtest.NewClaim("data", "zonal")
	r.Add(t, claim)
	selected := func() string {
		r.Run(t, 10*time.Second)
		require.NoError(t, r.Client.Get(t.Context(), client.ObjectKeyFromObject(claim), claim))
		return claim.Annotations[volumehelpers.AnnSelectedNode]
	}
	first := selected()
	require.NotEmpty(t, first)
	require.Empty(t, nodeOf(r, "db"))

	require.NoError(t, r.Client.Delete(t.Context(), schedtest.NewNode(first, "4")))
	delete(claim.Annotations, volumehelpers.AnnSelectedNode)
	require.NoError(t, r.Client.Update(t.Context(), claim))
	second := selected()
	assert.ElementsMatch(t, []string{"a", "b"}, []string{first, second})
	_, err := schedtest.CompleteBindings(t.Context(), r.Client, pod)
	require.NoError(t, err)
	r.Run(t, 0)
	assert.Equal(t, second, nodeOf(r, "db"))
}

func TestAWaitingPodSeesItsNeighbourComeThoughItsElderHasGone(t *testing.T) {
	r, _ := newRig(t)
	labels := map[string]string{"app": "cache"}
	for _, name := range []string{"elder", "younger"} {
		pod := schedtest.NewPod(name, "1")
		pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{LabelSelector: &metav1.LabelSelector{MatchLabels: labels}, TopologyKey: corev1.LabelHostname},
			{LabelSelector: &metav1.LabelSelector{MatchLabels: labels}, TopologyKey: corev1.LabelHostname},
		}}}
		r.Add(t, pod)
	}
	require.NoError(t, r.Client.Delete(t.Context(), r.Pods.Get("default", "elder")))
	cache := schedtest.NewPod("cache", "1")
	cache.Labels, cache.Spec.NodeName = labels, "b"
	r.Add(t, cache)
	r.Run(t, 15*time.Second)
	assert.Equal(t, "b", nodeOf(r, "younger"))
}
