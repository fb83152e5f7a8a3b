package usage_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/traces"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/fleet"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/internal/usage"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

// settled is a world with usage and no scheduler, at time 0.
func settled(t *testing.T, text string) (*world.World, *usage.Ledger) {
	t.Helper()
	doc, err := scenarios.Parse("scenario.yaml", []byte(text))
	require.NoError(t, err)
	scenario, err := doc.Scenario()
	require.NoError(t, err)
	scheme := apiserver.NewScheme()
	require.NoError(t, tidbapi.AddToScheme(scheme))
	w := world.New(scenario, scheme, nil)
	t.Cleanup(w.Kernel.Close)
	w.Charting = true
	pods := census.Install(w)
	objects, err := intake.Install(w, pods, intake.Release{})
	require.NoError(t, err)
	machines, err := fleet.Install(w, pods, objects)
	require.NoError(t, err)
	used, err := usage.Install(w, traces.NewLibrary(scenario, w.Warn), pods, objects, machines)
	require.NoError(t, err)
	require.NoError(t, w.Settle())
	w.Begin()
	return w, used.Of(w.Clusters[0])
}

func TestASystemSetsDemandAndLearnsWhatIsServed(t *testing.T) {
	w, ledger := settled(t, nodes(1)+`
objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {nodeName: n-0, containers: [{name: c, image: i, resources: {requests: {cpu: 1}, limits: {cpu: 8, memory: 1Gi}}}]}}
usage: [{nodes: {}, cpu: {steps: {1m: 8}}}]
`)
	pod := store.Of[corev1.Pod](w.Clusters[0].Store).Get("default", "a")
	var heard []int64
	ledger.OnServed(func(pod *corev1.Pod) { heard = append(heard, ledger.Served(pod)) })

	require.True(t, ledger.Demand(pod, load.Amounts{9000, 0}))
	assert.EqualValues(t, 8000, ledger.Served(pod), "its limit")
	require.NoError(t, w.Kernel.RunFor(2*time.Minute))
	assert.Equal(t, []int64{5000}, heard, "half of a node of which it wants as much as the background")
	samples, err := ledger.Metrics.Pods(t.Context(), "n-0")
	require.NoError(t, err)
	assert.EqualValues(t, 5000, samples[0].Usage[load.CPU])

	ledger.Demand(pod, load.Amounts{1000, 2 << 30})
	require.NoError(t, w.Kernel.RunFor(time.Second))
	assert.Zero(t, ledger.Served(pod), "it has been killed")
	ledger.Demand(pod, load.Amounts{1000, 0})
	require.NoError(t, w.Kernel.RunFor(time.Minute))
	assert.EqualValues(t, 1000, ledger.Served(pod))
}

func TestTheHeatMapKeepsTheHottestNodes(t *testing.T) {
	w, _ := settled(t, nodes(record.HeatRows+5)+"usage: [{nodes: {names: n-99}, cpu: {steps: {0s: 10%, 11s: 70%, 12s: 20%}}}]")
	require.NoError(t, w.Kernel.RunFor(20*time.Second))
	var report record.Report
	w.Draw(&report)
	heat := report.HeatMaps[0]
	assert.Len(t, heat.Rows, record.HeatRows)
	assert.Equal(t, 5, heat.Omitted)
	assert.Equal(t, "n-99", heat.Rows[0].Name)
	assert.Equal(t, []int8{10, 10, 70, 20, record.NoHeat}, heat.Rows[0].Percent[:5], "slots of 5 s")
}
