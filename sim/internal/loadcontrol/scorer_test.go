package loadcontrol_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/nodescore"
	"github.com/fleetsim/fleetsim/sim/internal/loadcontrol"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
)

const scored = `
duration: 2m
nodePools:
  - {name: n, allocatable: {cpu: 3920m, memory: 10Gi}, count: 3}
usage:
  - {nodes: {names: n-0}, cpu: 47%, memory: 10%}
  - {nodes: {names: n-1}, cpu: 80%}
  - {nodes: {names: n-2}, cpu: 91.6%, memory: 95%}
controllers:
  nodeScorer: {cpu: {evictThreshold: 0.8}}
`

type scores = map[string]int32

func statusOf(t *testing.T, r *runtest.Result) nodescore.Status {
	t.Helper()
	objects := runtest.Objects[*nodescore.NodeScore](r, "")
	require.Len(t, objects, 1)
	return objects[0].Status
}

func all[T int32 | nodescore.Number](b nodescore.ByNode[T]) map[string]T {
	return maps.Collect(b.All())
}

func TestScoresAndListings(t *testing.T) {
	r := runtest.Run(t, scored)
	status := statusOf(t, r)
	assert.Equal(t, scores{"n-0": 53, "n-1": 20, "n-2": 8}, all(status.ResourceNodeScore))
	assert.Equal(t, map[string]nodescore.Number{"n-2": 920_000}, all(status.NodeNeedEvict.CPU), "usage equal to the threshold is not above it")
	assert.Empty(t, all(status.NodeNeedEvict.Memory))
	assert.Len(t, r.OfKind(loadcontrol.AboveThreshold), 1, "the record holds crossings, not rounds")

	status = statusOf(t, runtest.Run(t, scored, "controllers.nodeScorer.memory={weight: 3, evictThreshold: 0.9}"))
	assert.Equal(t, scores{"n-0": (53 + 3*90) / 4, "n-1": (20 + 3*100) / 4, "n-2": 5}, all(status.ResourceNodeScore))
	assert.Equal(t, map[string]nodescore.Number{"n-2": 950_000}, all(status.NodeNeedEvict.Memory))
}

func TestDeductions(t *testing.T) {
	status := statusOf(t, runtest.Run(t, scored+`
events:
  - {at: 0s, taintNodes: {names: n-0, taint: "aws-node-termination-handler/rebalance-recommendation:PreferNoSchedule"}}
  - {at: 0s, taintNodes: {names: n-1, taint: "DeletionCandidateOfClusterAutoscaler:PreferNoSchedule"}}
  - {at: 0s, failNodes: {names: n-2}}
`, "nodePools.n.labels={fleetsim.io/drainer-capacity-type: on-demand}"))
	assert.Equal(t, scores{"n-0": 53, "n-1": 20}, all(status.ResourceNodeScore), "a dead node has no sample")
	assert.Equal(t, scores{"n-0": 53 - 40 - 30, "n-1": 20 - 40 - 160, "n-2": 50 - 40 - 100}, all(status.SchedulerNodeScore))
	assert.Empty(t, all(status.NodeNeedEvict.CPU))
}

func TestZeroWeightsStillListEvictions(t *testing.T) {
	status := statusOf(t, runtest.Run(t, scored, "controllers.nodeScorer.cpu.weight=0"))
	assert.Empty(t, all(status.ResourceNodeScore))
	assert.Empty(t, all(status.SchedulerNodeScore))
	assert.Equal(t, []string{"n-2"}, slices.Sorted(maps.Keys(all(status.NodeNeedEvict.CPU))))
}

func TestNodeSelectorAndRemovedNodes(t *testing.T) {
	status := statusOf(t, runtest.Run(t, scored, "controllers.nodeScorer.nodeSelector={kubernetes.io/hostname: n-1}"))
	assert.Equal(t, scores{"n-1": 20}, all(status.SchedulerNodeScore))
	status = statusOf(t, runtest.Run(t, scored+"events: [{at: 1m, removeNodes: {names: n-2}}]"))
	assert.Equal(t, scores{"n-0": 53, "n-1": 20}, all(status.SchedulerNodeScore))
	assert.Empty(t, all(status.NodeNeedEvict.CPU))
}

func applying(spec string) string {
	return "events: [{at: 1m, apply: {objects: [{apiVersion: fleetsim.io/v1alpha1, kind: NodeScore, metadata: {name: default}, spec: " + spec + "}]}}]"
}

func TestAnApplyChangesTheSpecMidRun(t *testing.T) {
	r := runtest.Run(t, scored+applying("{}"))
	assert.Zero(t, statusOf(t, r), "scoring is off")
	assert.Len(t, r.OfKind(loadcontrol.BelowThreshold), 1)

	for _, override := range []string{"backends.kubernetes.cacheLag=20s", "controllers={}"} {
		status := statusOf(t, runtest.Run(t, scored+applying("{cpu: {evictThreshold: 0.5}}"), override))
		assert.Equal(t, []string{"n-1", "n-2"}, slices.Sorted(maps.Keys(all(status.NodeNeedEvict.CPU))), override)
	}
}

func TestAMissingObjectSkipsTheRound(t *testing.T) {
	r := runtest.Run(t, scored+"events: [{at: 1m, delete: {kind: NodeScore, name: default}}]")
	assert.Empty(t, runtest.Objects[*nodescore.NodeScore](r, ""))
}

func TestAFailedQueryKeepsTheOldStatus(t *testing.T) {
	status := statusOf(t, runtest.Run(t, scored+"events: [{at: 50s, apiFault: {backend: metrics}}]"))
	assert.Equal(t, "00:00:45", status.UpdateTime.Format("15:04:05"))
	assert.Len(t, all(status.ResourceNodeScore), 3)
}

func TestSamplesAreMeansOverTheWindow(t *testing.T) {
	status := statusOf(t, runtest.Run(t, scored, "usage=[{nodes: {}, cpu: {steps: {90s: 80%}}}]"))
	assert.Equal(t, scores{"n-0": 60, "n-1": 60, "n-2": 60}, all(status.ResourceNodeScore))
}

// Encoding or copying the status on its way to the store would allocate for each node.
func TestAQuietRoundDoesNoWorkForEachNode(t *testing.T) {
	const nodes, rounds = 500, 40
	allocations := func(duration string) float64 {
		return testing.AllocsPerRun(1, func() { runtest.Run(t, scored, fmt.Sprint("nodePools.n.count=", nodes), "duration="+duration) })
	}
	assert.Less(t, (allocations("11m")-allocations("1m"))/rounds, float64(nodes/2))
}

func TestABurstGoesToIdleNodesWithoutHerding(t *testing.T) {
	const burst = `
duration: 11m
nodePools:
  - {name: n, allocatable: {cpu: 10, memory: 100Gi}, count: 3}
workloads:
  - {name: web, replicas: 0, cpu: 500m, memory: 10Mi}
usage:
  - {nodes: {names: n-0}, cpu: 70%}
  - {nodes: {names: n-1}, cpu: 2%}
controllers:
  nodeScorer: {cpu: {}, weight: 100}
events:
  - {at: 10m, scale: {workload: web, replicas: 12}}
`
	assert.Equal(t, map[string]int{"n-1": 6, "n-2": 6}, runtest.Run(t, burst).PodsByNode())
	stale := runtest.Run(t, burst+"  - {at: 1m, apiFault: {backend: metrics}}")
	assert.Equal(t, map[string]int{"n-0": 4, "n-1": 4, "n-2": 4}, stale.PodsByNode(), "old scores are ignored")
}
