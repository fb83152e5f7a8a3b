package compute

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseCustom(t *testing.T) {
	for name, want := range map[string][2]int64{"custom-8-2": {8, 2}, "n2-custom-4-65536-ext": {4, 65536}, "e2-custom-medium-4096": {2, 4096}} {
		parsed, err := ParseCustom(name)
		require.NoError(t, err)
		assert.Equal(t, want, [2]int64{parsed.GuestCpus, parsed.MemoryMb})
	}
	for _, name := range []string{"n2-custom-4", "n2-custom-small-2048", "n2-standard-4", "a-b-custom-4-4096", ""} {
		_, err := ParseCustom(name)
		assert.Error(t, err, name)
	}
}

func TestNamesReadBack(t *testing.T) {
	ref := Ref{"p", "us-east1-b", "vm"}
	fromID, _ := ParseProviderID("gce://p/us-east1-b/vm")
	fromURL, _ := ParseZonal(ref.InstanceURL(), "instances")
	assert.Equal(t, []Ref{ref, ref}, []Ref{fromID, fromURL})
	_, isGCE := ParseProviderID("aws:///us-east-1a/i-1")
	_, isInstance := ParseZonal(ref.GroupURL(), "instances")
	assert.False(t, isGCE || isInstance)
	assert.Equal(t, []string{"us-east1", ""}, []string{Region("us-east1-b"), Region("a")})
}
