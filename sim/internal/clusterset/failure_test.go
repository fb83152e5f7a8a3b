package clusterset_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/fakes/cloudmap"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
)

const westWeb = `clusters["west"].imports["default/web"]`

func TestAFailedCallNeverEmptiesAnImport(t *testing.T) {
	for _, operation := range []string{"", "ListNamespaces", "ListServices", "DiscoverInstances"} {
		for _, how := range []string{"errorRate: 1", "errorRate: 0.8, throttle: true"} {
			r := runtest.Run(t, pair(manual("web", 3), nil, events(
				fmt.Sprintf("{at: 2m, apiFault: {backend: cloudmap, operation: %q, %s, for: 5m}}", operation, how),
				"{at: 3m, cluster: west, restartController: {name: multicluster}}",
				"{at: 4m, cluster: east, restartController: {name: multicluster}}",
			)+"expect: [{always: '"+westWeb+".endpoints == 3 && multicluster.instances == 3', from: 1m}]"))
			assert.NotEmpty(t, r.OfKind("multicluster.problem"), "%s %s", operation, how)
		}
	}
}

// With half of all discoveries failing, a round that stopped at a failure would
// hardly ever reach the fortieth service.
func TestAFailedDiscoveryStallsOnlyItsService(t *testing.T) {
	var objects []string
	for i := range 40 {
		objects = append(objects, manual(fmt.Sprint("s", 10+i), 1)...)
	}
	runtest.Run(t, pair(objects, nil, events(
		"{at: 3m, apiFault: {backend: cloudmap, operation: DiscoverInstances, errorRate: 0.5}}",
		apply("6m", "east", manualSlice("s49", "s49", 0, 2)),
	)+`expect: [{at: 7m, that: 'clusters["west"].imports["default/s49"].endpoints == 2'}]`))
}

func TestAChangeHiddenByAStaleAnswerIsRepaired(t *testing.T) {
	// The second address is registered, and withdrawn before discovery shows it. The
	// restart makes the exporter forget that it ever wrote it.
	r := runtest.Run(t, pair(manual("web", 1), nil, events(
		apply("2m", "east", manualSlice("web", "web", 0, 2)),
		"{at: 2m3s, cluster: east, restartController: {name: multicluster}}",
		apply("2m3s", "east", manualSlice("web", "web", 0, 1)),
	)), "backends.cloudmap.propagation=40s")
	assert.Equal(t, 2, r.Int("calls", "cloudmap", "byOperation", "RegisterInstance"))
	assert.Equal(t, 1, r.Int("multicluster", "instances"))
	assert.Equal(t, 1, inWest(r, "web", "endpoints"))
}

func TestAnOutsidersChangeToAnOwnAttributeIsRepaired(t *testing.T) {
	runtest.Run(t, pair(manual("web", 2), nil, events(`{at: 3m, setInstanceAttributes: {service: web, attributes: {READY: "false"}}}`)+`
expect:
  - {eventually: '`+westWeb+`.readyEndpoints == 0', from: 3m}
  - {at: 4m, that: '`+westWeb+`.readyEndpoints == 2'}`))
}

func TestAServiceOverTheQuotaIsReportedAndStillFollows(t *testing.T) {
	objects := append(manual("web", 600), manualSlice("more", "web", 600, 1050))
	r := runtest.Run(t, pair(objects, nil, events(apply("5m", "east", manualSlice("web", "web", 2000, 2100)))+`
expect:
  - {at: 4m, that: '`+westWeb+`.endpoints == 1000'}
  - {that: '`+westWeb+`.endpoints == 550 && multicluster.deadEndpoints == 0'}`), "duration=30m")
	assert.Contains(t, r.Warnings(), "east: service default/web is not exported in full")
	assert.Contains(t, r.Warnings(), fmt.Sprintf("at most %d instances", cloudmap.InstancesPerService))
}

func TestAClusterWithoutItsPropertiesIsReported(t *testing.T) {
	east := slices.Concat(identity("a", "prod"), manual("web", 2))
	for _, west := range [][]string{nil, identity("b", "prod")[:1], identity("b", "")} {
		r := runtest.Run(t, pair(east, west, ""))
		assert.Contains(t, r.Warnings(), "west: the ClusterProperty")
		assert.Empty(t, derivedServices(r, "west"))
	}
	r := runtest.Run(t, pair(manual("web", 2), identity("b", "prod"), events(apply("3m", "east", identity("a", "prod")...))))
	assert.Equal(t, 2, inWest(r, "web", "endpoints"), "properties may come late")

	r = runtest.Run(t, pair(east, identity("a", "prod"), ""))
	assert.Contains(t, r.Warnings(), "west: it has the same cluster id as east")
	assert.Equal(t, 2, inWest(r, "web", "endpoints"))
}

func TestAnExportWithoutItsServiceIsReported(t *testing.T) {
	assert.Contains(t, runtest.Run(t, pair([]string{export("web")}, nil, "")).Warnings(), "east: service default/web: no Service has the name")
}

func TestADeadClustersEndpointsStayListed(t *testing.T) {
	scenario := pair(app("web", 3, httpPort), nil, events(
		"{at: 2m, cluster: east, failCluster: {for: 20m}}",
		"{at: 3m, cluster: east, scale: {workload: web, replicas: 1}}",
	))
	r := runtest.Run(t, scenario)
	assert.Equal(t, 3, inWest(r, "web", "deadEndpoints"))
	assert.Equal(t, 3*8*60, r.Int("multicluster", "deadEndpointSeconds"))
	assert.Equal(t, 8*60, r.Int("multicluster", "maxStalenessSeconds"))
	assert.Zero(t, r.Int("workloads", "default/web", "ready"))
	assert.Zero(t, r.Int("clusters", "east", "nodes", "ready"))
	assert.Equal(t, 3, r.Int("nodes", "ready"))
	assert.Contains(t, r.Warnings(), "the cluster's API is down")
	assert.Contains(t, r.Section("multicluster").Findings[0], "still list 3 dead endpoints")
	calls := func(r *runtest.Result) int { return r.Int("clusters", "east", "calls", "cloudmap", "total") }
	assert.Equal(t, calls(r), calls(runtest.Run(t, scenario, "duration=2m")))

	r = runtest.Run(t, scenario, "duration=30m")
	assert.Zero(t, r.Int("evictions", "total"), "no controller was there to evict")
	assert.Equal(t, 3, r.Int("workloads", "default/web", "ready"))
	assert.Equal(t, []int{3, 0}, []int{inWest(r, "web", "readyEndpoints"), inWest(r, "web", "deadEndpoints")})
}

func TestBadInput(t *testing.T) {
	for rest, want := range map[string]string{
		events("{at: 1m, failCluster: {}}"):                                                    "say which cluster: east or west",
		events("{at: 1m, setInstanceAttributes: {service: a/b/c, attributes: {k: v}}}"):        "write it as NAMESPACE/NAME",
		events("{at: 1m, apiFault: {backend: cloudmap, operation: DiscoverInstance}}"):         "DiscoverInstances",
		"controllers: {multicluster: {exportWorkers: 0}}":                                      "exportWorkers must be from 1",
		"controllers: {multicluster: {interval: 1ms}}":                                         "limits.minPeriod",
		"controllers: {multicluster: {limiter: {rates: {ListServices: {perSecond: 0}}}}}":      "a rate needs a perSecond",
		"controllers: {multicluster: {limiter: {rates: {Listing: {perSecond: 1, burst: 1}}}}}": `unknown operation "Listing"`,
	} {
		_, err := runtest.Try(t, pair(manual("web", 1), nil, rest))
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "scenario.yaml:")
	}
}
