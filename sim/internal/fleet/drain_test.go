package fleet_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetsim/fleetsim/sim/internal/runtest"
)

// guarded has a replica and a daemon on each of its six nodes.
const guarded = threeZones + `
workloads:
  - {name: web, replicas: 6, cpu: 1}
  - {name: agent, kind: DaemonSet, cpu: 100m}
objects:
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 5, selector: {matchLabels: {app: web}}}}
`

func TestADrainKeepsToTheBudgetAndLeavesDaemons(t *testing.T) {
	r := runtest.Run(t, guarded+`
events: [{at: 1m, drainNodes: {zone: r-a}}]
expect:
  - {always: 'workloads["default/web"].ready >= 5 && workloads["default/agent"].ready == 6'}
  - {that: evictions.byCause.drain == 2 && evictions.total == 2}
`)
	assert.InDelta(t, 7.5, r.Number("drains", "blockedSeconds"), 2.5, "until the first pod has started again, and the next try")
}

func TestABlockedDrainNamesItsBudget(t *testing.T) {
	const text = guarded + `
events:
  - {at: 1m, scale: {workload: web, replicas: 5}}
  - {at: 10m, removeNodes: {pool: db, drain: true}}
`
	r := runtest.Run(t, text)
	assert.Equal(t, []int{5, 3000, 0}, []int{r.Int("nodes", "ready"), r.Int("drains", "blockedSeconds"), r.Int("evictions", "total")})
	assert.Regexp(t, "PodDisruptionBudget default/web blocked .* for 50m.*never finished", r.Section("drains").Findings[0])
	assert.Less(t, r.Int("calls", "kubernetes", "total"), 100, "a blocked drain does not poll")
}

func TestADrainOutlastsAPIFaultsAndDeadMachines(t *testing.T) {
	runtest.Run(t, guarded+`
events:
  - {at: 1m, apiFault: {backend: kubernetes, for: 2m}}
  - {at: 1m, removeNodes: {names: db-0, drain: true}}
  - {at: 10m, failNodes: {names: db-1}}
  - {at: 12m, removeNodes: {names: db-1, drain: true}}
expect:
  - {at: 179s, that: 'pools["db"].removed == 0'}
  - {at: 9m, that: 'pools["db"].removed == 1 && drains.blockedSeconds == 0'}
  - {that: 'pools["db"].removed == 2 && workloads["default/web"].ready == 6'}
`)
}

func TestUpgradeKeepsWithinSurgeAndUnavailability(t *testing.T) {
	const text = guarded + `
events: [{name: up, at: 1m, upgradeNodes: {pool: db}}]
expect:
  - {always: 'workloads["default/web"].ready >= 5'}
  - {that: 'upgrades.done == 6 && upgrades.forced == 0 && zones["r-a"].ready == 2 && nodes.ready == 6'}
`
	surge := runtest.Run(t, text)
	assert.Equal(t, 7, surge.Int("nodes", "peak"))
	assert.InDelta(t, 6*95, surge.Number("upgrades", "seconds"), 30, "a boot and a short drain each")
	assert.Equal(t, []string{"db-10", "db-11", "db-6", "db-7", "db-8", "db-9"}, slices.Sorted(maps.Keys(nodesOf(surge))))

	inPlace := runtest.Run(t, text, "events.up.upgradeNodes={maxSurge: 0, maxUnavailable: 2, machineType: n2-standard-4}")
	assert.Equal(t, 6, inPlace.Int("nodes", "peak"))
	assert.InDelta(t, 6*0.194236, inPlace.Number("cost", "hourlyUSD"), 1e-6)
}

func TestUpgradeForcesADrainThatTimesOut(t *testing.T) {
	r := runtest.Run(t, guarded+`
events:
  - {at: 0s, apply: {objects: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 6, selector: {matchLabels: {app: web}}}}]}}
  - {at: 1m, upgradeNodes: {names: db-0, drainTimeout: 10m}}
`)
	assert.Equal(t, []int{1, 1, 90 + 600}, []int{r.Int("upgrades", "done"), r.Int("upgrades", "forced"), r.Int("upgrades", "seconds")})
	assert.Equal(t, []int{1, 0}, []int{r.Int("evictions", "byCause", "drain"), r.Int("evictions", "byCause", "nodeFailure")})
}

func TestTheAutoscalerLeavesASurgeNodeUntilItsDrainIsOver(t *testing.T) {
	r := runtest.Run(t, `
duration: 1h
nodePools: [{name: db, machineType: e2-standard-4, count: 1, autoscale: {minPerZone: 0, maxPerZone: 2}}]
workloads: [{name: web, replicas: 1, cpu: 3}]
objects:
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
events:
  - {at: 1m, upgradeNodes: {drainTimeout: 30m}}
  - {at: 40m, scale: {workload: web, replicas: 0}}
`)
	assert.Equal(t, []int{1, 0}, []int{r.Int("pools", "db", "added"), r.Int("nodes", "ready")}, "no other was bought, and it went once empty")
}

func TestUpgradeWaitsOutAStockout(t *testing.T) {
	r := runtest.Run(t, guarded+"events: [{at: 0s, stockout: {}}, {at: 1m, upgradeNodes: {}}]")
	assert.Equal(t, []int{0, 6}, []int{r.Int("upgrades", "done"), r.Int("nodes", "ready")})
	assert.Contains(t, r.Section("upgrades").Findings[0], "did not finish")
}

func TestUpgradeReplacesNodesOutsideAnyPool(t *testing.T) {
	r := runtest.Run(t, dump, "nodePools=[]", "events=[{at: 1m, upgradeNodes: {labels: {team: a}}}]")
	assert.Equal(t, []string{"far", "one-1", "two-1"}, slices.Sorted(maps.Keys(nodesOf(r))))
	assert.Equal(t, 3+2, r.Int("pods", "running"), "the replicas and the static pods; nothing replaces the bare one")
}
