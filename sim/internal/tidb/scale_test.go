package tidb_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/record"
)

func TestPDScalesOneMemberAtATime(t *testing.T) {
	r := runtest.Run(t, scenario("30m", manifest("pd: {replicas: 3}"), scale("1m", "pd", 5), scale("10m", "pd", 1))+
		`expect: [{at: 9m, that: 'workloads["default/db-pd"].ready == 5'}]`)
	var order []string
	for _, entry := range r.OfKind("tidb.scaledIn") {
		order = append(order, entry.Reason)
	}
	assert.Equal(t, []string{"db-pd-4", "db-pd-3", "db-pd-2", "db-pd-1"}, order)
	assert.Zero(t, figure(r, "secondsWithoutQuorum"))
	assert.Len(t, clusterOf(t, r).Status.PD.Members, 1)
}

func TestTheLastPDStaysWhileOthersNeedIt(t *testing.T) {
	r := runtest.Run(t, scenario("10m", manifest("pd: {replicas: 3}, tikv: {replicas: 3}"), scale("1m", "pd", 0)))
	assert.Equal(t, []int{0}, ordinalsOf(r, tidbapi.PD))
	assert.Len(t, times(r, "refused"), 1)
}

func TestTiKVScalesInThroughTombstoneAndStopsAtMaxReplicas(t *testing.T) {
	r := runtest.Run(t, scenario("1h", manifest("pd: {replicas: 3}, tikv: {replicas: 4}"), scale("1m", "tikv", 2)))
	// Leaders take 30s to leave and data 2m, each seen up to a resync late.
	assertWithin(t, times(r, "scaledIn"), time.Minute+30*time.Second+2*time.Minute, time.Minute)
	assert.Equal(t, []int{0, 1, 2}, ordinalsOf(r, tidbapi.TiKV))
	assert.Contains(t, findings(r), "db-tikv-2 is not removed: 2 stores would be Up, and max-replicas is 3")
	assert.True(t, tidbapi.IsDeferred(claimNamed(r, "tikv-db-tikv-3")))
	assert.Zero(t, figure(r, "storesDown"))
}

func TestAnOrdinalThatIsUsedAgainStartsEmpty(t *testing.T) {
	r := runtest.Run(t, scenario("30m", manifest("pd: {replicas: 3}, tikv: {replicas: 4}"), scale("1m", "tikv", 3), scale("20m", "tikv", 4)))
	claim := claimNamed(r, "tikv-db-tikv-3")
	assert.False(t, tidbapi.IsDeferred(claim))
	assert.Equal(t, 20, claim.CreationTimestamp.Minute())
	assert.Len(t, clusterOf(t, r).Status.TiKV.Stores, 4)
}

func TestReclaimDeletesDeferredClaims(t *testing.T) {
	r := runtest.Run(t, scenario("30m", manifest("enablePVReclaim: true, tikv: {replicas: 4}"), scale("1m", "tikv", 3)))
	assert.Nil(t, claimNamed(r, "tikv-db-tikv-3"))
	assert.NotNil(t, claimNamed(r, "tikv-db-tikv-2"))
}

func TestALeftoverClaimBlocksTiKV(t *testing.T) {
	const leftover = `, {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: tikv-db-tikv-3},
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	runtest.Run(t, scenario("30m", manifest("tikv: {replicas: 3}")+leftover, scale("1m", "tikv", 4),
		"{at: 20m, delete: {kind: PersistentVolumeClaim, name: tikv-db-tikv-3}}")+`expect:
  - {always: pods.created == 3, until: 19m}
  - {at: 22m, that: pods.running == 4}`)
}

func TestAPodThatNeverJoinedLeavesAfterFiveResyncs(t *testing.T) {
	r := runtest.Run(t, scenario("30m", manifest("tikv: {replicas: 6, requests: {cpu: 7}}"), scale("1m", "tikv", 7), scale("70s", "tikv", 6)))
	assertWithin(t, times(r, "scaledIn"), time.Minute+150*time.Second, 30*time.Second)
}

func TestDeleteSlots(t *testing.T) {
	const spec = "pd: {replicas: 3}, tikv: {replicas: 3}"
	text := scenario("30m", manifest(spec), spareZone,
		apply("5m", manifest(spec, `pd.tidb.pingcap.com/delete-slots: "[0]"`, `tikv.tidb.pingcap.com/delete-slots: "[1]"`)))
	r := runtest.Run(t, text)
	assert.Equal(t, []int{1, 2, 3}, ordinalsOf(r, tidbapi.PD))
	assert.Equal(t, []int{0, 2, 3}, ordinalsOf(r, tidbapi.TiKV))
	assert.Equal(t, 6, r.Int("pods", "running"))
	assert.Zero(t, figure(r, "secondsWithoutQuorum"))

	plain := runtest.Run(t, text, "controllers.tidbOperator.advancedStatefulSet=false")
	assert.Equal(t, []int{0, 1, 2}, ordinalsOf(plain, tidbapi.TiKV))
}

func TestAnUpgradeRollsOneComponentAfterAnother(t *testing.T) {
	const spec = "pd: {replicas: 3}, tikv: {replicas: 3}, tidb: {replicas: 2}"
	r := runtest.Run(t, scenario("30m", manifest("version: v7, "+spec), apply("1m", manifest("version: v8, "+spec)))+
		`expect: [{always: 'tidb["default/db"].quorum && tidb["default/db"].storesDown <= 1'}]`)
	var order []record.Ref
	for _, entry := range r.OfKind(record.PodDeleted) {
		order = append(order, entry.Subject[len("pod/default/db-"):])
	}
	assert.Equal(t, []record.Ref{"pd-2", "pd-1", "pd-0", "tikv-2", "tikv-1", "tikv-0", "tidb-1", "tidb-0"}, order)
	assert.Equal(t, "pingcap/tidb:v8", podsOf(r, tidbapi.TiDB)[0].Spec.Containers[0].Image)
}

func TestAClusterMayComeAndGo(t *testing.T) {
	cluster := manifest("pd: {replicas: 3}, tikv: {replicas: 3}")
	r := runtest.Run(t, scenario("30m", "", apply("1m", cluster), "{at: 10m, delete: {kind: TidbCluster, name: db}}", apply("20m", cluster))+`expect:
  - {at: 5m, that: 'tidb["default/db"].quorum && pods.running == 6'}
  - {at: 15m, that: size(tidb) == 0 && pods.running == 0}
  - {that: 'tidb["default/db"].quorum && pods.running == 6'}`)
	require.Len(t, clusterOf(t, r).Status.TiKV.Stores, 3)
}
