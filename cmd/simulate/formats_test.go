package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/cmd/simulate/cli"
	"github.com/fleetsim/fleetsim/sim"
)

func simulate(t *testing.T, args ...string) (code int, output string) {
	var both bytes.Buffer
	code = cli.Execute(t.Context(), sim.Options{}, args, nil, &both, &both)
	return code, both.String()
}

// testdata/formats holds what each released format looked like. Never change one:
// add a folder for a new version.
func TestStoredFormatsStillOpen(t *testing.T) {
	versions, err := filepath.Glob("testdata/formats/v*")
	require.NoError(t, err)
	require.NotEmpty(t, versions)
	for _, dir := range versions {
		in := func(name string) string { return filepath.Join(dir, name) }
		for want, args := range map[string][]string{
			"ok    the run matches its baseline": {"run", in("scenario.yaml"), "--baseline", in("baselines")},
			"evicted from main-0":                {"explain", in("run"), "workload/default/web"},
			"The runs are the same":              {"diff", in("run"), in("run")},
			"1 of 2 combinations passed":         {"merge", in("sweep")},
		} {
			code, output := simulate(t, args...)
			assert.Zero(t, code, output)
			assert.Contains(t, output, want)
		}
	}
}

func TestANewerRunFolderIsRefused(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "report.json"), []byte(`{"version": 99, "summary": []}`), 0o644))
	code, output := simulate(t, "explain", dir, "node/a")
	assert.Equal(t, 2, code)
	assert.Contains(t, output, "is version 99, newer than the version 1 that this release reads")
}
