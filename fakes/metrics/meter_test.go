package metrics

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/draw"
)

func TestMeanAgreesWithAddingUpEachSecond(t *testing.T) {
	const interval, window, terabyte = 15, 70, 1 << 40
	draws := draw.New(1).Fresh("meter", "")
	var meter Meter
	var levels []int64
	var level int64
	for now := range 5000 {
		for now == 0 && len(meter.steps) == 0 || draws.Chance(0.2) {
			level = int64(draws.IntN(3)) * terabyte
			meter.set(time.Duration(now)*time.Second, time.Duration(now-interval-window)*time.Second, level)
		}
		levels = append(levels, level)
		to := now / interval * interval
		from, sum := max(to-window, 0), int64(0)
		for _, past := range levels[from:to] {
			sum += past
		}
		want := levels[0]
		if to > 0 {
			want = sum / int64(to-from)
		}
		require.Equal(t, want, meter.mean(time.Duration(to-window)*time.Second, time.Duration(to)*time.Second), "at %ds", now)
	}
	require.Less(t, cap(meter.steps), 200, "the distant past is forgotten")
}
