package census_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Three pods of different owners share n-0, which goes silent at 2m.
const failure = `
duration: 20m
nodePools: [{name: n, allocatable: {cpu: 4, memory: 8Gi, pods: 10}, count: 1}]
workloads:
  - {name: web, replicas: 1, cpu: 500m, memory: 1Mi}
  - {name: db, kind: StatefulSet, replicas: 1, cpu: 250m, memory: 1Mi}
  - {name: agent, kind: DaemonSet, cpu: 100m, memory: 1Mi}
objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {containers: [{name: c, image: i}]}}
events:
  - {name: spare, at: 0s, addNodes: {pool: n, count: 1}}
  - {at: 2m, failNodes: {names: [n-0]}}
expect:
  - {at: 0s, that: initial.requested.cpuMillis == 850 && initial.pods.running == 4}
  - {at: 2m, that: 'workloads["default/web"].ready == 0 && evictions.total == 0'}
`

func TestEachEvictionSaysWhatBecameOfIt(t *testing.T) {
	run := runtest.Run(t, failure)
	assert.Equal(t, 3, run.Int("evictions", "byCause", "nodeFailure"))

	rows := run.Section("evictions").Tables[0].Rows
	require.Len(t, rows, 3)
	const to, downtime, note = 4, 5, 6
	assert.Contains(t, rows[0][note].String()+rows[1][note].String(), "has no owner")
	assert.Contains(t, rows[0][note].String()+rows[1][note].String(), "StatefulSet waits")
	assert.Equal(t, record.Int(18*60), rows[0][downtime])
	assert.Equal(t, "n-1", rows[2][to].String())

	// 50s to notice, up to 5s to the next check, a 300s toleration and 5s to start.
	down, _ := rows[2][downtime].Number()
	assert.InDelta(t, 357.5, down, 2.5)
	assert.InDelta(t, down, run.Number("workloads", "default/web", "secondsDegraded"), 0)
}

func TestWaitsCountOnlyPodsNotPlacedByTimeZero(t *testing.T) {
	const scenario = `
duration: 10m
nodePools: [{name: n, allocatable: {cpu: 2, memory: 8Gi, pods: 10}, count: 1}]
workloads: [{name: web, replicas: 2, cpu: 1}]
events: [{at: 4m, scale: {workload: web, replicas: 3}}]`
	run := runtest.Run(t, scenario)
	assert.Equal(t, 360, run.Int("pods", "waitSeconds", "p50"))
	assert.Equal(t, 1, run.Int("workloads", "default/web", "pending"))
	assert.True(t, runtest.Run(t, scenario, "events=null").Report.Summary.Get("pods", "waitSeconds", "max").IsMissing())
}

func TestADeletedWorkloadLeavesTheFigures(t *testing.T) {
	run := runtest.Run(t, `
duration: 10m
nodePools: [{name: n, allocatable: {cpu: 2, memory: 8Gi, pods: 10}, count: 1}]
workloads: [{name: web, replicas: 2, cpu: 1}]
events: [{at: 1m, delete: {kind: Deployment, name: web}}]`)
	assert.Empty(t, run.Report.Summary.Members["workloads"].Members)
	assert.Zero(t, run.Int("requested", "cpuMillis")+run.Int("pods", "running")+run.Int("evictions", "total"))
}

func TestAReplacementWaitsForADiskOnADeadNode(t *testing.T) {
	const scenario = `
duration: 30m
nodePools: [{name: n, allocatable: {cpu: 2, memory: 8Gi}, count: 1}]
objects:
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
workloads: [{name: wiki, podSpec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}]
events:
  - {at: 0s, addNodes: {pool: n}}
  - {name: failure, at: 5m, failNodes: {names: [n-0]}}`
	stuck := runtest.Run(t, scenario)
	assert.Zero(t, stuck.Int("workloads", "default/wiki", "ready"))
	assert.Contains(t, stuck.Section("evictions").Tables[0].Rows[0][6].String(), "claim data is still attached to node n-0")
	assert.Equal(t, []string{"1 pod had a node but could not start."}, stuck.Section("pending").Findings)
	blocked := stuck.OfKind(record.PodBlocked)
	require.Len(t, blocked, 1)
	assert.Contains(t, blocked[0].Message, "claim data is still attached to node n-0")

	assert.Equal(t, 1, runtest.Run(t, scenario, "events.failure.failNodes.for=20m").Int("workloads", "default/wiki", "ready"))
	assert.Equal(t, 1, runtest.Run(t, scenario, "objects.data.spec.accessModes=[ReadWriteMany]").Int("workloads", "default/wiki", "ready"))
}

func TestDowntimeEndsWhenThePodIsNoLongerNeeded(t *testing.T) {
	run := runtest.Run(t, `
duration: 1h
nodePools: [{name: n, allocatable: {cpu: 1, memory: 8Gi}, count: 2}]
workloads: [{name: web, replicas: 2, cpu: 1}]
events:
  - {at: 1m, drainNodes: {names: [n-0]}}
  - {at: 11m, scale: {workload: web, replicas: 1}}`)
	section := run.Section("evictions")
	assert.Equal(t, []string{"1 eviction (1 drain). 1 stopped being needed."}, section.Findings)
	assert.Equal(t, record.Int(600), section.Tables[0].Rows[0][5])
}

func TestDowntimeEndsWhenTheWorkloadIsDeleted(t *testing.T) {
	run := runtest.Run(t, `
duration: 1h
nodePools: [{name: n, allocatable: {cpu: 1, memory: 8Gi}, count: 2}]
workloads: [{name: db, kind: StatefulSet, replicas: 2, cpu: 1}]
events:
  - {at: 1m, failNodes: {names: [n-0]}}
  - {at: 11m, delete: {kind: StatefulSet, name: db}}`)
	section := run.Section("evictions")
	assert.Equal(t, []string{"1 eviction (1 nodeFailure). 1 stopped being needed."}, section.Findings)
	assert.Equal(t, record.Int(600), section.Tables[0].Rows[0][5])
}

func TestAPodEvictedAsItsWorkloadIsDeletedIsNotMissed(t *testing.T) {
	run := runtest.Run(t, `
duration: 1h
nodePools: [{name: n, allocatable: {cpu: 1, memory: 8Gi}, count: 2}]
workloads: [{name: db, kind: StatefulSet, replicas: 2, cpu: 1}]
events:
  - {at: 1m, delete: {kind: StatefulSet, name: db}}
  - {at: 1m, drainNodes: {names: [n-0]}}`)
	assert.Equal(t, []string{"1 eviction (1 drain). 1 stopped being needed."}, run.Section("evictions").Findings)
}

func TestADaemonOnATaintedNodeIsNoSurplus(t *testing.T) {
	run := runtest.Run(t, `
duration: 10m
nodePools: [{name: n, allocatable: {cpu: 1, memory: 8Gi}, count: 3}]
workloads: [{name: agent, kind: DaemonSet}]
events: [{at: 1m, taintNodes: {names: [n-0], taint: "a=b:NoSchedule"}}]`)
	for _, figure := range []string{"desired", "ready", "updated"} {
		assert.Equal(t, 3, run.Int("workloads", "default/agent", figure), figure)
	}
}
