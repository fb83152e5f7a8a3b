package units_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/units"
)

func TestDuration(t *testing.T) {
	for text, want := range map[string]units.Duration{
		"0": 0, "90s": 90 * units.Second, "1h30m": 90 * units.Minute, "1h 30m": 90 * units.Minute,
		"1.5h": 90 * units.Minute, "7d": 168 * units.Hour, "250ms": 250 * units.Millisecond,
	} {
		var got units.Duration
		require.NoError(t, got.UnmarshalText([]byte(text)))
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "90", "-5s", "5 minutes", "999999d", "31y", "2500000h", "262800h1ns"} {
		assert.Error(t, new(units.Duration).UnmarshalText([]byte(text)), text)
	}
}

func TestFraction(t *testing.T) {
	for text, want := range map[string]units.Fraction{"0.8": 800_000, "80%": 800_000, "0.53": 530_000, "12.5 %": 125_000, "2": 2_000_000} {
		var got units.Fraction
		require.NoError(t, got.UnmarshalText([]byte(text)))
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"NaN", "-1", "most", "80"} {
		require.Error(t, new(units.Share).UnmarshalText([]byte(text)), text)
	}
	assert.Equal(t, int64(1)<<60, (50 * units.Percent).Of(1<<61), "a large amount must not overflow")
}
