package tenancy_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/internal/tenancy"
)

// The property tests repeat, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestTenantsGetTheirPodsBackAfterLosingNodes(t *testing.T) {
	for _, event := range []string{
		"failNodes: {count: 7}", "failNodes: {pool: c, for: 10s}", "failNodes: {pool: c, for: 90s}",
		"removeNodes: {count: 7}", "drainNodes: {count: 7}", "failCluster: {for: 1m}",
	} {
		r := runtest.Run(t, roomy+`
tenants: [{name: a, copies: 3, minPods: 2, demand: 8}]
events: [{at: 10m, `+event+`}]
expect: [{forEach: tenants.byName, always: it.pods == 2 && it.resumes.total == 1, from: 14m}]
`)
		assert.Greater(t, r.Number("tenants", "unservedCoreSeconds"), 24.0, event)
	}
}

func TestARestartRebuildsFromTheSupervisors(t *testing.T) {
	runtest.Run(t, roomy+`
tenants:
  - {name: big, demand: 14}
  - {name: small, copies: 2, demand: 1}
  - {name: leaver, demand: {steps: {0s: 4, 21m: 0}}}
  - {name: comer, demand: {steps: {22m: 4}}}
events: [{at: 20m, restartController: {name: tenantPool, for: 5m}}]
expect:
  - {always: 'tenants.byName["big"].pods == 3 && tenants.merges == 1', from: 10m}
  - {that: 'tenants.byName["small-1"].unservedCoreSeconds == 1'}
  - {that: 'tenants.byName["leaver"].pods == 0 && tenants.byName["comer"].resumeSeconds.max == 181'}
  - {that: pods.running == 3 + 1 + 1 + 4}
`)
}

func TestARestartBehindALaggingCacheMakesNoExtraPods(t *testing.T) {
	runtest.Run(t, roomy+`
tenants: [{name: a, copies: 2, demand: {steps: {10m: 4}}}]
backends: {kubernetes: {cacheLag: 30s}}
events: [{at: 10m10s, restartController: {name: tenantPool, for: 1s}}]
expect: [{that: pods.created == 6 && pods.running == 6 && tenants.unservedCoreSeconds == 8}]
`)
}

func TestThreeFailedUnassignsDeleteThePod(t *testing.T) {
	r := runtest.Run(t, roomy+`
tenants: [{name: a, demand: {steps: {0s: 4, 10m: 0}}}]
events: [{at: 5m, apiFault: {backend: supervisor, operation: unassign, errorRate: 1}}]
expect: [{that: 'pods.running == 4 && tenants.byName["a"].pods == 0'}]
`)
	var states []string
	for _, e := range r.OfKind(tenancy.PodWithdrawn) {
		states = append(states, fmt.Sprint(e.At, " ", e.Reason))
	}
	assert.Equal(t, []string{"11m1s logical_error", "11m2s logical_error", "11m3s need_delete"}, states)
}

func TestASilentSupervisorCostsItsTimeout(t *testing.T) {
	runtest.Run(t, roomy+`
tenants: [{name: a, demand: {steps: {10m: 4}}}]
events: [{at: 10m, apiFault: {backend: supervisor, errorRate: 1, throttle: true, for: 5s}}]
expect: [{that: tenants.resumeSeconds.max == 31}]
`)
}

// The run-time invariants judge every step; the expectations, what is left once the faults are over.
func TestRandomFaultsKeepTheInvariants(t *testing.T) {
	faults := rapid.SampledFrom([]string{
		"failNodes: {count: 4, for: %ds}", "drainNodes: {count: 4, for: %ds}", "failCluster: {for: %ds}",
		"restartController: {name: tenantPool, for: %ds}", "apiFault: {backend: kubernetes, errorRate: 0.6, for: %ds}",
		"apiFault: {backend: supervisor, errorRate: 0.5, for: %ds}", "apiFault: {backend: supervisor, errorRate: 0.5, throttle: true, for: %ds}",
	})
	rapid.Check(t, func(rt *rapid.T) {
		var text strings.Builder
		fmt.Fprintf(&text, roomy+`
seed: %d
tenants:
  - {name: steady, copies: 2, minPods: 2, maxPods: 2, demand: 1}
  - {name: apart, copies: 2, isolated: true, demand: {bursts: {every: 3m, for: 2m, value: 1}}}
  - {name: bursty, copies: 6, skew: 1.5, maxPods: 3, demand: {bursts: {every: 2m, for: {exponential: 2m}, value: 3}}}
controllers: {tenantPool: {warm: %d, pauseAfter: %ds, merge: {cooldown: 30s}, share: {cooldown: 5s, prefer: %t, withoutMetrics: %t}}}
backends: {kubernetes: {cacheLag: %ds}, supervisor: {assign: {exponential: %ds}, unassign: {exponential: 2s}}}
expect: [{forEach: tenants.byName, where: 'key.startsWith("steady")', eventually: it.pods == 2, from: 23m}]
events:
`, rapid.IntRange(1, 1000).Draw(rt, "seed"), rapid.IntRange(0, 3).Draw(rt, "warm"), rapid.IntRange(0, 60).Draw(rt, "pause"),
			rapid.Bool().Draw(rt, "prefer"), rapid.Bool().Draw(rt, "blind"), rapid.IntRange(0, 20).Draw(rt, "lag"), rapid.IntRange(1, 8).Draw(rt, "assign"))
		for range 5 {
			fault := fmt.Sprintf(faults.Draw(rt, "fault"), rapid.IntRange(1, 400).Draw(rt, "for"))
			fmt.Fprintf(&text, "  - {at: %ds, %s}\n", 20*rapid.IntRange(0, 36).Draw(rt, "at"), fault)
		}
		r, err := runtest.Try(t, text.String(), "duration=25m")
		require.NoError(rt, err, text.String())
		require.True(rt, r.Report.Passed, text.String())
		require.Equal(rt, r.Int("tenants", "resumes", "total"),
			r.Int("tenants", "resumes", "warm")+r.Int("tenants", "resumes", "shared")+r.Int("tenants", "resumes", "cold"))
	})
}

func TestAnEvictedPodThatWasSurplusIsNotAwaited(t *testing.T) {
	r := runtest.Run(t, cramped+`
tenants: [{name: a, demand: {steps: {0s: 1, 5m: 0, 20m: 1}}}]
controllers: {tenantPool: {warm: 0}}
events: [{at: 6m30s, drainNodes: {pool: c, for: 1m}}]
`)
	assert.Contains(t, r.Section("evictions").Findings[0], "1 stopped being needed")
}
