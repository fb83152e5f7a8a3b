package fleet_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/scenarios/sharedtest"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
)

// threeZones costs $0.60 an hour.
const threeZones = `
duration: 1h
nodePools:
  - {name: db, allocatable: {cpu: 4, memory: 16Gi}, hourlyUSD: 0.1, zones: [r-a, r-b, r-c], count: 6}
`

func nodesOf(r *runtest.Result) map[string]*corev1.Node {
	nodes := map[string]*corev1.Node{}
	for _, node := range runtest.Objects[*corev1.Node](r, "") {
		nodes[node.Name] = node
	}
	return nodes
}

func TestAPoolDealsLabelledNodesOverItsZones(t *testing.T) {
	r := runtest.Run(t, `
duration: 2h
nodePools:
  - {name: db, machineType: n2-standard-8, spot: true, zones: [us-east1-b, us-east1-c], count: 3, labels: {team: a}, taints: ["db=yes:NoSchedule"]}
expect:
  - {that: 'zones["us-east1-b"].ready == 2 && pools["db"].ready == 3 && pools["db"].added == 0 && nodes.peak == 3 && nodes.hours == 6'}
`)
	node := nodesOf(r)["db-1"]
	assert.Subset(t, node.Labels, map[string]string{
		"fleetsim.io/pool": "db", "team": "a", "cloud.google.com/gke-spot": "true", corev1.LabelHostname: "db-1", corev1.LabelOSStable: "linux",
		corev1.LabelTopologyZone: "us-east1-c", corev1.LabelTopologyRegion: "us-east1", corev1.LabelInstanceTypeStable: "n2-standard-8",
	})
	assert.Equal(t, "7910m 28373Mi 110", fmt.Sprint(node.Status.Allocatable.Cpu(), node.Status.Allocatable.Memory(), node.Status.Allocatable.Pods()))
	assert.Equal(t, []corev1.Taint{{Key: "db", Value: "yes", Effect: corev1.TaintEffectNoSchedule}}, node.Spec.Taints)
	assert.InDelta(t, 6*0.18424, r.Number("cost", "usd"), 1e-6)
}

func TestClustersShareTheProjectButNotTheirNodes(t *testing.T) {
	runtest.Run(t, `
duration: 1h
clusters:
  - {name: east, nodePools: [{name: db, machineType: e2-small, zones: [r-a, r-b], count: 2}]}
  - {name: west, nodePools: [{name: db, machineType: e2-small, zones: [r-a], count: 2}]}
events:
  - {at: 1m, cluster: west, removeNodes: {names: db-0}}
  - {at: 2m, cluster: east, addNodes: {pool: db, zone: r-b}}
  - {at: 10m, failZone: {zone: r-a}}
expect:
  - {that: 'clusters["east"].nodes.ready == 2 && clusters["west"].nodes.ready == 0'}
  - {that: 'nodes.peak == 4 && clusters["east"].nodes.peak == 3'}
`)
}

func TestBadInputIsRefused(t *testing.T) {
	event := func(action string) string { return "events=[{at: 1m, " + action + "}]" }
	for override, message := range map[string]string{
		"nodePools=[{name: db, machineType: n2-standrd-8}]":         `did you mean "n2-standard-8"`,
		"nodePools=[{name: db}]":                                    "needs a machineType",
		"nodePools=[{name: db, adopt: {zone: r-a}}]":                "the manifests have no nodes",
		"nodePools.db.count=2000000000":                             "limits.nodes",
		"nodePools.db.allocatable.gpu=1":                            `unknown resource "gpu"`,
		"nodePools.db.allocatable.memory=16":                        "add a unit",
		"nodePools.db.hourlyUSD=-1":                                 "not a price",
		"nodePools.db.autoscale={minPerZone: 2, maxPerZone: 1}":     "above maxPerZone",
		event("addNodes: {pool: db, count: 19995}"):                 "limits.nodes",
		event("addNodes: {pool: db, zone: r-d}"):                    `unknown zone of pool db "r-d"`,
		event("failNodes: {pool: dbb}"):                             `did you mean "db"`,
		event("failNodes: {names: [db-6]}"):                         `unknown node "db-6"`,
		event("failNodes: {names: []}"):                             "names is empty",
		event("failNodes: {names: [db-0], zone: r-b}"):              "can ever match",
		event("failNodes: {labels: {fleetsim.io/pol: db}}"):         `did you mean "fleetsim.io/pool"`,
		event("failNodes: {count: 0.5}"):                            "like 3 or 20%",
		event("failZone: {zone: r-x}"):                              `unknown zone "r-x"`,
		event("stockout: {pool: web}"):                              `unknown pool "web"`,
		event("taintNodes: {taint: 'a:NoSchedul'}"):                 `did you mean "NoSchedule"`,
		event("upgradeNodes: {maxSurge: 0}"):                        "both 0",
		event("upgradeNodes: {machineType: e2-standard-5}"):         "unknown machine type",
		event("churn: {lifetime: {exponential: 1ms}, downFor: 0s}"): "limits.minPeriod",
		event("apiFault: {backend: gce, operation: instances.lst}"): `did you mean "instances.list"`,
	} {
		_, err := runtest.Try(t, threeZones, override)
		assert.ErrorContains(t, err, message, override)
	}
}

// dump is two nodes of 2 CPUs with a static pod each, three replicas and a bare pod, and a node of another cloud.
const dump = `
duration: 1h
workloads: [{name: web, replicas: 3, cpu: 500m, podSpec: {nodeSelector: {team: a}}}]
objects:
  - &node
    apiVersion: v1
    kind: Node
    metadata: {name: one, labels: {team: a, odd: x, node.kubernetes.io/instance-type: e2-standard-2, topology.kubernetes.io/zone: r-a}}
    status: {allocatable: {cpu: 2, memory: 6Gi, pods: 32}, conditions: [{type: Ready, status: "True"}]}
  - {<<: *node, metadata: {name: two, labels: {team: a, node.kubernetes.io/instance-type: e2-standard-2, topology.kubernetes.io/zone: r-b}}}
  - {<<: *node, metadata: {name: far, labels: {node.kubernetes.io/instance-type: m5.large}}}
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: proxy-one, annotations: {kubernetes.io/config.mirror: x}}
    spec: {nodeName: one, containers: [{name: c, image: i}]}
  - {<<: *pod, metadata: {name: proxy-two, annotations: {kubernetes.io/config.mirror: x}}, spec: {nodeName: two, containers: [{name: c, image: i}]}}
  - {<<: *pod, metadata: {name: bare}}
nodePools: [{name: prod, adopt: {labels: {team: a}}}]
`

func TestANodeWithNoPriceIsNeverFree(t *testing.T) {
	r := runtest.Run(t, dump, "events=[{at: 30m, removeNodes: {names: far}}]")
	assert.Equal(t, 1, r.Int("cost", "unpricedNodes"))
	assert.True(t, r.Report.Summary.Get("cost", "usd").IsMissing())
	assert.InDelta(t, 2*0.067011, r.Number("cost", "hourlyUSD"), 1e-6)
	assert.Contains(t, fmt.Sprint(r.Report.Warnings), "no price for 1 node of type m5.large")

	r = runtest.Run(t, dump, "machineTypes={m5.large: {hourlyUSD: 0.096}}")
	assert.InDelta(t, 2*0.067011+0.096, r.Number("cost", "usd"), 1e-6)
	assert.Empty(t, r.Report.Warnings)
}

func TestAnAdoptingPoolGrowsInTheImageOfItsNodes(t *testing.T) {
	r := runtest.Run(t, dump, "events=[{at: 1m, addNodes: {pool: prod}}]")
	nodes := nodesOf(r)
	assert.Equal(t, "prod", nodes["one"].Labels["fleetsim.io/pool"])
	assert.Subset(t, nodes["prod-0"].Labels, map[string]string{"team": "a", corev1.LabelTopologyZone: "r-a"})
	assert.NotContains(t, nodes["prod-0"].Labels, "odd")
	assert.Equal(t, nodes["one"].Status.Allocatable, nodes["prod-0"].Status.Allocatable)
	assert.Equal(t, 3+1+3, r.Int("pods", "running"), "the new node has its static pod")
}

func TestOneSettingRebuildsAnAdoptedPool(t *testing.T) {
	for override, want := range map[string]struct {
		nodes int
		cpu   string
	}{"nodePools.prod.machineType=n2-standard-4": {2, "3920m"}, "nodePools.prod.count=3": {3, "2"}} {
		r := runtest.Run(t, dump, override)
		nodes := nodesOf(r)
		require.Len(t, nodes, want.nodes+1)
		assert.Equal(t, want.cpu+" 32 r-b", fmt.Sprint(nodes["prod-1"].Status.Allocatable.Cpu(), nodes["prod-1"].Status.Allocatable.Pods())+" "+nodes["prod-1"].Labels[corev1.LabelTopologyZone])
		assert.Equal(t, []int{4 + want.nodes, 4 + want.nodes, 0}, []int{r.Int("pods", "created"), r.Int("pods", "running"), r.Int("evictions", "total")})
	}
}

func TestDaemonsComeFirstOnARebuiltPool(t *testing.T) {
	runtest.Run(t, dump+`expect: [{that: 'workloads["default/agent"].ready == 2 && pods.pending == 3'}]`, "nodePools.prod.count=1",
		"workloads=[{name: web, replicas: 3, cpu: 1, pool: prod}, {name: agent, kind: DaemonSet, cpu: 1500m}]")
}

func TestARealDumpIsRebuilt(t *testing.T) {
	text := fmt.Sprintf("{duration: 10m, manifests: [%q], nodePools: [{name: all, adopt: {}}]}", sharedtest.Path(t, "data/dumps/sbctl"))
	kept := runtest.Run(t, text)
	assert.Equal(t, []int{3, 57, 6720}, []int{kept.Int("pools", "all", "ready"), kept.Int("pods", "running"), kept.Int("requested", "cpuMillis")})
	rebuilt := runtest.Run(t, text, "nodePools.all.machineType=n2-standard-8")
	assert.InDelta(t, 3*0.388472, rebuilt.Number("cost", "hourlyUSD"), 1e-6)
	assert.Zero(t, rebuilt.Int("evictions", "total"))
}
