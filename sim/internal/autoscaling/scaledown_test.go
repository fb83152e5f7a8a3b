package autoscaling_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/record"
)

// idle has a 1-CPU pod on each of two 4-CPU nodes.
const idle = `
duration: 20m
nodePools:
  - {name: main, allocatable: {cpu: 4, memory: 16Gi}, hourlyUSD: 1, count: 2, autoscale: {maxPerZone: 10}}
workloads:
  - {name: web, replicas: 2, cpu: 1}
`

func TestANodeIsMarkedThenBarredThenDrained(t *testing.T) {
	r := runtest.Run(t, idle+"expect: [{that: nodes.ready == 1 && evictions.byCause.scaleDown == 1 && pods.running == 2}]")
	var steps []string
	for _, entry := range r.Entries {
		if entry.Kind == record.NodeTainted || entry.Kind == record.PodEvicted || entry.Kind == record.NodeRemoved {
			steps = append(steps, fmt.Sprint(entry.At.Truncate(time.Minute), " ", entry.Kind, " ", entry.Reason))
		}
	}
	assert.Equal(t, []string{
		"0s node.tainted PreferNoSchedule", "10m0s node.tainted NoSchedule", "10m0s pod.evicted scaleDown", "10m0s node.removed ",
	}, steps)
}

func TestWhatKeepsANode(t *testing.T) {
	deployment := func(namespace, annotations, spec string) []string {
		return []string{"workloads=[]", fmt.Sprintf(`objects=[{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: %s},
			spec: {replicas: 2, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}, annotations: {%s}},
			spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}], %s}}}}]`, namespace, annotations, spec)}
	}
	const prefix, scratch = "cluster-autoscaler.kubernetes.io/", "volumes: [{name: tmp, emptyDir: {}}]"
	const daemons = "workloads=[{name: web, replicas: 2, cpu: 1}, {name: agent, kind: DaemonSet, cpu: 1}]"
	for _, c := range []struct {
		reason    string // empty if a node goes
		overrides []string
	}{
		{"InUse", []string{"workloads.web.cpu=2"}},
		{"", []string{"workloads.web.cpu=1999m"}},
		{"InUse", []string{"nodePools.main.autoscale.scaleDownUtilizationThreshold=0.2"}},
		{"InUse", []string{daemons}},
		{"", []string{daemons, "controllers.autoscaler.ignoreDaemonsetsUtilization=true"}},
		{"MinSize", []string{"nodePools.main.autoscale.minPerZone=2"}},
		{"MinResources", []string{"controllers.autoscaler.coresTotal='5:99'"}},
		{"MinReplicas", []string{"controllers.autoscaler.minReplicaCount=3"}},
		{"NoPlace", []string{"nodePools.main.allocatable.pods=1"}},
		{"SystemPod", deployment("kube-system", "", "")},
		{"", deployment("kube-system", prefix+"safe-to-evict: 'true'", scratch)},
		{"NotSafeToEvict", deployment("default", prefix+"safe-to-evict: 'false'", "")},
		{"LocalStorage", deployment("default", "", scratch)},
		{"", deployment("default", prefix+"safe-to-evict-local-volumes: tmp", scratch)},
		{"", deployment("default", "", "volumes: [{name: tmp, emptyDir: {medium: Memory}}]")},
		{"NotReplicated", []string{"workloads=[]", "nodePools.main.count=1", "objects=[{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {containers: [{name: c, image: i}]}}]"}},
	} {
		for i := range c.overrides {
			c.overrides[i] = strings.Join(strings.Fields(c.overrides[i]), " ")
		}
		r := runtest.Run(t, idle, c.overrides...)
		if c.reason == "" {
			assert.Equal(t, 1, r.Int("autoscaler", "scaleDowns"), c.overrides)
			continue
		}
		assert.Zero(t, r.Int("autoscaler", "scaleDowns"), c.overrides)
		assert.Contains(t, messages(r, "kept"), "node/main-0 "+c.reason)
	}
}

func TestABudgetsReasonNamesAPodOnThatNode(t *testing.T) {
	r := runtest.Run(t, idle, "objects=[{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 2, selector: {}}}]")
	pods := runtest.Objects[*corev1.Pod](r, "")
	require.Len(t, pods, 2)
	for _, pod := range pods {
		assert.Contains(t, messages(r, "kept"), fmt.Sprintf("node/%s DisruptionBudget pod default/%s ", pod.Spec.NodeName, pod.Name))
	}
}

func TestNodesDoNotCountOnTheSameRoom(t *testing.T) {
	runtest.Run(t, idle+`
expect:
  - {always: pods.pending == 0}
  - {that: nodes.ready == 3 && autoscaler.scaleUps == 0}
`, "duration=1h", "nodePools.main.count=10", "workloads.web.replicas=10", "controllers.autoscaler.maxDrainParallelism=5")
}

func TestAScaleUpHoldsScaleDownBack(t *testing.T) {
	r := runtest.Run(t, `
duration: 30m
nodePools:
  - {name: spare, machineType: e2-small, count: 1, autoscale: {maxPerZone: 1}}
  - {name: main, machineType: e2-standard-4, autoscale: {maxPerZone: 1}}
workloads: [{name: web, replicas: 0, cpu: 3}]
events: [{at: 8m, scale: {workload: web, replicas: 1}}]
`)
	assert.Equal(t, 18*time.Minute, r.OfKind("autoscaler.removing")[0].At.Truncate(time.Minute))
}

func TestARestartLiftsTheTaintOfAnInterruptedRemoval(t *testing.T) {
	r := runtest.Run(t, idle+"events: [{at: 10m13s, restartController: {name: autoscaler}}]", "duration=15m")
	assert.Len(t, r.OfKind("autoscaler.removing"), 1)
	for _, node := range runtest.Objects[*corev1.Node](r, "") {
		assert.NotContains(t, fmt.Sprint(node.Spec.Taints), "ToBeDeleted")
	}
	assert.Equal(t, 2, r.Int("nodes", "ready"))
}

func TestADrainThatCannotEvictGivesTheNodeBack(t *testing.T) {
	r := runtest.Run(t, idle+`
events: [{at: 10m12s, apiFault: {backend: kubernetes, for: 3m}}]
expect:
  - {at: 15m, that: nodes.ready == 2 && evictions.total == 0}
  - {name: it tries again later, that: nodes.ready == 1}
`, "duration=30m")
	assert.Contains(t, messages(r, "scaleDownFailed"), "could not be evicted")
	assert.Equal(t, 13*time.Minute, r.OfKind(record.NodeUntainted)[0].At.Truncate(time.Minute))
}

func TestExpendablePodsNeitherGetNorKeepANode(t *testing.T) {
	r := runtest.Run(t, idle+"objects: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: spare}, value: -11}]",
		"workloads.web.replicas=9", "workloads.web.podSpec={priorityClassName: spare}")
	assert.Equal(t, []int{0, 0}, []int{r.Int("autoscaler", "scaleUps"), r.Int("nodes", "ready")})
}
