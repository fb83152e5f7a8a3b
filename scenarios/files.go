package scenarios

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"
)

// Path is a file or folder that a scenario names.
type Path struct {
	Pos `json:"-"`
	// Written is the path as the scenario has it. Reports may show this one.
	Written string
	// Resolved is the path to open.
	Resolved string
}

// set takes either slash, so that a scenario written on Windows runs anywhere.
func (p *Path) set(written, dir string) error {
	switch {
	case written == "":
		return errors.New("the path is empty")
	case strings.Contains(written, "://"):
		return errors.New("a run fetches nothing; download the file, and name the copy")
	case strings.HasPrefix(written, "~/"):
		return errors.New("only a shell knows ~; write the path in full, or from the scenario's folder")
	}
	p.Written, p.Resolved = written, filepath.FromSlash(strings.ReplaceAll(written, `\`, "/"))
	if !filepath.IsAbs(p.Resolved) {
		p.Resolved = filepath.Join(dir, p.Resolved)
	}
	return nil
}

// fileCache is shared by all the scenarios made from one Document.
type fileCache struct{ loaders sync.Map }

// Cached calls load once for a key, however many runs and variants of the
// scenario ask. Runs in parallel share the result, so none may change it. The key
// must be comparable, and of a type of the caller's own.
func Cached[T any](s *Scenario, key any, load func() (T, error)) (T, error) {
	if s.files == nil {
		return load()
	}
	stored, _ := s.files.loaders.LoadOrStore(key, sync.OnceValues(load))
	once, _ := stored.(func() (T, error))
	return once()
}
