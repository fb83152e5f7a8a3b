package loadcontrol_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/evictor"
	"github.com/fleetsim/fleetsim/sim/internal/loadcontrol"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/record"
)

// crowded puts everything on one node of 10 cores, whose background begins at 2m.
// Two empty nodes join at 1m.
func crowded(background, contents string) string {
	return `
duration: 15m
nodePools:
  - {name: first, allocatable: {cpu: 10, memory: 10Gi}, count: 1}
  - {name: spare, allocatable: {cpu: 10, memory: 10Gi}, count: 0, bootTime: 0s}
usage:
  - {nodes: {pool: first}, cpu: {steps: {2m: ` + background + `}}}
backends: {metrics: {window: 15s}}
controllers:
  nodeScorer: {cpu: {evictThreshold: 0.8}, memory: {evictThreshold: 0.8}}
  evictor: {}
` + contents + `
events:
  - {at: 1m, addNodes: {pool: spare, count: 2}}
`
}

// evicted lists the evictions as TIME WORKLOAD.
func evicted(r *runtest.Result) (list []string) {
	for _, e := range r.OfKind(record.PodEvicted) {
		list = append(list, fmt.Sprint(e.At, " ", strings.TrimPrefix(e.Workload, "default/")))
	}
	return list
}

const sizes = `
workloads:
  - {name: small, cpu: 500m}
  - {name: medium, cpu: 1500m}
  - {name: large, cpu: 3}`

func TestTheFewestPodsThatSuffice(t *testing.T) {
	// The third listing is at 2m45s.
	for background, want := range map[string][]string{
		"30%": nil,
		"34%": {"2m45s small"},
		"40%": {"2m45s medium"},
		"50%": {"2m45s large"},
	} {
		assert.Equal(t, want, evicted(runtest.Run(t, crowded(background, sizes))), background)
	}
	assert.Equal(t, []string{"2m45s large", "2m45s small"}, evicted(runtest.Run(t, crowded("45%", sizes), "controllers.nodeScorer.cpu.evictThreshold=0.6")))
}

func TestTheReportGivesEachEviction(t *testing.T) {
	r := runtest.Run(t, crowded("40%", sizes))
	tables := r.Section("load").Tables
	row := tables[0].Rows[0]
	assert.Equal(t, "[cpu 90 80 15 first-0]", fmt.Sprint(row[2:7]))
	assert.Contains(t, row[7].String(), "spare-")
	assert.Equal(t, "[5 false]", fmt.Sprint(row[8:]))
	assert.Equal(t, "[first-0 46 0 1 ]", fmt.Sprint(tables[1].Rows[0]), "from 2m until the pod has stopped")
}

func TestLowestPriorityFirst(t *testing.T) {
	r := runtest.Run(t, crowded("40%", `
objects:
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 10}
workloads:
  - {name: vital, cpu: 3, podSpec: {priorityClassName: high}}
  - {name: batch, copies: 4, cpu: 400m}`), "controllers.evictor.maxPerNode=1")
	assert.Equal(t, []string{"2m45s batch-0", "3m15s batch-1"}, evicted(r), "the second waits until the first one's credit has ended")
}

func TestCooldownSpacesAWorkloadsEvictions(t *testing.T) {
	r := runtest.Run(t, crowded("45%", "workloads: [{name: web, replicas: 5, cpu: 1}, {name: tiny, cpu: 10m}]"))
	assert.Equal(t, []string{"2m45s web", "7m45s web"}, evicted(r), "and a pod too small to help is not taken meanwhile")
}

func TestMemoryIsRelievedToo(t *testing.T) {
	r := runtest.Run(t, crowded("0%", "workloads: [{name: web, replicas: 3, memory: 3Gi}]"))
	assert.Equal(t, 1, r.Int("evictions", "byCause", "load"))
	assert.Equal(t, "memory", r.OfKind(loadcontrol.Relieved)[0].Reason)
}

func TestRoomIsNotPromisedTwice(t *testing.T) {
	r := runtest.Run(t, crowded("20%", "workloads: [{name: web, copies: 8, cpu: 1}]"),
		"nodePools.spare.allocatable.cpu=1500m", "controllers.nodeScorer.cpu.evictThreshold=0.7", "controllers.evictor.maxPerNode=5")
	assert.Len(t, evicted(r), 2, "three should go, but each spare node takes one")
	assert.Zero(t, r.Int("evictions", "repeats"))
}

func TestATaintedNodeIsADestinationForPodsThatTolerateIt(t *testing.T) {
	for toleration, want := range map[string]int{
		"{key: other, operator: Exists}":                    0,
		"{key: spare, operator: Exists, effect: NoExecute}": 0,
		"{key: spare, value: x, effect: NoSchedule}":        1,
		"{key: spare, operator: Exists}":                    1,
		"{operator: Exists, effect: NoSchedule}":            1,
		"{operator: Exists}":                                1,
	} {
		r := runtest.Run(t, crowded("70%", "workloads: [{name: web, cpu: 2, podSpec: {tolerations: ["+toleration+"]}}]"),
			`nodePools.spare.taints=["spare=x:NoSchedule"]`)
		assert.Len(t, evicted(r), want, toleration)
	}
}

func TestADestinationNeedsRoomForTheRequests(t *testing.T) {
	scenario := crowded("70%", "workloads: [{name: web, cpu: 2, memory: 2Gi}]")
	scenario = strings.Replace(scenario, "usage:\n", "usage:\n  - {workload: web, memory: 1Mi}\n", 1)
	for memory, want := range map[string]int{"2Gi": 1, "2047Mi": 0} {
		assert.Len(t, evicted(runtest.Run(t, scenario, "nodePools.spare.allocatable.memory="+memory)), want, memory)
	}
}

func TestWhyANodeIsLeftAlone(t *testing.T) {
	const web = "workloads: [{name: web, cpu: 2}]\n"
	for why, scenario := range map[evictor.Reason]string{
		evictor.NothingMovable: crowded("70%", `
workloads: [{name: agent, kind: DaemonSet, cpu: 1}]
objects: [{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}]`),
		evictor.NoDestination: crowded("70%", "workloads: [{name: web, cpu: 2, pool: first}]"),
		evictor.Budget: crowded("70%", web+
			"objects: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}]"),
		evictor.NoMetrics: crowded("70%", web) + "  - {at: 0s, apiFault: {backend: metrics, operation: QueryPods}}",
	} {
		r := runtest.Run(t, scenario)
		assert.Empty(t, evicted(r), why)
		assert.Contains(t, r.Section("load").Findings, "first-0 was left alone because "+why.Explain()+".")
		assert.Len(t, r.OfKind(loadcontrol.LeftAlone), 1, "repeated refusals are counted")
	}
}

func TestARestartLosesTheCount(t *testing.T) {
	r := runtest.Run(t, crowded("40%", sizes)+"  - {at: 2m35s, restartController: {name: evictor, for: 1m}}")
	assert.Equal(t, []string{"4m0s medium"}, evicted(r))
}

func TestItNeverCostsAQuorum(t *testing.T) {
	const database = `
objects:
  - apiVersion: pingcap.com/v1alpha1
    kind: TidbCluster
    metadata: {name: db}
    spec:
      pd: {replicas: %d, requests: {cpu: 500m, storage: 1Gi}}
      tikv: {replicas: %d, requests: {cpu: 500m, storage: 1Gi}}
expect:
  - {always: 'tidb["default/db"].quorum'}`
	eager := []string{"controllers.evictor={cooldown: 0s, maxPerNode: 9}", "backends.kubernetes.podStart=40s"}
	r := runtest.Run(t, crowded("85%", fmt.Sprintf(database, 3, 3)), eager...)
	last := map[string]time.Duration{}
	for _, e := range r.OfKind(record.PodEvicted) {
		require.Greater(t, e.At-last[e.Workload], 40*time.Second, "one member of %s at a time", e.Workload)
		last[e.Workload] = e.At
	}
	assert.Len(t, evicted(r), 6)

	r = runtest.Run(t, crowded("85%", fmt.Sprintf(database, 2, 1)), eager...)
	assert.Empty(t, evicted(r))
	assert.Contains(t, r.Section("load").Findings[1], evictor.Quorum.Explain())
}
