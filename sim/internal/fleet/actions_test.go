package fleet_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/record"
)

// history lists when each entry of a kind happened, and to whom.
func history(r *runtest.Result, kind record.Kind) (happened []string) {
	for _, entry := range r.OfKind(kind) {
		happened = append(happened, fmt.Sprint(entry.At, " ", entry.Subject))
	}
	return happened
}

func TestMachinesAreBilledFromTheirOrderUntilTheyGo(t *testing.T) {
	r := runtest.Run(t, threeZones+`
events:
  - {at: 15m, removeNodes: {zone: r-b}}
  - {at: 30m, addNodes: {pool: db, count: 2}}
  - {at: 40m, failNodes: {names: db-0}}
expect:
  - {at: 31m29s, that: nodes.ready == 4}
  - {at: 31m30s, that: 'nodes.ready == 6 && zones["r-b"].added == 2 && zones["r-b"].removed == 2'}
`)
	assert.InDelta(t, 4+2*0.25+2*0.5, r.Number("nodes", "hours"), 1e-9)
	assert.InDelta(t, 0.55, r.Number("cost", "usd"), 1e-9)
	assert.Contains(t, nodesOf(r), "db-7")
}

func TestFailuresOverlapAndNeverReviveTheDeleted(t *testing.T) {
	r := runtest.Run(t, threeZones+`
events:
  - {at: 1m, failNodes: {names: [db-0, db-1], for: 10m}}
  - {at: 5m, failZone: {zone: r-a, for: 20m}}
  - {at: 6m, removeNodes: {names: db-1}}
expect:
  - {at: 20m, that: nodes.ready == 3}
  - {that: nodes.ready == 5}
`)
	assert.Equal(t, []string{"1m0s node/db-0", "1m0s node/db-1", "5m0s node/db-3"}, history(r, record.NodeFailed))
	assert.Equal(t, []string{"25m0s node/db-0", "25m0s node/db-3"}, history(r, record.NodeRecovered))
	assert.Equal(t, record.Event("failZone@5m"), r.OfKind(record.NodeFailed)[2].Cause)
}

func TestNoMachineComesFromAFailedZoneOrAStockout(t *testing.T) {
	r := runtest.Run(t, threeZones+`
events:
  - {at: 1m, addNodes: {pool: db, zone: r-a}}
  - {at: 2m, failZone: {zone: r-a, for: 10m}}
  - {at: 3m, stockout: {pool: db, zone: r-b, for: 20m}}
  - {at: 4m, addNodes: {pool: db, zone: r-a}}
  - {at: 4m, addNodes: {pool: db, zone: r-b}}
  - {at: 4m, addNodes: {pool: db, zone: r-c}}
`)
	assert.Equal(t, []string{"5m30s node/db-9", "12m0s node/db-6", "13m30s node/db-7", "24m30s node/db-8"}, history(r, record.NodeAdded)[6:])
	assert.Len(t, r.Section("machines").Findings, 3, "two refusals, and the cost")
}

func TestCordonsAndTaintsUndoInAnyOrder(t *testing.T) {
	const text = threeZones + `
events:
  - {at: 1m, cordonNodes: {names: db-0, for: 20m}}
  - {at: 2m, drainNodes: {names: db-0, for: 5m}}
  - {at: 1m, taintNodes: {names: db-0, taint: "k=first:NoSchedule", for: 10m}}
  - {at: 2m, taintNodes: {names: db-0, taint: {key: k, value: second, effect: NoSchedule}, for: 20m}}
  - {at: 3m, taintNodes: {names: db-0, taint: "k=third:NoSchedule", for: 1m}}
`
	for duration, want := range map[string]string{"3m": "true third", "15m": "true second", "21m": "false second", "30m": "false own"} {
		node := nodesOf(runtest.Run(t, text, "duration="+duration, "nodePools.db.taints=['k=own:NoSchedule']"))["db-0"]
		shown := fmt.Sprint(node.Spec.Unschedulable)
		for _, taint := range node.Spec.Taints {
			if taint.Key == "k" {
				shown += " " + taint.Value
			}
		}
		assert.Equal(t, want, shown, duration)
	}
}

func TestACountPicksBySeedAndSparesWhatIsAlreadyHit(t *testing.T) {
	const text = threeZones + "events: [{name: hit, at: 1m, every: 1m, until: 3m, failNodes: {count: 33%}}]"
	first, again, other := runtest.Run(t, text), runtest.Run(t, text), runtest.Run(t, text, "seed=2")
	assert.Len(t, history(first, record.NodeFailed), 6, "two of six, three times")
	assert.Equal(t, history(first, record.NodeFailed), history(again, record.NodeFailed))
	assert.NotEqual(t, history(first, record.NodeFailed), history(other, record.NodeFailed))

	late := runtest.Run(t, threeZones+"events: [{at: 1m, removeNodes: {zone: r-a}}, {at: 2m, failNodes: {zone: r-a}}]")
	assert.Contains(t, fmt.Sprint(late.Report.Warnings), "no node matched")
}

func TestAPreemptedNodeComesBackUnderItsName(t *testing.T) {
	r := runtest.Run(t, threeZones+`
workloads: [{name: web, replicas: 6, cpu: 3}]
events: [{at: 10m, preemptNodes: {names: db-2}}]
expect:
  - {at: 11m, that: nodes.ready == 5 && pods.pending == 1}
  - {that: 'evictions.byCause.spot == 1 && evictions.total == 1 && workloads["default/web"].ready == 6'}
`)
	assert.Equal(t, []string{"10m30s node/db-2"}, history(r, record.NodeRemoved))
	assert.Equal(t, []string{"12m0s node/db-2"}, history(r, record.NodeAdded)[6:])
}

func TestChurn(t *testing.T) {
	const text = threeZones + "events: [{name: c, at: 0s, until: 50m, churn: {zone: r-a, lifetime: 20m, downFor: 5m}}]"
	failing := runtest.Run(t, text)
	assert.Equal(t, []string{"20m0s node/db-0", "20m0s node/db-3", "45m0s node/db-0", "45m0s node/db-3"}, history(failing, record.NodeFailed))

	removing := runtest.Run(t, text, "events.c.churn.kind=remove")
	assert.Equal(t, []string{"20m0s node/db-0", "20m0s node/db-3", "46m30s node/db-6", "46m30s node/db-7"}, history(removing, record.NodeRemoved))

	preempting := runtest.Run(t, text, "events.c.churn.kind=preempt", "events.c.churn.count=1")
	assert.Len(t, history(preempting, record.NodeRemoved), 2)
	assert.Equal(t, 27*time.Minute, preempting.OfKind(record.NodeAdded)[6].At, "the notice, the shortage and the boot")

	random := runtest.Run(t, text, "nodePools.db.count=600", "events.c.churn.lifetime={exponential: 50m}", "events.c.churn.downFor=1h")
	assert.InDelta(t, 200*0.632, len(history(random, record.NodeFailed)), 25, "1 - 1/e of the zone's nodes end within the mean")
}

func TestNodesThatEventsApplyAndDeleteAreMachinesToo(t *testing.T) {
	r := runtest.Run(t, threeZones+`
events:
  - at: 30m
    apply:
      objects:
        - {apiVersion: v1, kind: Node, metadata: {name: guest, labels: {node.kubernetes.io/instance-type: n1-standard-2}}, status: {allocatable: {cpu: 2}}}
  - {at: 30m, delete: {kind: Node, name: db-0}}
  - {at: 40m, failNodes: {names: guest}}
expect:
  - {that: nodes.ready == 5}
`)
	assert.InDelta(t, 0.55+0.095/2, r.Number("cost", "usd"), 1e-9)
}
