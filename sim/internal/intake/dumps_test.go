package intake_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/scenarios/sharedtest"
	"github.com/fleetsim/fleetsim/scenarios/starter"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/record"
)

func save(t *testing.T, text string) string {
	t.Helper()
	return runtest.File(t, "objects.yaml", text)
}

func loading(path string) string { return fmt.Sprintf("duration: 1h\nmanifests: [%q]\n", path) }

func snapshot(t *testing.T, r *runtest.Result) string {
	t.Helper()
	var text bytes.Buffer
	require.NoError(t, r.WriteSnapshot(&text, "", false))
	return text.String()
}

// placements gives each pod's node, by name.
func placements(r *runtest.Result) map[string]string {
	nodes := map[string]string{}
	for _, pod := range runtest.Objects[*corev1.Pod](r, "") {
		nodes[pod.Name] = pod.Spec.NodeName
	}
	return nodes
}

func counts(notes []record.Note) map[string]int {
	byWhat := map[string]int{}
	for _, note := range notes {
		byWhat[note.What] = note.Count
	}
	return byWhat
}

func TestPublicDumpsStayAsTheyAre(t *testing.T) {
	for name, want := range map[string]struct{ nodes, pods, bound, pending, cpuMillis, memoryBytes int }{
		"sbctl":     {3, 58, 57, 0, 6720, 3_456_106_496},
		"nri-1_31":  {1, 24, 18, 1, 1355, 524_045_120},
		"honeycomb": {2, 11, 11, 0, 450, 209_715_200},
	} {
		t.Run(name, func(t *testing.T) {
			path := sharedtest.Path(t, "data/dumps/"+name)
			loaded := runtest.Run(t, loading(path))
			var imported bytes.Buffer
			require.NoError(t, starter.Write(&imported, apiserver.NewScheme(), []string{path}))
			for how, r := range map[string]*runtest.Result{
				"loaded":   loaded,
				"imported": runtest.Run(t, imported.String()),
				"reloaded": runtest.Run(t, loading(save(t, snapshot(t, loaded)))),
			} {
				assert.Equal(t, want.nodes, r.Int("nodes", "ready"), how)
				assert.Len(t, placements(r), want.pods, how)
				assert.Equal(t, want.pods, r.Int("pods", "created"), how)
				assert.Equal(t, want.bound, r.Int("pods", "running"), how)
				assert.Equal(t, want.pending, r.Int("pods", "pending"), how)
				assert.Equal(t, want.cpuMillis, r.Int("requested", "cpuMillis"), how)
				assert.Equal(t, want.memoryBytes, r.Int("requested", "memoryBytes"), how)
				assert.Equal(t, placements(loaded), placements(r), how)
			}
		})
	}
}

func TestOnlineBoutiqueRunsOnAPool(t *testing.T) {
	r := runtest.Run(t, loading(sharedtest.Path(t, "data/manifests/online-boutique"))+"nodePools: [{name: a, machineType: e2-standard-4, count: 2}]")
	assert.Equal(t, 12, r.Int("pods", "running"))
	assert.Equal(t, 1570, r.Int("requested", "cpuMillis"))
	assert.Equal(t, 1368<<20, r.Int("requested", "memoryBytes"))
	assert.Equal(t, map[string]int{"ServiceAccount": 11}, counts(r.Report.Ignored))
}

func node(name, labels string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, %s}, creationTimestamp: "2025-06-01T00:00:00Z"},
 status: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True", lastTransitionTime: "2025-06-03T00:00:00Z"}]}}
`, name, labels)
}

func ownedPod(name, node, kind, owner, labels, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Pod,
 metadata: {name: %s, namespace: shop, uid: %[1]s, creationTimestamp: "2025-06-02T00:00:00Z", labels: {%[5]s},
   ownerReferences: [{apiVersion: apps/v1, kind: %[3]s, name: %[4]s, uid: %[4]s, controller: true}]},
 spec: {nodeName: %[2]s, containers: [{name: main, image: app, resources: {requests: {cpu: 100m}}}], %[6]s},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
`, name, node, kind, owner, labels, spec)
}

var (
	threeNodes = node("a1", "topology.kubernetes.io/zone: a, agentpool: x") + node("a2", "topology.kubernetes.io/zone: a, agentpool: z") +
		node("b1", "topology.kubernetes.io/zone: b, agentpool: z")
	webPods = ownedPod("web-abc-1", "a1", "ReplicaSet", "web-abc", "app: web, pod-template-hash: abc", "priorityClassName: high, priority: 7") +
		ownedPod("web-abc-2", "b1", "ReplicaSet", "web-abc", "app: web, pod-template-hash: abc", "priorityClassName: high, priority: 7")
	podsOnly = threeNodes + webPods +
		ownedPod("db-0", "a1", "StatefulSet", "db", "app: db, controller-revision-hash: db-1", "volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]") +
		ownedPod("agent-1", "a2", "DaemonSet", "agent", "app: agent", "") + ownedPod("agent-2", "b1", "DaemonSet", "agent", "app: agent", "")
)

func TestInferredOwnersRestUntilAPodIsLost(t *testing.T) {
	scenario := loading(save(t, podsOnly))
	quiet := runtest.Run(t, scenario)
	assert.Equal(t, map[string]string{"web-abc-1": "a1", "web-abc-2": "b1", "db-0": "a1", "agent-1": "a2", "agent-2": "b1"}, placements(quiet))
	assert.Equal(t, map[string]int{
		"ReplicaSet inferred from its pods": 1, "StatefulSet inferred from its pods": 1, "DaemonSet inferred from its pods": 1,
		"default tolerations of a dumped pod": 5, "namespace": 1, "priority class of value 7": 1, "volume claim": 1, "volume in the zone of its pod": 1,
	}, counts(quiet.Report.Assumed))

	r := runtest.Run(t, scenario+"events: [{at: 1m, removeNodes: {names: [a1]}}, {at: 1m, delete: {kind: po, namespace: shop, name: agent-1}}]")
	assert.Equal(t, 5, r.Int("pods", "running"))
	assert.Equal(t, "a2", placements(r)["db-0"], "the only node left in its volume's zone")
}

func TestInferredDaemonSetGrowsOnlyWithItsPool(t *testing.T) {
	scenario := loading(save(t, podsOnly)) + `
nodePools: [{name: x, adopt: {labels: {agentpool: x}}}, {name: z, adopt: {labels: {agentpool: z}}}]
events: [{at: 1m, addNodes: {pool: x, count: 2}}, {at: 1m, addNodes: {pool: z}}]`
	assert.Equal(t, 3, runtest.Run(t, scenario).Int("workloads", "shop/agent", "ready"))
}

func TestDeploymentGivenWithoutItsReplicaSet(t *testing.T) {
	deployment := func(metadata, image string) string {
		return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, %s}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: %s}]}}}}`, metadata, image)
	}
	for name, c := range map[string]struct {
		text    string
		created int
	}{
		"dumped":    {deployment("uid: d", "before-a-webhook"), 2},
		"written":   {deployment("", "app"), 2},
		"new image": {deployment("", "newer"), 4},
	} {
		r := runtest.Run(t, loading(save(t, threeNodes+webPods+c.text)))
		assert.Equal(t, 2, r.Int("workloads", "shop/web", "ready"), name)
		assert.Len(t, placements(r), 2, name)
		assert.Equal(t, c.created, r.Int("pods", "created"), name)
	}
}

func TestMissingNodesHaveNoRoomToSpare(t *testing.T) {
	r := runtest.Run(t, loading(save(t, webPods))+"workloads: [{name: more, cpu: 1m}]")
	assert.Equal(t, 2, r.Int("nodes", "ready"))
	assert.Equal(t, 2, r.Int("pods", "running"))
	assert.Equal(t, 1, r.Int("pods", "pending"))
}

func TestStartTimeIsTheNewestInTheManifests(t *testing.T) {
	created := func(overrides ...string) string {
		r := runtest.Run(t, loading(save(t, threeNodes))+"workloads: [{name: web}]", overrides...)
		return runtest.Objects[*corev1.Pod](r, "")[0].CreationTimestamp.UTC().Format("2006-01-02")
	}
	assert.Equal(t, "2025-06-03", created())
	assert.Equal(t, "2026-01-01", created("startTime=2026-01-01T00:00:00Z"))
}

func TestWhatIsNotSimulatedIsListed(t *testing.T) {
	r := runtest.Run(t, loading(save(t, threeNodes+`---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: r}}
---
{apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}, spec: {containers: [{name: c, image: i}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}],
  schedulerName: volcano, nodeselector: {}, resourceClaims: [{name: gpu, resourceClaimName: gpu}]}}
`)))
	assert.Equal(t, map[string]int{
		"ResourceQuota": 1, "Rollout.argoproj.io": 1, "Helm test hook": 1, "unknown Pod field spec.nodeselector": 1, "pod field resourceClaims": 1,
	}, counts(r.Report.Ignored))
	assert.Equal(t, 1, r.Int("pods", "running"))
	require.Len(t, r.Report.Assumed, 1)
	assert.Contains(t, r.Report.Assumed[0].What, "volcano")
}

func TestDeploymentKnownOnlyByItsPods(t *testing.T) {
	const release = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: 3, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: newer}]}}}}`
	for action, pods := range map[string]int{
		"scale: {workload: web, replicas: 4}":                    4,
		"delete: {kind: Deployment, namespace: shop, name: web}": 0,
		"apply: {objects: [" + release + "]}":                    3,
	} {
		r := runtest.Run(t, loading(save(t, threeNodes+webPods))+"events: [{at: 1m, "+action+"}]")
		assert.Len(t, placements(r), pods, action)
	}
}

func TestTrimmedPodsStillWaitOutASilentNode(t *testing.T) {
	r := runtest.Run(t, loading(save(t, threeNodes+webPods))+`events: [{at: 0s, failNodes: {names: [a1]}}]
expect: [{at: 5m, that: evictions.total == 0}, {at: 7m, that: evictions.total == 1}]`)
	assert.Equal(t, 2, r.Int("workloads", "shop/web", "ready"))
}
