package scenarios_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/scenarios"
)

func TestParseAxis(t *testing.T) {
	for list, want := range map[string][]string{
		"a,b": {"a", "b"}, "1..3,9": {"1", "2", "3", "9"}, "0..5:2": {"0", "2", "4"}, "0.1..0.3:0.1": {"0.1", "0.2", "0.3"},
		"1Gi..2Gi": {"1Gi", "2Gi"}, "0..10m:5m": {"0m", "5m", "10m"}, "[a, b],{c: 1}": {`["a","b"]`, `{"c":1}`}, "../x.yaml": {"../x.yaml"},
	} {
		axis, err := scenarios.ParseAxis("p="+list, 10)
		require.NoError(t, err, list)
		assert.Equal(t, want, axis.Values)
	}
	for _, list := range []string{"", "3..1", "1..3:0", "0.5..0.9", "500m..2", "1..", "1..11", "[a"} {
		_, err := scenarios.ParseAxis("p="+list, 10)
		assert.ErrorContains(t, err, "--vary p="+list+": ")
	}
}
