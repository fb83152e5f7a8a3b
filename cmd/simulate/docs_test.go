package main

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	namedFile   = regexp.MustCompile(`\A# ([\w.-]+\.\w+)\n`)
	exitsWith   = regexp.MustCompile(`# exits (\d+)`)
	localLink   = regexp.MustCompile(`\]\(([^):#]+)[)#]`)
)

func pages(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	texts := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		texts[path] = string(text)
	}
	return texts
}

// TestDocsCommands follows each page in a folder of its own. A block that starts
// with "# NAME.EXT" is saved as that file. In a sh block, each command that uses
// simulate or kubectl is run, and must exit 0 unless it says "# exits N".
// testdata/tools stands in for kubectl and helm.
func TestDocsCommands(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the docs' commands need a POSIX shell")
	}
	tools, err := filepath.Abs("testdata/tools")
	require.NoError(t, err)
	t.Setenv("PATH", tools+string(os.PathListSeparator)+os.Getenv("PATH"))
	for path, text := range pages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			dir := t.TempDir()
			for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
				if name := namedFile.FindStringSubmatch(block[2]); name != nil {
					require.NoError(t, os.WriteFile(filepath.Join(dir, name[1]), []byte(block[2]), 0o644))
				} else if block[1] == "sh" {
					runCommands(t, dir, block[2])
				}
			}
		})
	}
}

func runCommands(t *testing.T, dir, block string) {
	examples, err := filepath.Abs("../../scenarios/examples")
	require.NoError(t, err)
	block = strings.NewReplacer("\\\n", " ", "go run ./cmd/simulate", "simulate", "scenarios/examples", strconv.Quote(examples)).Replace(block)
	for line := range strings.Lines(block) {
		if !strings.Contains(line, "simulate ") && !strings.HasPrefix(line, "kubectl ") || strings.HasPrefix(line, "go ") {
			continue
		}
		command := exec.CommandContext(t.Context(), "sh", "-c", line)
		command.Dir = dir
		output, err := command.CombinedOutput()
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			require.NoError(t, err)
		}
		want := append(exitsWith.FindStringSubmatch(line), "", "")[1]
		require.Equal(t, cmp.Or(want, "0"), strconv.Itoa(command.ProcessState.ExitCode()), "%s%s", line, output)
	}
}

func TestDocsLinks(t *testing.T) {
	for path, text := range pages(t) {
		for _, link := range localLink.FindAllStringSubmatch(fencedBlock.ReplaceAllString(text, ""), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), link[1]))
			assert.NoError(t, err, "linked from %s", path)
		}
	}
}
