package whatif_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/reports/sweep"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/record"
	"github.com/fleetsim/fleetsim/sim/whatif"
)

// The cost depends on the seed, and more nodes can be worse.
const problem = `
duration: 1h
seed: %d
nodePools:
  - {name: a, allocatable: {cpu: 2, memory: 8Gi, pods: 110}, hourlyUSD: %d, count: 1}
  - {name: b, allocatable: {cpu: 3, memory: 8Gi, pods: 110}, hourlyUSD: %d, count: 1}
workloads: [{name: web, replicas: %d, cpu: 1}]
events: [{at: 20m, removeNodes: {count: 1}}]
expect:
  - {always: pods.pending == 0, from: 25m}
  - {that: nodes.ready != %d}
`

func newPlan(t *testing.T, file, text string, workers int) *whatif.Plan {
	t.Helper()
	doc, err := scenarios.Parse(file, []byte(text))
	require.NoError(t, err)
	plan, err := whatif.NewPlan(t.Context(), whatif.Question{
		Document: doc, Vary: []string{"nodePools.a.count=1..3", "nodePools.b.count=0..2"}, Seeds: 3, Workers: workers,
	})
	require.NoError(t, err)
	return plan
}

func open(t *testing.T, dir string, plan *whatif.Plan) *sweep.Journal {
	t.Helper()
	journal, err := sweep.Open(dir, plan.Describe())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, journal.Close()) })
	return journal
}

func swept(t *testing.T, dir string, plan *whatif.Plan) (runs []record.SweepRun) {
	t.Helper()
	journal := open(t, dir, plan)
	require.NoError(t, plan.Sweep(t.Context(), plan.Describe(), journal))
	for index := range plan.Runs() {
		run, err := journal.Get(index)
		require.NoError(t, err)
		runs = append(runs, run)
	}
	return runs
}

func TestSizeAgreesWithTryingEverything(t *testing.T) {
	found, skipped := 0, 0
	for seed := range 6 {
		dice := draw.New(int64(seed)).Fresh("problem", "")
		text := fmt.Sprintf(problem, seed, 1+dice.IntN(4), 1+dice.IntN(4), 2+dice.IntN(9), 1+dice.IntN(4))
		runs := swept(t, "", newPlan(t, "s.yaml", text, 2))
		var want map[string]record.Value
		least := math.Inf(1)
		for first := 0; first < len(runs); first += 3 {
			total := 0.0
			for _, run := range runs[first : first+3] {
				usd, _ := run.Summary.Get("cost", "usd").Number()
				if total += usd; !run.Passed {
					total = math.Inf(1)
				}
			}
			if total < least-1e-5 {
				want, least = runs[first].Values, total
			}
		}
		var answers []*record.Sizing
		for _, workers := range []int{1, 3} {
			plan := newPlan(t, "s.yaml", text, workers)
			sizing, err := plan.Size(t.Context(), "cost.usd", open(t, "", plan))
			require.NoError(t, err)
			answers = append(answers, sizing)
		}
		assert.Equal(t, answers[0], answers[1])
		if skipped += answers[0].Skipped; want == nil {
			assert.Nil(t, answers[0].Best, text)
			continue
		}
		found++
		require.NotNil(t, answers[0].Best, text)
		assert.Equal(t, want, answers[0].Best.Values, text)
	}
	assert.Positive(t, found)
	assert.Positive(t, skipped)
}

func TestARowIsTheSameRunAsWithSet(t *testing.T) {
	text := fmt.Sprintf(problem, 7, 1, 2, 4, 9)
	row := swept(t, "", newPlan(t, "s.yaml", text, 2))[3*5+1]
	doc, err := scenarios.Parse("s.yaml", []byte(text))
	require.NoError(t, err)
	doc, err = doc.With("nodePools.a.count=2", "nodePools.b.count=2", "seed=8")
	require.NoError(t, err)
	scenario, err := doc.Scenario()
	require.NoError(t, err)
	result, err := sim.Run(t.Context(), scenario, sim.Options{})
	require.NoError(t, err)
	assert.Equal(t, result.Report.Digest, row.Digest)
	assert.Equal(t, result.Report.Summary, row.Summary)
}

func TestASweepKilledMidLineResumes(t *testing.T) {
	text, dir := fmt.Sprintf(problem, 1, 1, 2, 4, 9), t.TempDir()
	want := swept(t, dir, newPlan(t, "s.yaml", text, 2))
	path := filepath.Join(dir, "results.jsonl")
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	cut := whole[:bytes.LastIndexByte(whole[:len(whole)/2], '\n')+40]
	require.NoError(t, os.WriteFile(path, cut, 0o644))

	plan, made := newPlan(t, "s.yaml", text, 1), 0
	plan.OnProgress = func(int, int) { made++ }
	assert.Equal(t, want, swept(t, dir, plan))
	assert.Equal(t, len(want)-(bytes.Count(cut, []byte("\n"))-1), made)
}

func TestLargeInputsComeFromAVolume(t *testing.T) {
	dir := t.TempDir()
	large := fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}, "data": {"k": %q}}`, strings.Repeat("x", 1<<20))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "dump.json"), []byte(large), 0o644))
	plan := newPlan(t, filepath.Join(dir, "s.yaml"), fmt.Sprintf(problem, 1, 1, 2, 4, 9)+"manifests: [dump.json]\n", 1)

	_, _, err := plan.EmitJob(whatif.Job{Shards: 2})
	require.ErrorContains(t, err, "--volume")
	manifest, onVolume, err := plan.EmitJob(whatif.Job{Shards: 2, Volume: "dumps"})
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(dir, "dump.json")}, onVolume)
	assert.Contains(t, string(manifest), "manifests: [../volume/dump.json]")
	assert.Contains(t, string(manifest), "claimName: dumps")
}
