package draw_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/units"
)

func TestASubjectsLuckIsItsOwn(t *testing.T) {
	quiet, busy := draw.New(7), draw.New(7)
	for range 3 {
		busy.Stream("lifetime", "other").Uint64()
		busy.Stream("boot", "node").Uint64()
		assert.Equal(t, quiet.Stream("lifetime", "node").Uint64(), busy.Stream("lifetime", "node").Uint64())
	}
	assert.NotEqual(t, draw.New(7).Hash("a", "b"), draw.New(8).Hash("a", "b"))
	assert.NotEqual(t, quiet.Hash("a", "b"), quiet.Hash("b", "a"))
	assert.NotEqual(t, quiet.For("east").Hash("a", "b"), quiet.For("west").Hash("a", "b"))
}

func TestDelaysHaveTheirMeans(t *testing.T) {
	const draws = 20_000
	for hours, delay := range map[float64]draw.Delay{
		2:                     {Exponential: 2 * units.Hour},
		3:                     {Uniform: &draw.Uniform{Min: units.Hour, Max: 5 * units.Hour}},
		math.Exp(0.5 * 0.25):  {LogNormal: &draw.LogNormal{Median: units.Hour, Sigma: 0.5}},
		math.Gamma(1 + 1/2.0): {Weibull: &draw.Weibull{Scale: units.Hour, Shape: 2}},
		0.75*1 + 0.25*13:      {Mixture: []draw.Weighted{{Weight: 3, Delay: draw.Fixed(time.Hour)}, {Weight: 1, Delay: draw.Fixed(13 * time.Hour)}}},
	} {
		require.NoError(t, delay.Validate())
		stream, total := draw.New(1).Fresh("test", ""), 0.0
		for range draws {
			drawn := delay.Draw(stream)
			require.Zero(t, drawn%time.Millisecond)
			total += drawn.Hours()
		}
		assert.InEpsilon(t, hours, total/draws, 0.03)
	}
	assert.Error(t, draw.Delay{Fixed: units.Hour, Exponential: units.Hour}.Validate())
}
