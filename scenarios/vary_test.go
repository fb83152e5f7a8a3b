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

func FuzzParseAxis(f *testing.F) {
	for _, written := range []string{"p=1..3,9", "p=0.1..0.3:0.1", "p=1Gi..9223372036854775807Gi", "p=[a, b],{c: 1}", "p=&a [*a]"} {
		f.Add(written)
	}
	f.Fuzz(func(t *testing.T, written string) {
		if axis, err := scenarios.ParseAxis(written, 10); err == nil {
			assert.NotEmpty(t, axis.Values)
		} else {
			assert.Regexp(t, `^--vary `, err.Error(), "every error says where")
		}
	})
}
