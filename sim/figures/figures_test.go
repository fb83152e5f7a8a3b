package figures_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/record"
)

func TestClustersAddUp(t *testing.T) {
	root, scope := figures.New()
	east := figures.NewKeyed(scope.Cluster("east").At("ready"), figures.Scope.Count)
	west := figures.NewKeyed(scope.Cluster("west").At("ready"), figures.Scope.Count)
	east.At("web").Add(2)
	west.At("web").Add(3)
	assert.Equal(t, record.Int(5), root.Summary().Get("ready", "web"))
	assert.Equal(t, record.Int(3), root.Summary().Get("clusters", "west", "ready", "web"))

	east.Remove("web")
	assert.Equal(t, record.Int(3), root.Summary().Get("ready", "web"))
	west.Remove("web")
	assert.Empty(t, root.Member("ready").Names())
}

func TestPercentilesCountUnfinishedWaits(t *testing.T) {
	root, scope := figures.New()
	var unfinished []time.Duration
	samples := scope.Percentiles(func() []time.Duration { return unfinished })
	assert.True(t, root.Summary().Get("p50").IsMissing())
	for second := 199; second >= 1; second-- {
		samples.Add(time.Duration(second) * time.Second)
		root.Summary() // reading moves samples between its lists
	}
	unfinished = []time.Duration{time.Hour}
	for name, want := range map[string]int{"p50": 100, "p99": 198, "max": 3600} {
		assert.Equal(t, record.Int(want), root.Summary().Get(name), name)
	}
}

func TestFreeze(t *testing.T) {
	root, scope := figures.New()
	count, level := scope.At("count").Count(), 1.5
	scope.At("level").Measure(func() (float64, error) { return level, nil })
	count.Add(4)
	frozen := root.Freeze()
	count.Add(1)
	level = 9
	assert.Equal(t, record.Int(4), frozen.Summary().Get("count"))
	assert.Equal(t, record.Float(1.5), frozen.Summary().Get("level"))
}

func TestIntegralIsExactOverAYear(t *testing.T) {
	const year = 366 * 24 * time.Hour
	var integral figures.Integral
	integral.Set(500*time.Millisecond, 20_000)
	integral.Add(year, -20_000)
	assert.Equal(t, record.Int(20_000*366*86_400-10_000), record.Float(integral.Seconds(2*year)))
}

func TestIntegralDoesNotWrapAround(t *testing.T) {
	var integral figures.Integral
	integral.Set(0, 1<<60)
	assert.InEpsilon(t, 100.5*(1<<60), integral.Seconds(100500*time.Millisecond), 1e-12)
}
