package output_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/reports/output"
)

// save writes files of the given content; "fail" breaks off half way.
func save(dir string, files map[string]string) error {
	folder, err := output.Stage(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	for name, content := range files {
		if err := folder.Write(name, func(w io.Writer) error {
			if _, err := io.WriteString(w, content); err != nil || content != "fail" {
				return err
			}
			return errors.New("no space left on device")
		}); err != nil {
			return err
		}
	}
	return folder.Commit()
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(content)
	}
	delete(files, ".fleetsim")
	return files
}

func TestFolderReplacesOnlyItsOwn(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, save(dir, map[string]string{"a": "1", "stale": "1", "edited": "1"}))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes"), []byte("mine"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "edited"), []byte("mine"), 0o644))
	before := contents(t, dir)

	for _, refused := range []map[string]string{{"a": "2", "notes": "2"}, {"a": "2", "edited": "2"}, {"a": "2", "b": "fail"}} {
		require.Error(t, save(dir, refused))
		assert.Equal(t, before, contents(t, dir))
	}
	require.NoError(t, save(dir, map[string]string{"a": "2"}))
	assert.Equal(t, map[string]string{"a": "2", "notes": "mine", "edited": "mine"}, contents(t, dir))
}

func TestAFailedFolderLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	require.ErrorContains(t, save(filepath.Join(dir, "new", "run"), map[string]string{"a": "fail"}), "no space left")
	assert.Empty(t, contents(t, dir))
}

func TestFileReplacesOnlyItsOwn(t *testing.T) {
	dir := t.TempDir()
	file := output.File{Path: filepath.Join(dir, "f"), IsOurs: func(content []byte) bool { return bytes.HasPrefix(content, []byte("ours")) }}
	require.NoError(t, file.Write([]byte("ours")))
	require.NoError(t, file.Write([]byte("theirs")))
	require.ErrorContains(t, file.Write([]byte("ours again")), "not a file that Fleetsim wrote")
	assert.Equal(t, map[string]string{"f": "theirs"}, contents(t, dir))
}
