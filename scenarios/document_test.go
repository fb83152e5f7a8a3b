package scenarios_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/examples"
)

func read(text string, overrides ...string) (*scenarios.Scenario, error) {
	doc, err := scenarios.Parse("s.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	if doc, err = doc.With(overrides...); err != nil {
		return nil, err
	}
	return doc.Scenario()
}

const twoPools = `duration: 1h
nodePools:
  - &first {name: a, allocatable: {cpu: 1, memory: 1Gi}, labels: &labels {disk: ssd}}
  - {<<: *first, name: b}
`

func TestSetChangesOnlyWhatItNames(t *testing.T) {
	s, err := read(twoPools, "nodePools.a.labels.example.com/tier=1", `nodePools.b.zones=[x, y]`, `nodePools[1].labels["disk"]=null`, "duration=7d")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"disk": "ssd", "example.com/tier": "1"}, s.NodePools[0].Labels)
	assert.Empty(t, s.NodePools[1].Labels)
	assert.Equal(t, []string{"x", "y"}, s.NodePools[1].Zones)
	assert.Equal(t, 7*units.Day, s.Duration)

	for override, want := range map[string]string{
		"nodePools.z.count=1": `unknown item "z"`, "duration": "PATH=VALUE", "nodePools..count=1": "not a path",
		"duration.unit=h": "inside a single value", "nodePools.a.count=-1": "--set nodePools.a.count=-1: count: -1 is negative",
	} {
		_, err := read(twoPools, override)
		assert.ErrorContains(t, err, want)
	}
}

func TestAsWindowsSavesIt(t *testing.T) {
	want, err := read(twoPools)
	require.NoError(t, err)
	crlf := strings.ReplaceAll(twoPools, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	for _, text := range []string{crlf, "\ufeff" + crlf, wide, twoPools + "---\n"} {
		got, err := read(text)
		require.NoError(t, err)
		assert.Equal(t, want.NodePools, got.NodePools)
	}
}

func TestRefusals(t *testing.T) {
	bomb := "duration: 1h\nobjects:\n  - &a [x, x, x, x, x, x, x, x, x, x]\n"
	for _, name := range "bcdefghi" {
		bomb += "  - &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+", ", 10) + "]\n"
	}
	for text, want := range map[string]string{
		"":                                    "s.yaml:1: the scenario is empty",
		"name: x":                             "s.yaml:1: duration is required",
		"duration: 90":                        `s.yaml:1: duration: "90" is not a duration`,
		"duration: 1h\nduration: 2h":          `s.yaml:2: key "duration" is given twice`,
		"duration: 1h\n\tseed: 1":             "s.yaml:2: not valid YAML",
		"duration: 1h\nseed: 1.5":             "s.yaml:2: seed: want a whole number",
		"duration: 1h\n---\nduration: 2h":     "s.yaml:2: a second YAML document",
		"apiVersion: v1\nkind: Pod":           "a Kubernetes manifest, not a scenario",
		"duration: 1h\nevents: [{at: 1m}]":    "s.yaml:2: events: an event needs one action",
		"duration: 1h\nevents: {at: 1m}":      "this must be a list",
		"duration: 1h\nobjects: [&a [*a]]":    "s.yaml:2: aliases expand to more than",
		bomb:                                  "raise limits.aliasNodes",
		twoPools + "  - *first":               `duplicate name "a"`,
		twoPools + "clusters: [{name: east}]": "nodePools belong to a cluster",
		"duration: 1h\nevents: [{at: 0s, every: 10ms, restartController: {name: x}}]": "limits.minPeriod",
		"duration: 1h\nworkloads: [{name: w, cpu: 1e999999999}]":                      "is not a quantity",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzScenario(f *testing.F) {
	for _, example := range examples.All() {
		f.Add(string(example.Text), "seed=2")
	}
	f.Add(twoPools, `nodePools[1].labels["a.b"]={}`)
	f.Fuzz(func(t *testing.T, text, override string) {
		if s, err := read(text, override); err == nil {
			assert.LessOrEqual(t, s.Duration, s.Limits.Duration)
		} else {
			assert.Regexp(t, `^(s\.yaml|--set )`, err.Error(), "every error says where")
		}
	})
}
