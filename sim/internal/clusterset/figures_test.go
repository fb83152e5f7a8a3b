package clusterset_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetsim/fleetsim/sim/internal/runtest"
)

// Rounds come every 2s. The namespace exists from 11s, so west, which lists namespaces
// every 10s, discovers at 20s and then every 6s.
func TestStalenessAndDeadEndpointsAreExact(t *testing.T) {
	r := runtest.Run(t, pair(manual("web", 3), nil, events(apply("121s", "east", manualSlice("web", "web", 0, 1)))),
		"backends.cloudmap.namespaceLatency=11s")
	// Deregistered at 122s, propagated at 127s, discovered at 128s.
	west := func(path ...string) int {
		return r.Int(append([]string{"clusters", "west", "multicluster"}, path...)...)
	}
	assert.Equal(t, 7, west("changeSeconds", "max"))
	assert.Equal(t, 2*7, west("deadEndpointSeconds"))
	assert.Zero(t, west("deadEndpoints"))
	assert.Equal(t, 20, west("firstSyncSeconds"), "created at 12s, registered at 13s, propagated at 18s")
	assert.Equal(t, west("firstSyncSeconds"), west("maxStalenessSeconds"))
	assert.Equal(t, 2, r.Int("imports", "default/web", "endpoints"), "the total is over both importers")
}

func TestStalenessIncludesWhatHasNotArrived(t *testing.T) {
	r := runtest.Run(t, pair(manual("web", 1), nil, events(
		"{at: 2m, cluster: west, restartController: {name: multicluster, for: 1h}}", apply("3m", "east", manualSlice("web", "web", 0, 2)))))
	assert.Equal(t, 7*60, r.Int("multicluster", "maxStalenessSeconds"))
	assert.Less(t, r.Int("clusters", "east", "multicluster", "maxStalenessSeconds"), 30)
}

func TestStalenessStartsWhenTheMachineDies(t *testing.T) {
	r := runtest.Run(t, pair(app("web", 3, httpPort), nil, events("{at: 2m, cluster: east, failNodes: {count: 1}}")))
	noticed := r.OfKind("node.notReady")[0].At.Seconds() - 120
	assert.Greater(t, noticed, 30.0)
	// 1s to register, 5s to propagate, and up to 6s to the next discovery.
	assert.InDelta(t, noticed+9, r.Number("clusters", "west", "multicluster", "maxStalenessSeconds"), 3)
	assert.Equal(t, inWest(r, "web", "maxStalenessSeconds"), inWest(r, "web", "deadEndpointSeconds"))
}

func TestCallsAndCost(t *testing.T) {
	r := runtest.Run(t, pair(manual("web", 10), nil, ""), "duration=1d")
	calls := func(operation string) float64 {
		return r.Number("clusters", "west", "calls", "cloudmap", "byOperation", operation)
	}
	assert.InDelta(t, 86400/6, calls("DiscoverInstances"), 5)
	assert.InDelta(t, 86400/10, calls("ListServices"), 5)
	assert.InDelta(t, 86400/10, calls("ListNamespaces"), 5)
	cloudMap := 10*0.10*24/730 + 2*14400/1e6
	assert.InDelta(t, cloudMap, r.Number("multicluster", "usd"), 0.0001)

	without := runtest.Run(t, pair(manual("web", 10), nil, "controllers: {multicluster: {enabled: false}}"), "duration=1d")
	assert.Zero(t, without.Int("calls", "cloudmap", "total"))
	assert.InDelta(t, cloudMap, r.Number("cost", "usd")-without.Number("cost", "usd"), 0.0001)
	assert.InDelta(t, cloudMap/24, r.Number("cost", "hourlyUSD")-without.Number("cost", "hourlyUSD"), 0.00001)
}

func TestACacheThatIsTooSmallMissesEveryRound(t *testing.T) {
	var objects []string
	for i := range 5 {
		objects = append(objects, manual(fmt.Sprint("s", i), 1)...)
	}
	for size, period := range map[int]float64{5: 6, 4: 2} {
		r := runtest.Run(t, pair(objects, nil, fmt.Sprintf("controllers: {multicluster: {cache: {size: %d}}}", size)), "duration=1h")
		assert.InEpsilon(t, 5*3600/period, r.Number("clusters", "west", "calls", "cloudmap", "byOperation", "DiscoverInstances"), 0.01)
	}
}

func TestWorkersExportSideBySide(t *testing.T) {
	var objects []string
	for i := range 20 {
		objects = append(objects, manual(fmt.Sprint("s", i), 1)...)
	}
	firstSync := func(workers int) float64 {
		return runtest.Run(t, pair(objects, nil, fmt.Sprintf("controllers: {multicluster: {exportWorkers: %d}}", workers))).
			Number("multicluster", "firstSyncSeconds")
	}
	assert.GreaterOrEqual(t, firstSync(1), 10.0+20*2, "one worker waits 2s for each service's first poll")
	assert.Less(t, firstSync(20), 10.0+20*2)
}
