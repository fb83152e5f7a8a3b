package tenancy_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/internal/tenancy"
)

// roomy has space for 40 pods of 8 cores, each a quarter of a node that costs $2 an hour.
const roomy = `
duration: 1h
nodePools: [{name: c, allocatable: {cpu: 32, memory: 256Gi, pods: 110}, hourlyUSD: 2, count: 10}]
`

// cramped has space for one pod.
const cramped = `
duration: 30m
nodePools: [{name: c, allocatable: {cpu: 8, memory: 64Gi, pods: 110}, hourlyUSD: 1, count: 1}]
`

func TestAWarmResumeAndPause(t *testing.T) {
	r := runtest.Run(t, roomy+`
tenants: [{name: a, demand: {steps: {10m: 4, 20m: 0}}}]
expect:
  - {that: initial.pods.running == 4 && pods.running == 4 && pods.created == 5}
  - {always: 'tenants.byName["a"].pods == 1', from: 10m1s, until: 21m}
  - {always: 'tenants.byName["a"].pods == 0', from: 21m1s}
  - {always: tenants.pods == 5, from: 10m, until: 21m59s}
  - {that: tenants.resumes.total == 1 && tenants.resumes.warm == 1 && tenants.resumeSeconds.max == 1}
  - {that: tenants.unservedCoreSeconds == 4 && tenants.servedCoreSeconds == 2396}
`)
	assert.InDelta(t, 660.0/3600, r.Number("tenants", "byName", "a", "podHours"), 1e-4)
	assert.InDelta(t, 599.0/3600, r.Number("tenants", "busyPodHours"), 1e-4)
	assert.InDelta(t, 0.5*660/3600, r.Number("tenants", "byName", "a", "costUSD"), 1e-4)
	assert.InDelta(t, 4+721.0/3600, r.Number("tenants", "podHours"), 1e-3)
}

func TestAColdResumeOutlastsItsDemand(t *testing.T) {
	runtest.Run(t, roomy+`
tenants: [{name: a, demand: {steps: {10m: 4, 10m2s: 0}}}]
controllers: {tenantPool: {warm: 0}}
backends: {kubernetes: {podStart: 2m}}
expect:
  - {at: 11m, that: tenants.resumeSeconds.max == 60}
  - {that: tenants.resumes.cold == 1 && tenants.resumeSeconds.max == 121 && tenants.unservedCoreSeconds == 8 && pods.running == 0}
`)
}

const neighbours = cramped + `
tenants:
  - {name: a, maxPods: 1, demand: {steps: {0s: 2, 10m: 12}}}
  - {name: b, maxPods: 1, demand: {steps: {5m: 4}}}
controllers: {tenantPool: {warm: 1}}
`

func TestNeighboursContendInProportion(t *testing.T) {
	// From 10m the pod's 8 cores go 6 to 2. Alone, a would get 8 and b 4.
	runtest.Run(t, neighbours+`
expect:
  - {that: tenants.resumes.shared == 1 && tenants.shares == 1}
  - {that: 'tenants.byName["a"].unservedCoreSeconds == 2 + 6 * 1200 && tenants.byName["a"].crowdedOutCoreSeconds == 2 * 1200'}
  - {that: 'tenants.byName["b"].unservedCoreSeconds == 4 + 2 * 1200 && tenants.byName["b"].crowdedOutCoreSeconds == 2 * 1200'}
  - {name: the scorer's view, that: nodes.secondsAboveUsage.cpu90 == 1200}
`)
}

func TestRefusalsToShareAreExplained(t *testing.T) {
	for override, reason := range map[string]string{
		"tenants.a.isolated=true":                    "tenant-pool-0 has an isolated tenant",
		"tenants.b.isolated=true":                    "it is isolated",
		"controllers.tenantPool.share.enabled=false": "sharing is off",
		"controllers.tenantPool.share.cpuLimit=0.2":  "uses 2000m of CPU, over the limit of 1600m",
		"controllers.tenantPool.share.maxTenants=1":  "has 1 of 1 tenants",
		"controllers.tenantPool.share.cooldown=1h":   "is 5m into a cooldown of 1h",
	} {
		r := runtest.Run(t, neighbours+"expect: [{that: tenants.shares == 0 && tenants.resumeSeconds.max == 1500}]", override)
		require.Len(t, r.OfKind(tenancy.Waiting), 1, override)
		assert.Contains(t, r.OfKind(tenancy.Waiting)[0].Message, reason)
	}
}

func TestPreferSharesTheLeastLoadedPod(t *testing.T) {
	r := runtest.Run(t, roomy+`
tenants: [{name: a, demand: 2}, {name: b, demand: 1}, {name: c, demand: 1.5}, {name: late, demand: {steps: {2m: 1}}}]
controllers: {tenantPool: {share: {prefer: true}, merge: {enabled: false}}}
expect: [{that: tenants.resumes.warm == 3 && tenants.resumes.shared == 1 && tenants.merges == 0}]
`)
	assert.Contains(t, r.OfKind(tenancy.Resumed)[3].Message, "as a guest of b")
}

func TestMergingFreesAPodAndLosesNoDemand(t *testing.T) {
	runtest.Run(t, roomy+`
tenants: [{name: a, demand: 1}, {name: b, demand: 1}, {name: apart, demand: 1, isolated: true}]
expect:
  - {at: 4m59s, that: tenants.merges == 0 && pods.running == 7}
  - {always: tenants.merges == 1 && pods.running == 6, from: 7m}
  - {that: tenants.unservedCoreSeconds == 3}
`)
}

func TestConstantDemandSettles(t *testing.T) {
	// Above 80%, the use so far is divided by 0.6 × 8 cores and rounded up, so full pods go 1, 2, 4, 7, 12.
	for demand, pods := range map[float64]int{0.01: 1, 3.2: 1, 6.4: 1, 6.401: 2, 9.6: 2, 12.8: 2, 12.81: 3, 19.2: 4, 25: 4, 26: 6, 500: 12} {
		runtest.Run(t, roomy+fmt.Sprintf(`
tenants: [{name: a, maxPods: 12, demand: %g}]
expect: [{always: 'tenants.byName["a"].pods == %d', from: 10m}]
`, demand, pods))
	}
}

func TestAPopulationWithConstantDemandSettles(t *testing.T) {
	for _, demand := range []float64{0.5, 1.7, 3, 4.5} {
		for _, prefer := range []bool{false, true} {
			r := runtest.Run(t, roomy+fmt.Sprintf(`
tenants:
  - {name: a, copies: 8, skew: 1.2, maxPods: 8, demand: %g}
  - {name: b, copies: 8, skew: 1.2, maxPods: 8, demand: {steps: {3m: %[1]g}}}
controllers: {tenantPool: {warm: 1, share: {prefer: %t, cooldown: 0s}}}
`, demand, prefer))
			assert.Less(t, r.Entries[len(r.Entries)-1].At, 30*time.Minute, "%g cores, prefer %t", demand, prefer)
		}
	}
}

func TestScalingInDoesNotOvershoot(t *testing.T) {
	runtest.Run(t, roomy+`
tenants: [{name: a, demand: {steps: {0s: 24, 20m: 9}}}]
expect:
  - {always: 'tenants.byName["a"].pods >= 2', from: 5m}
  - {always: 'tenants.byName["a"].pods == 2', from: 25m}
`)
}

func TestOOMKillsAddPodsUntilMemoryFits(t *testing.T) {
	r := runtest.Run(t, roomy+`
tenants: [{name: a, demand: 1, memory: 70Gi}]
controllers: {tenantPool: {pod: {memory: 32Gi}}}
expect: [{always: 'tenants.byName["a"].pods == 3', from: 4m}]
`)
	assert.Len(t, r.OfKind(tenancy.Scaled), 2)
	kills := r.OfKind(tenancy.OOMKilled)
	assert.Less(t, kills[len(kills)-1].At, 4*time.Minute)
}

func TestTheAutoscalerBuysAndReturnsNodes(t *testing.T) {
	runtest.Run(t, `
duration: 2h
nodePools: [{name: c, machineType: n2-standard-32, zones: [us-central1-a], autoscale: {minPerZone: 1, maxPerZone: 9}}]
tenants: [{name: a, copies: 8, demand: {steps: {5m: 5, 1h: 0}}}]
controllers: {tenantPool: {warm: 1}}
expect:
  - {at: 30m, that: nodes.ready == 3 && pods.running == 9}
  - {that: nodes.ready == 1 && tenants.resumes.warm == 1 && tenants.resumes.cold == 7}
`)
}

func TestPodsThatStayPendingAreReplaced(t *testing.T) {
	runtest.Run(t, cramped+`
controllers: {tenantPool: {warm: 2}}
expect: [{at: 9m, that: pods.created == 2}, {at: 11m, that: pods.created == 3 && pods.pending == 1}]
`)
}

func TestAChangeAfterALongCalmIsSampledInFull(t *testing.T) {
	// The window that ends at 41m has 10s at 2 cores and 50s at 8.
	r := runtest.Run(t, roomy+"tenants: [{name: a, demand: {steps: {0s: 2, 40m10s: 8}}}]")
	first := r.OfKind(tenancy.Scaled)[0]
	assert.Equal(t, 41*time.Minute, first.At)
	assert.Equal(t, int64(7000), first.Amounts[0].Value)
}
