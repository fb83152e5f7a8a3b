package scenarios

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Found is a scenario file that Find came upon.
type Found struct {
	File string
	// Label is its path below the argument that led to it, without the extension.
	Label string
	// Document is nil if Err says why it could not be read.
	Document *Document
	Err      error
}

// Find opens scenario files, and those in folders at any depth. In a folder it
// passes over hidden files and the YAML that lies beside scenarios, such as manifests.
func Find(paths ...string) []Found {
	var found []Found
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			found = append(found, open(path, filepath.Base(path)))
			continue
		}
		inFolder, err := findBelow(path)
		if err == nil && len(inFolder) == 0 {
			err = Pos{File: path}.Errorf("this folder has no scenario: no .yaml or .yml file with a duration")
		}
		if found = append(found, inFolder...); err != nil {
			found = append(found, Found{File: path, Label: filepath.Base(path), Err: Pos{}.Wrap(err)})
		}
	}
	return found
}

func open(file, label string) Found {
	doc, err := Open(file)
	return Found{File: file, Label: filepath.ToSlash(strings.TrimSuffix(label, filepath.Ext(label))), Document: doc, Err: err}
}

func findBelow(folder string) (found []Found, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(below string, entry fs.DirEntry, err error) error {
		hidden := below != "." && strings.HasPrefix(entry.Name(), ".")
		switch extension := strings.ToLower(filepath.Ext(below)); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && (extension == ".yaml" || extension == ".yml"):
			if file := open(filepath.Join(folder, below), below); file.isScenario() {
				found = append(found, file)
			}
		}
		return nil
	})
	return found, err
}

// isScenario errs towards yes, so that a broken scenario is reported, not skipped.
func (f Found) isScenario() bool {
	if f.Err != nil {
		return !errors.Is(f.Err, errManifest) && !errors.Is(f.Err, errTooLarge)
	}
	root := f.Document.root
	return root.Kind == yaml.MappingNode && slices.ContainsFunc(
		[]string{"duration", "manifests", "nodePools", "workloads", "events", "expect", "clusters"},
		func(key string) bool { return member(root, key) != nil })
}
