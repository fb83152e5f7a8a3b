// Package output writes files whole or not at all, and never over one that is
// not Fleetsim's own.
package output

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// File is a single file that a command may replace.
type File struct {
	Path string
	// IsOurs recognises what an earlier run wrote there.
	IsOurs func(content []byte) bool
}

// Check refuses a path that holds anything else. Call it before long work.
func (f File) Check() error {
	info, err := os.Stat(f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file; name another path", f.Path)
	}
	content, err := os.ReadFile(f.Path)
	if err == nil && len(bytes.TrimSpace(content)) > 0 && !f.IsOurs(content) {
		return notOurs(f.Path)
	}
	return err
}

func notOurs(path string) error {
	return fmt.Errorf("%s is not a file that Fleetsim wrote, so it is left alone; move it, or name another path", path)
}

// Write replaces the file's content in one step.
func (f File) Write(content []byte) error {
	if err := f.Check(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o755); err != nil {
		return cannotWrite(f.Path, err)
	}
	stage, err := openStage(filepath.Dir(f.Path), fileStage)
	if err != nil {
		return cannotWrite(f.Path, err)
	}
	defer closeStage(stage)
	staged := filepath.Join(stage, "file")
	if err := os.WriteFile(staged, content, 0o644); err != nil {
		return cannotWrite(f.Path, err)
	}
	return os.Rename(staged, f.Path)
}

// cannotWrite names the file that was asked for, not the staged one.
func cannotWrite(path string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("cannot write %s: %w; what was there is unchanged", path, err)
}
