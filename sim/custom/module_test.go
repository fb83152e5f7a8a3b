package custom_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Go refuses another module the internal packages, so this shows that the public names are enough.
func TestAnotherModuleAddsAPluginAndAReconciler(t *testing.T) {
	if testing.Short() {
		t.Skip("it links a program")
	}
	module := t.TempDir()
	require.NoError(t, os.CopyFS(module, os.DirFS("testdata/module")))
	require.NoError(t, os.CopyFS(filepath.Join(module, "testdata"), os.DirFS("testdata")))
	for _, name := range []string{"example_plugin_test.go", "example_reconciler_test.go"} {
		example, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.Less(t, bytes.Count(example, []byte("\n")), 60, "lines of %s", name)
		require.NoError(t, os.WriteFile(filepath.Join(module, name), example, 0o600))
	}
	fleetsim, err := filepath.Abs("../..")
	require.NoError(t, err)

	run := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir, command.Env = module, append(os.Environ(), "GOWORK=auto", "GOPROXY=off")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	run("mod", "init", "example.com/theirs")
	run("work", "init", ".", fleetsim)
	output := run("test", "-v", "-vet=off", ".")
	for _, name := range []string{"ExamplePlugin", "ExampleReconciler", "TestCommandLine", "TestSimtest"} {
		assert.Contains(t, output, fmt.Sprintf("--- PASS: %s ", name))
	}
}
