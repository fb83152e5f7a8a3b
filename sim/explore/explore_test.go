package explore

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Each of the four nodes holds one replica, and has no room for another.
const tight = `
duration: 1h
nodePools: [{name: n, allocatable: {cpu: 1, memory: 1Gi, pods: 10}, zones: [a, b], count: 4}]
workloads: [{name: web, replicas: 4, cpu: 1}]
`

func search(t *testing.T, text string, overrides ...string) Search {
	t.Helper()
	doc, err := scenarios.Parse("s.yaml", []byte(text))
	require.NoError(t, err)
	doc, err = doc.With(overrides...)
	require.NoError(t, err)
	return Search{Document: doc}
}

func find(t *testing.T, s Search) *Result {
	t.Helper()
	result, err := s.Run(t.Context())
	require.NoError(t, err)
	require.NotNil(t, result.Finding)
	assert.True(t, result.Finding.Confirmed)
	return result
}

func TestShrinksToTheShortestOutageOfOneNode(t *testing.T) {
	// A pod does not serve while its node is silent, nor in the 5s that it takes to start again.
	result := find(t, search(t, tight+`
expect: [{that: 'workloads["default/web"].secondsDegraded < 30'}]
explore: {faults: [failZone, failNodes], nodes: {count: 3}}`))
	require.Len(t, result.Finding.Faults, 1)
	assert.Regexp(t, `failNodes: {names: \[n-\d\], for: 25s}`, result.Finding.Faults[0])
}

func TestKeepsFaultsThatFailOnlyTogether(t *testing.T) {
	s := search(t, tight+`
expect: [{always: 'workloads["default/web"].ready >= 3'}]
explore: {faults: [failNodes, restartController], maxFaults: 6}`)
	s.Workers = 1
	alone := find(t, s)
	require.Len(t, alone.Finding.Faults, 2)
	for _, line := range alone.Finding.Faults {
		assert.Regexp(t, `failNodes: {names: \[n-\d\], for: 1s}`, line)
	}
	s.Workers = 7
	assert.Equal(t, alone, find(t, s))
}

func TestShrinkingKeepsToOneFailure(t *testing.T) {
	result := find(t, search(t, tight+`
expect:
  - {name: half, always: 'workloads["default/web"].ready > 2'}
  - {name: all, always: 'workloads["default/web"].ready == 4'}
explore: {faults: [failZone]}`))
	assert.Equal(t, "half", result.Finding.Name)
}

func TestAFailureWithNoFaultsIsReportedAsThat(t *testing.T) {
	result := find(t, search(t, tight+"expect: [{that: pods.pending == 0}]\nmatrix: {nodePools.n.count: [4, 3]}"))
	assert.Zero(t, result.Runs)
	assert.Empty(t, result.Finding.Faults)
	assert.Equal(t, "nodePools.n.count=3", record.Settings(result.Finding.Values))
	assert.NotContains(t, string(result.Minimal), "matrix")
}

func TestFindingNothingSaysWhatWasTried(t *testing.T) {
	result, err := search(t, tight, "explore.runs=60").Run(t.Context())
	require.NoError(t, err)
	assert.Nil(t, result.Finding)
	assert.Nil(t, result.Minimal)
	assert.Equal(t, 60, result.Runs)
	tried := map[string][]string{}
	for _, row := range result.Tried {
		tried[row.Fault] = row.Targets
	}
	assert.Len(t, tried, len(scenarios.UsualFaults())-1)
	assert.Equal(t, []string{"kubernetes"}, tried["apiFault"])
	assert.Equal(t, []string{"scheduler"}, tried["restartController"])
	assert.Contains(t, result.Gaps, "the scenario has nothing for freezeMetrics to hit")
}

func TestSchedulesKeepToTheRules(t *testing.T) {
	grounds, err := search(t, tight+`
events: [{at: 50m, scale: {workload: web, replicas: 2}}]
explore: {from: 10m, until: 20m, longest: 90s, maxFaults: 4, maxCacheLag: 3s, zones: [b], nodes: {zone: a, count: 2}}`).survey(t.Context())
	require.NoError(t, err)
	for n := range 2000 {
		faults, removed := nth(grounds, n).schedule, 0
		require.NotEmpty(t, faults)
		require.LessOrEqual(t, len(faults), 4)
		for _, f := range faults {
			if f.kind == scenarios.FaultCacheLag {
				require.LessOrEqual(t, f.length, 3*second)
				continue
			}
			require.True(t, f.at >= 10*minute && f.at+f.length <= 20*minute && f.length <= 90*second, f.event("f"))
			require.NotEqual(t, "a", f.target)
			require.Subset(t, []string{"n-0", "n-2"}, f.nodes)
			if f.kind == scenarios.FaultRemoveNodes {
				removed += len(f.nodes)
			}
		}
		require.LessOrEqual(t, removed, 1, "one node of the pool is spared")
	}
}

func TestOnlyBriefFaultsMeetALateEvent(t *testing.T) {
	grounds, err := search(t, tight+"events: [{at: 54m, scale: {workload: web, replicas: 2}}]").survey(t.Context())
	require.NoError(t, err)
	met := 0
	for n := range 200 {
		for _, f := range nth(grounds, n).schedule {
			if end := f.at + f.length; end > 40*minute {
				require.Contains(t, []scenarios.FaultKind{scenarios.FaultAPI, scenarios.FaultRestart}, f.kind)
				require.LessOrEqual(t, end+f.length, units.Hour)
			}
			if f.at <= 54*minute && f.at+f.length > 54*minute {
				met++
			}
		}
	}
	assert.Greater(t, met, 10)
}

func TestBadRulesAreRefused(t *testing.T) {
	for override, want := range map[string]string{
		"explore.faults=[failNode]":      `did you mean "failNodes"`,
		"explore.faults=[]":              "faults is empty",
		"explore.faults=[freezeMetrics]": "nothing for freezeMetrics to hit",
		"explore.controllers=[evictor]":  `running controller "evictor"`,
		"explore.backends=[gec]":         `backend "gec"`,
		"explore.zones=[c]":              `zone "c"`,
		"explore.nodes.pool=db":          `unknown pool "db"`,
		"explore.runs=10001":             "raise limits.runs",
		"explore.runs=0":                 "runs must be 1 or more",
		"explore.from=2h":                "no time for a fault",
		"manifests=[missing.yaml]":       "missing.yaml",
	} {
		_, err := search(t, tight, override).Run(t.Context())
		assert.ErrorContains(t, err, want, override)
	}
}

func TestPathsSurviveALinkedFolder(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(root, "deep", "down"), 0o755))
	require.NoError(t, os.Symlink(filepath.Join(root, "deep", "down"), filepath.Join(root, "link")))
	dump := filepath.Join(root, "dump.json")
	for dir, want := range map[string]string{"new/out": "../../dump.json", "link/out": filepath.ToSlash(dump)} {
		path, err := pathFrom(filepath.Join(root, dir), dump)
		require.NoError(t, err)
		assert.Equal(t, want, path)
	}
}

func TestTheReleaseGoesBeforeTheScenariosOwnEvents(t *testing.T) {
	s := search(t, tight+`
events: [{name: fault-1, at: 0s, scale: {workload: shop/api, replicas: 1}}]
expect: [{always: nodes.ready == 4}]`)
	s.Options.Apply = sim.Release{Namespace: "shop", Paths: []string{"-"}, Piped: map[string][]byte{"-": []byte(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: api, image: api, env: [{name: KEY, value: hunter2}]}]}`)}}
	result := find(t, s)
	assert.Contains(t, result.Finding.Faults[0], "name: fault-2")
	assert.NotContains(t, string(result.Minimal), "hunter2")
}

func TestAHangIsAFindingThatIsRepeatedAsSeldomAsPossible(t *testing.T) {
	s := search(t, tight+"explore: {faults: [restartController], controllers: [mine], maxFaults: 1}")
	s.Workers, s.Options.Patience = 1, 500*time.Millisecond
	s.Options.Reconcilers = []custom.Reconciler{{Name: "mine", Watches: []custom.Watch{custom.For(&corev1.Node{})}}}
	s.Options.Reconcilers[0].New = func(_ context.Context, env custom.Env) (reconcile.Reconciler, error) {
		if env.Clock.Now().After(scenarios.DefaultStart) {
			<-t.Context().Done()
		}
		return reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) { return reconcile.Result{}, nil }), nil
	}
	found := find(t, s).Finding
	assert.Equal(t, record.FailedCode, found.Kind)
	assert.Contains(t, found.Message, "loops or hangs")
	assert.Zero(t, found.ShrinkRuns)
}

func TestEachCalledOperationFailsAtEachEvent(t *testing.T) {
	grounds, err := search(t, tight+"events: [{at: 7m, every: 7m, until: 35m, scale: {workload: web, replicas: 5}}]").survey(t.Context())
	require.NoError(t, err)
	called := grounds[0].backends[0].Called
	require.Contains(t, called, "bind")
	hit := map[string]bool{}
	for n := range 3 * 6 * len(called) {
		if f := nth(grounds, n).schedule[0]; f.errorRate == units.Whole {
			hit[f.operation+" "+f.at.String()] = true
		}
	}
	for _, operation := range called {
		for at := units.Duration(0); at <= 35*minute; at += 7 * minute {
			assert.Contains(t, hit, operation+" "+at.String())
		}
	}
}
