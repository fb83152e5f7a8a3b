package tidb_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
)

const spareZone = "{at: 1m, addNodes: {pool: d, count: 1}}"

func assertWithin(t *testing.T, at []time.Duration, earliest, slack time.Duration) {
	t.Helper()
	require.Len(t, at, 1)
	assert.GreaterOrEqual(t, at[0], earliest)
	assert.LessOrEqual(t, at[0], earliest+slack)
}

func TestPDFailsOverAndRecovers(t *testing.T) {
	r := runtest.Run(t, scenario("1h", manifest("pd: {replicas: 3}"), spareZone, "{at: 5m, failZone: {zone: c, for: 25m}}")+`expect:
  - {always: 'tidb["default/db"].quorum'}
  - {always: 'workloads["default/db-pd"].ready == 3 && workloads["default/db-pd"].desired == 4', from: 13m, until: 29m}`)
	// The failure, PD's lag and the period; then up to a resync to notice, and one to act.
	assertWithin(t, times(r, "failover"), 5*time.Minute+10*time.Second+5*time.Minute, time.Minute)
	assert.Len(t, times(r, "recovered"), 1)
	assert.Equal(t, []int{0, 1, 2}, ordinalsOf(r, tidbapi.PD))
	status := clusterOf(t, r).Status.PD
	assert.Len(t, status.Members, 3)
	assert.Empty(t, status.FailureMembers)
	assert.True(t, tidbapi.IsDeferred(claimNamed(r, "pd-db-pd-3")))
}

func TestNothingFailsOverWithoutCause(t *testing.T) {
	outage := func(spec, lasting string) string {
		return scenario("1h", manifest(spec), "{at: 5m, failZone: {zone: c, for: "+lasting+"}}")
	}
	for name, r := range map[string]*runtest.Result{
		"a short outage":   runtest.Run(t, outage("pd: {replicas: 3}, tikv: {replicas: 3}", "4m")),
		"maxFailoverCount": runtest.Run(t, outage("pd: {replicas: 3, maxFailoverCount: 0}, tikv: {replicas: 3, maxFailoverCount: 0}", "1h")),
		"autoFailover":     runtest.Run(t, outage("pd: {replicas: 3}", "1h"), "controllers.tidbOperator.autoFailover=false"),
		"PD says nothing":  runtest.Run(t, outage("pd: {replicas: 3}", "1h"), "backends.pd.healthLag=2h"),
	} {
		assert.Zero(t, figure(r, "failovers"), name)
	}
}

func TestWithoutQuorumNothingFailsOver(t *testing.T) {
	r := runtest.Run(t, scenario("1h", manifest("pd: {replicas: 3}, tikv: {replicas: 3}"),
		"{at: 5m, failZone: {zone: b}}", "{at: 6m, failZone: {zone: c}}"))
	assert.Equal(t, 54*60, figure(r, "secondsWithoutQuorum"))
	assert.Zero(t, figure(r, "failovers"))
	assert.Equal(t, 2, figure(r, "storesDown"))
	assert.Equal(t, 2, figure(r, "domainsDown"))
	assert.False(t, clusterOf(t, r).Status.PD.Synced)
	assert.Contains(t, findings(r), "lost PD quorum at 6m")
}

func TestTiKVRecoversOnlyWhenAsked(t *testing.T) {
	const spec = "pd: {replicas: 3, maxFailoverCount: 0}, tikv: {replicas: 3}"
	events := []string{spareZone, "{at: 5m, failZone: {zone: c, for: 45m}}"}
	r := runtest.Run(t, scenario("2h", manifest(spec), events...))
	assertWithin(t, times(r, "failover"), (5+30+5)*time.Minute, time.Minute)
	assert.Equal(t, 4, r.Int("workloads", "default/db-tikv", "ready"))

	uid := string(clusterOf(t, r).Status.TiKV.FailoverUID)
	for setting, want := range map[string]int{"recoverFailover: true": 3, "failover: {recoverByUID: " + uid + "}": 3, "failover: {recoverByUID: other}": 4} {
		asked := manifest(strings.Replace(spec, "tikv: {", "tikv: {"+setting+", ", 1))
		r := runtest.Run(t, scenario("2h", manifest(spec), append(events, apply("1h", asked))...))
		assert.Len(t, podsOf(r, tidbapi.TiKV), want, setting)
		assert.Len(t, clusterOf(t, r).Status.TiKV.TombstoneStores, 4-want, setting)
	}
}

func TestAClustersOwnStoreDownTimeCounts(t *testing.T) {
	r := runtest.Run(t, scenario("1h", manifest("pd: {replicas: 3, maxFailoverCount: 0, config: {schedule: {max-store-down-time: 10m}}}, tikv: {replicas: 3}"),
		"{at: 5m, failZone: {zone: c}}"))
	assertWithin(t, times(r, "failover"), (5+10+5)*time.Minute, time.Minute)
}

func TestATiDBServerIsReplacedUntilItReturns(t *testing.T) {
	r := runtest.Run(t, scenario("1h", manifest("tidb: {replicas: 3, topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname}]}"),
		"{at: 5m, failNodes: {pool: a, for: 20m}}")+`expect: [{at: 20m, that: 'workloads["default/db-tidb"].ready == 3'}]`)
	assert.Positive(t, figure(r, "failovers"))
	assert.Equal(t, []int{0, 1, 2}, ordinalsOf(r, tidbapi.TiDB))
}

func TestFailoverOutlastsRestartsFaultsAndLag(t *testing.T) {
	r := runtest.Run(t, scenario("1h", manifest("pd: {replicas: 3}"), spareZone, "{at: 5m, removeNodes: {zone: c}}",
		"{at: 6m, every: 50s, until: 20m, restartController: {name: tidbOperator, for: 10s}}",
		"{at: 6m, apiFault: {backend: pd, errorRate: 0.3, for: 20m}}",
		"{at: 6m, apiFault: {backend: kubernetes, errorRate: 0.3, for: 20m}}",
	), "backends.kubernetes.cacheLag=5s")
	assert.Equal(t, 1, figure(r, "failovers"))
	assert.Zero(t, figure(r, "secondsWithoutQuorum"))
	assert.Equal(t, 3, r.Int("workloads", "default/db-pd", "ready"))
}

func TestAnIdleClusterMakesNoCalls(t *testing.T) {
	runtest.Run(t, scenario("30d", manifest("pd: {replicas: 3}, tikv: {replicas: 3}, tidb: {replicas: 2}"))+
		"expect: [{that: calls.kubernetes.total == initial.calls.kubernetes.total}]")
}

func TestARefusalIsOneFinding(t *testing.T) {
	r := runtest.Run(t, scenario("1h", manifest("pd: {replicas: 3}, tikv: {replicas: 3}"),
		scale("1m", "tikv", 2), "{at: 10m, every: 10m, restartController: {name: tidbOperator}}"))
	require.Greater(t, len(times(r, "refused")), 1)
	assert.Equal(t, 1, strings.Count(findings(r), "is not removed"))
}
