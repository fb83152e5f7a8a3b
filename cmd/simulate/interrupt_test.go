//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stuckRun starts a run into out, and returns once it waits for a manifest that never comes.
func stuckRun(t *testing.T, scenario, out string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "simulate", "run", scenario, "--set", "manifests=/dev/stdin", "--out", out)
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	require.Eventually(t, func() bool { return len(stages(out)) > 0 }, time.Minute, 10*time.Millisecond)
	return cmd
}

func stages(out string) []string {
	found, _ := filepath.Glob(filepath.Join(out, ".fleetsim-tmp-*"))
	return found
}

func TestAStoppedRunLeavesTheEarlierOne(t *testing.T) {
	scenario, out := filepath.Join(t.TempDir(), "s.yaml"), t.TempDir()
	require.NoError(t, os.WriteFile(scenario, []byte("duration: 1m"), 0o644))
	run := func() {
		require.NoError(t, exec.CommandContext(t.Context(), "simulate", "run", scenario, "--out", out).Run())
	}

	killed := stuckRun(t, scenario, out)
	require.NoError(t, killed.Process.Kill())
	require.Error(t, killed.Wait())
	run()
	assert.Empty(t, stages(out), "the next run tidies up after a killed one")

	stopped := stuckRun(t, scenario, out)
	require.NoError(t, stopped.Process.Signal(syscall.SIGTERM))
	require.NoError(t, stopped.Process.Signal(syscall.SIGTERM))
	require.EqualError(t, stopped.Wait(), "exit status 130")
	assert.Empty(t, stages(out))
	assert.FileExists(t, filepath.Join(out, "report.json"))
}
