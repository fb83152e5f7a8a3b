package autoscaling_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/record"
)

// empty is a pool of 4-CPU nodes, none of which is there for the ten 1-CPU pods.
const empty = `
duration: 10m
nodePools:
  - {name: main, allocatable: {cpu: 4, memory: 16Gi}, hourlyUSD: 1, zones: [r-a], autoscale: {maxPerZone: 10}}
workloads:
  - {name: web, replicas: 10, cpu: 1, memory: 1Gi}
`

func messages(r *runtest.Result, kind record.Kind) string {
	var all []string
	for _, entry := range r.OfKind("autoscaler." + kind) {
		all = append(all, fmt.Sprint(entry.Subject, " ", entry.Reason, " ", entry.Message))
	}
	return fmt.Sprint(all)
}

func TestItBuysWhatThePodsNeedInOneStep(t *testing.T) {
	const antiAffinity = "workloads.web.podSpec={affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
		"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}"
	for override, nodes := range map[string]int{
		"seed=1": 3, antiAffinity: 10, "workloads.web.memory=6Gi": 5, "nodePools.main.allocatable.pods=2": 5,
		"workloads=[{name: web, replicas: 10, cpu: 1}, {name: agent, kind: DaemonSet, cpu: 100m}]": 4,
		"workloads=[{name: a, replicas: 3, cpu: 1}, {name: b, replicas: 3, cpu: 3}]":               3,
	} {
		r := runtest.Run(t, empty, override)
		assert.Equal(t, []int{nodes, 1, 0}, []int{r.Int("nodes", "peak"), r.Int("autoscaler", "scaleUps"), r.Int("pods", "pending")}, override)
		assert.InDelta(t, 100, r.Number("pods", "waitSeconds", "max"), 2, "one scan and the boot")
	}
}

func TestDaemonsGetTheirRoomBeforeThePodsThatWait(t *testing.T) {
	r := runtest.Run(t, empty, "workloads=[{name: web, replicas: 12, cpu: 1}, {name: agent, kind: DaemonSet, cpu: 1}]",
		"nodePools.main.count=1", "nodePools.main.bootTime={uniform: {min: 60s, max: 120s}}")
	assert.Equal(t, []int{4, 4, 0}, []int{r.Int("nodes", "peak"), r.Int("workloads", "default/agent", "ready"), r.Int("pods", "pending")})
}

func TestItSaysWhyItBuysNoMore(t *testing.T) {
	for override, want := range map[string]struct {
		nodes int
		why   string
	}{
		"nodePools.main.autoscale.maxPerZone=2":           {2, "at its maximum of 2"},
		"controllers.autoscaler.maxNodesTotal=1":          {1, "maxNodesTotal"},
		"controllers.autoscaler.coresTotal='0:9'":         {2, "coresTotal"},
		"workloads.web.cpu=5":                             {0, "Insufficient cpu"},
		"nodePools.main.taints=['db:NoSchedule']":         {0, "does not tolerate taint db:NoSchedule"},
		"workloads.web.podSpec={nodeSelector: {gpu: t4}}": {0, "node selector"},
		"backends.gce.cpuQuota=8":                         {2, "backed off after QUOTA_EXCEEDED"},
	} {
		r := runtest.Run(t, empty, override)
		assert.Equal(t, want.nodes, r.Int("nodes", "peak"), override)
		assert.Contains(t, fmt.Sprint(r.Section("autoscaler").Findings), want.why)
	}
}

func TestExpanders(t *testing.T) {
	// The four pods fill two nodes of snug and one of cheap; tiny can take only one of them.
	const text = `
duration: 15s
nodePools:
  - {name: snug, allocatable: {cpu: 4, memory: 4Gi}, hourlyUSD: 9, autoscale: {maxPerZone: 9}}
  - {name: cheap, allocatable: {cpu: 16, memory: 64Gi}, hourlyUSD: 0.1, autoscale: {maxPerZone: 9}}
  - {name: tiny, allocatable: {cpu: 3, memory: 64Gi}, hourlyUSD: 9, autoscale: {maxPerZone: 1}}
workloads: [{name: web, replicas: 4, cpu: 2, memory: 2Gi}]
objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
    data: {priorities: "10: ['.*']\n50: ['.*/tiny$']\n"}
`
	for chain, pool := range map[string]string{
		"least-waste": "snug", "least-nodes,most-pods": "cheap", "most-pods,least-waste": "snug", "price": "cheap", "priority": "tiny",
	} {
		r := runtest.Run(t, text, "controllers.autoscaler.expander="+chain)
		assert.Equal(t, record.Ref("group/us-central1-a/"+pool), r.OfKind("autoscaler.scaledUp")[0].Subject, chain)
	}
	drawn := map[record.Ref]bool{}
	for seed := range 12 {
		r := runtest.Run(t, text, "controllers.autoscaler.expander=random", fmt.Sprint("seed=", seed))
		drawn[r.OfKind("autoscaler.scaledUp")[0].Subject] = true
	}
	assert.Len(t, drawn, 3)
	_, err := runtest.Try(t, text, "controllers.autoscaler.expander=least-wast")
	require.ErrorContains(t, err, `did you mean "least-waste"`)
}

func TestBalancingSpreadsNodesOverSimilarGroups(t *testing.T) {
	for balance, want := range map[bool][]int{false: {0, 0, 3}, true: {1, 1, 1}} {
		r := runtest.Run(t, empty, "nodePools.main.zones=[r-a, r-b, r-c]", fmt.Sprint("controllers.autoscaler.balanceSimilarNodeGroups=", balance))
		assert.ElementsMatch(t, want, []int{r.Int("zones", "r-a", "ready"), r.Int("zones", "r-b", "ready"), r.Int("zones", "r-c", "ready")})
	}
}

func TestBalancingPassesOverGroupsThatLost(t *testing.T) {
	r := runtest.Run(t, `
duration: 5m
nodePools:
  - {name: big, machineType: e2-standard-16, autoscale: {maxPerZone: 4}}
  - {name: snug, machineType: e2-standard-4, zones: [r-a, r-b], autoscale: {maxPerZone: 4}}
workloads: [{name: web, replicas: 2, cpu: 3, memory: 12Gi}]
controllers: {autoscaler: {balanceSimilarNodeGroups: true}}
`)
	assert.Equal(t, []int{0, 1, 1}, []int{r.Int("pools", "big", "ready"), r.Int("zones", "r-a", "ready"), r.Int("zones", "r-b", "ready")})
}

func TestBackoffDoublesToItsMaximum(t *testing.T) {
	r := runtest.Run(t, empty, "duration=100m", "events=[{at: 0s, stockout: {}}]")
	var minutes []int
	for _, entry := range r.OfKind("autoscaler.backedOff") {
		minutes = append(minutes, int(entry.At/time.Minute))
	}
	assert.InDeltaSlice(t, []int{0, 5, 15, 35, 65, 95}, minutes, 2)
	assert.Zero(t, r.Number("cost", "usd"))
}

func TestALostZoneIsMadeUpElsewhere(t *testing.T) {
	runtest.Run(t, empty+`
events: [{at: 5m, failZone: {zone: r-a}}]
expect:
  - {at: 20m, that: 'workloads["default/web"].ready == 10 && zones["r-a"].added == 0'}
  - {name: the dead node goes after the unready time, that: 'zones["r-a"].removed == 1'}
`, "duration=1h", "nodePools.main.zones=[r-a, r-b, r-c]", "nodePools.main.count=3")
}

func TestAVolumeGetsANodeInItsOwnZone(t *testing.T) {
	runtest.Run(t, empty+`
objects:
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      selector: {matchLabels: {app: db}}
      template: {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 3}}}]}}
      volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
events: [{at: 1m, removeNodes: {}}]
expect: [{that: 'pods.running == 1 && zones["r-a"].added == 1 && pools["main"].added == 1'}]
`, "workloads=[]", "nodePools.main.zones=[r-a, r-b, r-c, r-d]", "nodePools.main.count=1")
}

func TestGPUPodsWaitLongerAndGPUNodesCountOnlyGPUs(t *testing.T) {
	r := runtest.Run(t, `
duration: 30m
machineTypes: {box: {allocatable: {cpu: 64, memory: 80Gi, nvidia.com/gpu: 2}, hourlyUSD: 3}}
nodePools: [{name: gpu, machineType: box, autoscale: {maxPerZone: 9}}]
objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: train}
    spec:
      replicas: 5
      selector: {matchLabels: {app: train}}
      template: {metadata: {labels: {app: train}}, spec: {containers: [{name: c, image: i, resources: {limits: {nvidia.com/gpu: 1}}}]}}
`)
	assert.Equal(t, 3, r.Int("nodes", "ready"))
	assert.InDelta(t, 30+90, r.Number("pods", "waitSeconds", "max"), 2)
	assert.Equal(t, 3, strings.Count(messages(r, "kept"), "InUse"))
}

func TestItHaltsWhileMostNodesAreUnready(t *testing.T) {
	r := runtest.Run(t, empty+"events: [{at: 1m, failNodes: {count: 4, for: 20m}}]", "duration=30m", "nodePools.main.count=6", "workloads.web.replicas=24")
	assert.Zero(t, r.Int("autoscaler", "scaleUps"))
	assert.Contains(t, messages(r, "halted"), "4 of 6 nodes are unready")
	assert.Len(t, r.OfKind("autoscaler.resumed"), 1)
}

func TestMinimumsAreEnforcedOnlyOnRequest(t *testing.T) {
	for enforce, nodes := range map[bool]int{false: 0, true: 2} {
		r := runtest.Run(t, empty, "workloads=[]", "nodePools.main.count=0", "nodePools.main.autoscale.minPerZone=2",
			fmt.Sprint("controllers.autoscaler.enforceNodeGroupMinSize=", enforce))
		assert.Equal(t, nodes, r.Int("nodes", "ready"))
	}
}

func TestTrialsKeepToTheHARule(t *testing.T) {
	runtest.Run(t, `
duration: 20m
nodePools:
  - {name: main, machineType: n2-standard-16, zones: [r-a, r-b, r-c], count: 1, autoscale: {maxPerZone: 5}}
objects:
  - apiVersion: pingcap.com/v1alpha1
    kind: TidbCluster
    metadata: {name: db, annotations: {pingcap.com/ha-topology-key: topology.kubernetes.io/zone}}
    spec:
      schedulerName: tidb-scheduler
      pd: {replicas: 3, requests: {storage: 1Gi}}
expect:
  - {that: 'pods.pending == 0 && nodes.peak == 3'}
  - {forEach: zones, that: it.ready == 1}
`)
}

func TestBulkListingSavesCalls(t *testing.T) {
	const text = `
duration: 21m
nodePools:
  - &pool {name: a, machineType: e2-small, zones: [r-a], autoscale: {minPerZone: 1, maxPerZone: 2}}
  - {<<: *pool, name: b}
  - {<<: *pool, name: c}
  - {<<: *pool, name: d}
  - {<<: *pool, name: e}
`
	plain, bulk := runtest.Run(t, text), runtest.Run(t, text, "controllers.autoscaler.bulkMigInstancesListingEnabled=true")
	const rounds, saved = 11, 5 - 2
	assert.Equal(t, rounds*saved, bulk.Int("autoscaler", "listings", "callsSaved"))
	assert.Equal(t, rounds*saved, plain.Int("calls", "gce", "total")-bulk.Int("calls", "gce", "total"))
	assert.Contains(t, fmt.Sprint(bulk.Section("autoscaler").Findings), "bulk listing saved 33 of 55")
}
