package autoscaling_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/record"
)

// stormyHour has 30% of GCE calls fail, the autoscaler restart and all else go wrong at
// random. Then three calm hours follow, in which that many pods of 3 CPUs need a node each.
func stormyHour(replicas int) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		var events strings.Builder
		for range rapid.IntRange(4, 20).Draw(t, "events") {
			n := rapid.IntRange(0, 20).Draw(t, "n")
			fmt.Fprintf(&events, "  - {at: %ds, %s}\n", rapid.IntRange(0, 3000).Draw(t, "at"), rapid.SampledFrom([]string{
				fmt.Sprintf("restartController: {name: autoscaler, for: %ds}", n),
				fmt.Sprintf("every: %ds, until: 1h, restartController: {name: autoscaler}", 100+n*47),
				fmt.Sprintf("scale: {workload: web, replicas: %d}", n),
				fmt.Sprintf("stockout: {zone: r-a, for: %dm}", n),
				fmt.Sprintf("failZone: {zone: r-b, for: %dm}", n),
				fmt.Sprintf("apiFault: {backend: kubernetes, errorRate: 0.3, for: %dm}", n),
				"preemptNodes: {count: 2}", "removeNodes: {count: 1, drain: true}", "upgradeNodes: {count: 2}",
			}).Draw(t, "action"))
		}
		return fmt.Sprintf(`
duration: 4h
seed: %d
nodePools:
  - {name: main, allocatable: {cpu: 4, memory: 16Gi}, hourlyUSD: 3.6, zones: [r-a, r-b, r-c], count: 3, autoscale: {maxPerZone: 10}}
workloads: [{name: web, replicas: 8, cpu: 3}, {name: agent, kind: DaemonSet, cpu: 100m}]
controllers: {autoscaler: {bulkMigInstancesListingEnabled: %t, balanceSimilarNodeGroups: %t}}
events:
  - {at: 0s, apiFault: {backend: gce, errorRate: 30%%, for: 1h}}
  - {at: 55m, scale: {workload: web, replicas: %d}}
%s`, rapid.Int32().Draw(t, "seed"), rapid.Bool().Draw(t, "bulk"), rapid.Bool().Draw(t, "balance"), replicas, &events)
	})
}

func TestTheFleetConvergesOnceFaultsEnd(t *testing.T) {
	for seed := range 40 {
		replicas := seed % 13
		text := stormyHour(replicas).Example(seed)
		r := runtest.Run(t, text) // which also holds the invariants on leaks and the bill
		assert.Equal(t, []int{replicas, replicas}, []int{r.Int("workloads", "default/web", "ready"), r.Int("nodes", "ready")}, text)
		assert.InDelta(t, 3.6*float64(replicas), r.Number("cost", "hourlyUSD"), 1e-9, "no machine is paid for beside the nodes")
		for _, node := range runtest.Objects[*corev1.Node](r, "") {
			assert.Empty(t, node.Spec.Taints, text)
		}

		lifetimes := 3 * 4 * time.Hour
		for _, entry := range r.Entries {
			lifetimes += map[record.Kind]time.Duration{"machine.started": 1, "machine.stopped": -1}[entry.Kind] * (4*time.Hour - entry.At)
		}
		assert.InDelta(t, lifetimes.Seconds()/1000, r.Number("cost", "usd"), 1e-6)
	}
}
