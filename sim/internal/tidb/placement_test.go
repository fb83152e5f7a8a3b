package tidb_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/scenarios/sharedtest"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
)

func TestTheOperatorsExamplesRunAsTheyAre(t *testing.T) {
	for name, pods := range map[string]int{"basic": 3, "gcp": 8, "aws": 8, "advanced": 9} {
		t.Run(name, func(t *testing.T) {
			text := fmt.Sprintf("duration: 1h\nmanifests: [%q]\nnodePools:\n", sharedtest.Path(t, "data/manifests/tidb/"+name+"/tidb-cluster.yaml"))
			for _, pool := range []string{"pd", "tikv", "tidb"} {
				text += fmt.Sprintf("  - {name: %s, machineType: n2-standard-8, zones: [a, b, c], count: 3, labels: {dedicated: %[1]s}}\n", pool)
			}
			r := runtest.Run(t, text+fmt.Sprintf(`expect:
  - {always: pods.running == %d && pods.created == %[1]d}
  - {always: it.quorum && it.storesDown == 0, forEach: tidb}`, pods))
			assert.Contains(t, findings(r), "The HA rule is off for pd and tikv")
			assert.Contains(t, findings(r), "Data placement inside TiKV is not simulated")
			assert.Empty(t, r.Report.Warnings)
			for _, note := range r.Report.Ignored {
				assert.Equal(t, "TidbCluster spec.discovery", note.What)
			}
		})
	}
}

func TestPodsCarryTheSettingsOfClusterAndComponent(t *testing.T) {
	r := runtest.Run(t, scenario("1m", manifest(`version: v8, nodeSelector: {kubernetes.io/os: linux}, tolerations: [{key: all, operator: Exists}],
  pd: {replicas: 1, limits: {cpu: 2}, nodeSelector: {fleetsim.io/pool: b}, storageVolumes: [{name: log, storageSize: 2Gi}]},
  tiflash: {replicas: 1, tolerations: [{key: own, operator: Exists}], requests: {cpu: 1}, logTailer: {requests: {cpu: 100m}},
    storageClaims: [{resources: {requests: {storage: 5Gi}}}]}`)))
	pd, flash := podsOf(r, tidbapi.PD)[0], podsOf(r, tidbapi.TiFlash)[0]
	assert.Equal(t, map[string]string{"kubernetes.io/os": "linux", "fleetsim.io/pool": "b"}, pd.Spec.NodeSelector)
	assert.Equal(t, "pingcap/pd:v8", pd.Spec.Containers[0].Image)
	assert.Equal(t, "all", pd.Spec.Tolerations[0].Key)
	assert.Equal(t, "own", flash.Spec.Tolerations[0].Key)
	assert.Equal(t, 2000+1000+3*100, r.Int("requested", "cpuMillis"))
	assert.Equal(t, "2Gi", claimNamed(r, "pd-log-db-pd-0").Spec.Resources.Requests.Storage().String())
	assert.NotNil(t, claimNamed(r, "data0-db-tiflash-0"))
	for _, volume := range runtest.Objects[*corev1.PersistentVolume](r, "") {
		assert.Equal(t, corev1.PersistentVolumeReclaimRetain, volume.Spec.PersistentVolumeReclaimPolicy)
	}
}

func TestAPodThatTheRuleRefusesShowsTheCapAndTheCounts(t *testing.T) {
	text := scenario("10m", manifest("pd: {replicas: 4}"))
	r := runtest.Run(t, text)
	const refusal = "unable to schedule to topology: a (1 pd pods), b (1 pd pods), c (1 pd pods), max pods per topology: 1"
	assert.Equal(t, 1, r.Int("pods", "pending"))
	assert.Contains(t, refusals(r), refusal)
	assert.Contains(t, findings(r), "under the cap of 1: a (1 pd pods), b (1 pd pods), c (1 pd pods).")
	assert.Contains(t, r.Warnings(), "The operator would have stalled")

	off := runtest.Run(t, text, "controllers.haPlacement.enabled=false")
	assert.Zero(t, off.Int("pods", "pending"))
	assert.Contains(t, findings(off), "The HA rule is off")
}

func TestMistakesInAnnotationsAreNamed(t *testing.T) {
	text := scenario("1m", manifest("pd: {replicas: 3}", `pd.tidb.pingcap.com/delete-slots: "1,2"`))
	r := runtest.Run(t, text)
	assert.Contains(t, r.Warnings(), `pd.tidb.pingcap.com/delete-slots is "1,2"`)
	assert.Equal(t, []int{0, 1, 2}, ordinalsOf(r, tidbapi.PD))

	r = runtest.Run(t, strings.Replace(text, "topology.kubernetes.io/zone", "rack", 1))
	assert.Contains(t, r.Warnings(), `no node has the label "rack"`)
	assert.Contains(t, refusals(r), `"rack"`)
}

func TestBadReplicasAreRefused(t *testing.T) {
	for replicas, want := range map[string]string{
		"-1": "spec.pd.replicas", "2000000000": "limits.objects", "three": "spec.pd.replicas must be a whole number",
		"1, requests: {cpu: '1e999999999'}": "spec.pd.requests.cpu must be a quantity",
	} {
		_, err := runtest.Try(t, scenario("1m", manifest("pd: {replicas: "+replicas+"}")))
		require.ErrorContains(t, err, want)
	}
}

func TestTheReportNamesTheDomainsThatHoldTheMajority(t *testing.T) {
	spread := runtest.Run(t, scenario("1m", manifest("pd: {replicas: 3}")))
	assert.Contains(t, findings(spread), "would keep PD's majority")
	packed := runtest.Run(t, scenario("1m", manifest("pd: {replicas: 3, schedulerName: default-scheduler, nodeSelector: {fleetsim.io/pool: b}}")))
	assert.Contains(t, findings(packed), "would lose PD's majority with any one of b (")
}

func TestPreemptionSparesDomainsThatTheRuleRefuses(t *testing.T) {
	r := runtest.Run(t, scenario("10m", "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}",
		apply("1m", manifest("pd: {replicas: 4, priorityClassName: high, requests: {cpu: 7}}")))+"workloads: [{name: filler, replicas: 6, cpu: 7}]")
	assert.Equal(t, 3, r.Int("evictions", "byCause", "preemption"))
	assert.Equal(t, 3, r.Int("workloads", "default/db-pd", "ready"))
}

func TestPodsWaitWhileTheRuleIsDown(t *testing.T) {
	runtest.Run(t, scenario("10m", manifest("tikv: {replicas: 3}"),
		"{at: 1m, restartController: {name: haPlacement, for: 2m}}", scale("2m", "tikv", 4))+`expect:
  - {at: 2m59s, that: pods.pending == 1}
  - {at: 3m30s, that: pods.running == 4}`)
}

func incident(t *testing.T, name string) *runtest.Result {
	text, err := os.ReadFile("../../../scenarios/incidents/" + name + ".yaml")
	require.NoError(t, err)
	return runtest.Run(t, string(text))
}

func TestIncidentsGiveTheirReasons(t *testing.T) {
	held := incident(t, "lock-held-by-pending-pod")
	assert.Contains(t, refusals(held), "waiting for Pod default/db-tikv-2 scheduling")
	assert.Contains(t, findings(held), "db-tikv-2 has held the scheduling lock for 30m")
	assert.NotContains(t, held.Warnings(), "stalled")
	assert.Contains(t, incident(t, "lock-held-by-pending-pod-cured").Warnings(), "stalled")
	assert.Contains(t, refusals(incident(t, "lock-left-by-removed-pod")), `pod "db-pd-4" not found`)

	full := incident(t, "no-room-for-failover")
	assert.Contains(t, refusals(full), "max pods per topology: 1")
	assert.Equal(t, []int{0, 1, 2, 3}, ordinalsOf(full, tidbapi.PD))
	assert.Contains(t, refusals(incident(t, "replacement-needs-its-zone")), "us-central1-a (1 tikv pods), us-central1-b (1 tikv pods)")
}

func TestTheAutoscalerGrowsOnlyTheZoneThatTheRuleAllows(t *testing.T) {
	r := runtest.Run(t, `duration: 30m
nodePools:
  - {name: ab, machineType: n2-standard-8, zones: [a, b], count: 2, autoscale: {minPerZone: 1, maxPerZone: 5}}
  - {name: c, machineType: n2-standard-8, zones: [c], count: 0, autoscale: {maxPerZone: 5}}
objects: [`+manifest("pd: {replicas: 3, requests: {cpu: 7}}")+"]")
	assert.Equal(t, 3, r.Int("workloads", "default/db-pd", "ready"))
	assert.Zero(t, r.Int("pools", "ab", "added"))
	assert.Equal(t, 1, r.Int("pools", "c", "added"))
}

func TestEachKubernetesClusterHasItsOwn(t *testing.T) {
	text := "duration: 30m\nclusters:\n"
	for _, name := range []string{"east", "west"} {
		text += fmt.Sprintf("  - {name: %s, nodePools: [{name: %[1]s, machineType: n2-standard-8, zones: [a, b, c], count: 3}], objects: [%s]}\n",
			name, manifest("pd: {replicas: 3}"))
	}
	r := runtest.Run(t, text+"events: [{at: 5m, cluster: east, failCluster: {for: 2m}}]")
	assert.InDelta(t, 120, r.Number("clusters", "east", "tidb", "default/db", "secondsWithoutQuorum"), 15)
	assert.Zero(t, r.Number("clusters", "west", "tidb", "default/db", "secondsWithoutQuorum"))
}
