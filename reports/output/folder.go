package output

import (
	"bufio"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// ledgerName is the file in which a folder lists what Fleetsim wrote there, with
// checksums. Anything else in the folder is the user's.
const ledgerName = ".fleetsim"

type ledger struct {
	Files map[string]uint32 `json:"fleetsimFiles"`
}

// Folder is a set of files that replace an earlier set together. They are staged
// beside their place, and moved there only when all are complete.
type Folder struct {
	path, stage string
	// made lists the folders that had to be created, deepest first.
	made   []string
	staged map[string]*stagedFile
}

type stagedFile struct {
	*bufio.Writer
	file *os.File
	sum  interface{ Sum32() uint32 }
}

// Stage prepares to write into path. It fails at once if any of names is taken by
// a file that is not Fleetsim's. The caller must Close the folder.
func Stage(path string, names ...string) (*Folder, error) {
	f := &Folder{path: path, staged: map[string]*stagedFile{}}
	if _, err := f.replaceable(names); err != nil {
		return nil, err
	}
	for missing := filepath.Clean(path); !exists(missing) && missing != filepath.Dir(missing); missing = filepath.Dir(missing) {
		f.made = append(f.made, missing)
	}
	err := os.MkdirAll(path, 0o755)
	if err == nil {
		removeKilledStages(path)
		f.stage, err = openStage(path, folderStage)
	}
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	return f, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Create starts a file. Errors in writing to it are kept, and returned by Commit.
func (f *Folder) Create(name string) (io.Writer, error) {
	const bufferBytes = 256 << 10
	file, err := os.Create(filepath.Join(f.stage, name))
	if err != nil {
		return nil, cannotWrite(filepath.Join(f.path, name), err)
	}
	sum := crc32.NewIEEE()
	f.staged[name] = &stagedFile{Writer: bufio.NewWriterSize(io.MultiWriter(file, sum), bufferBytes), file: file, sum: sum}
	return f.staged[name], nil
}

// Write stages a whole file.
func (f *Folder) Write(name string, write func(io.Writer) error) error {
	w, err := f.Create(name)
	if err != nil {
		return err
	}
	if err := write(w); err != nil {
		return cannotWrite(filepath.Join(f.path, name), err)
	}
	return nil
}

// Commit puts the staged files in place, and removes what is left of the earlier set.
func (f *Folder) Commit() error {
	names := slices.Sorted(maps.Keys(f.staged))
	next := ledger{Files: map[string]uint32{}}
	for _, name := range names {
		staged := f.staged[name]
		if err := errors.Join(staged.Flush(), staged.file.Close()); err != nil {
			return cannotWrite(filepath.Join(f.path, name), err)
		}
		next.Files[name] = staged.sum.Sum32()
	}
	earlier, err := f.replaceable(names)
	if err != nil {
		return err
	}
	listing, _ := json.Marshal(next) // strings and numbers always encode
	if err := os.WriteFile(filepath.Join(f.stage, ledgerName), listing, 0o644); err != nil {
		return cannotWrite(f.path, err)
	}
	moving.RLock()
	defer moving.RUnlock()
	for _, name := range earlier {
		if f.staged[name] == nil {
			err = errors.Join(err, os.Remove(filepath.Join(f.path, name)))
		}
	}
	for _, name := range append(names, ledgerName) {
		err = errors.Join(err, os.Rename(filepath.Join(f.stage, name), filepath.Join(f.path, name)))
	}
	return err
}

// Close discards whatever was not committed, and any folder left empty by that.
func (f *Folder) Close() {
	for _, staged := range f.staged {
		staged.file.Close()
	}
	closeStage(f.stage)
	for _, made := range f.made {
		os.Remove(made)
	}
}

// replaceable lists the files that are still as Fleetsim wrote them, and fails if
// one of wanted exists and is not among them.
func (f *Folder) replaceable(wanted []string) (ours []string, err error) {
	var earlier ledger
	switch listing, err := os.ReadFile(filepath.Join(f.path, ledgerName)); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, cannotWrite(f.path, err)
	case json.Unmarshal(listing, &earlier) != nil || earlier.Files == nil:
		return nil, notOurs(filepath.Join(f.path, ledgerName))
	}
	for name, sum := range earlier.Files {
		if name == filepath.Base(name) && hasChecksum(filepath.Join(f.path, name), sum) {
			ours = append(ours, name)
		}
	}
	for _, name := range wanted {
		if path := filepath.Join(f.path, name); exists(path) && !slices.Contains(ours, name) {
			return nil, notOurs(path)
		}
	}
	return ours, nil
}

func hasChecksum(path string, want uint32) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, file)
	return err == nil && sum.Sum32() == want
}
