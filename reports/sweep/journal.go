// Package sweep keeps, merges and shows the results of many runs. They live in a
// file, so that memory does not grow with their number and a killed sweep can resume.
package sweep

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"sync"

	"github.com/fleetsim/fleetsim/sim/record"
)

const journalName = "results.jsonl"

// part is a line of a journal, or the whole JSON output of a shard.
type part struct {
	Sweep *record.Sweep     `json:"sweep,omitempty"`
	Runs  []record.SweepRun `json:"runs,omitempty"`
}

// Journal is a line that describes the sweep, and then a line for each finished
// run, in any order. It may be used from several goroutines.
type Journal struct {
	Sweep record.Sweep

	mutex     sync.Mutex
	file      *os.File
	temporary bool
	unlinked  bool
	size      int64
	lines     map[int]span
	err       error
}

type span struct{ offset, length int64 }

// Open resumes the journal in dir, or starts one. With no dir it is a temporary
// file. The caller must Close it.
func Open(dir string, sweep record.Sweep) (j *Journal, err error) {
	j = &Journal{Sweep: sweep, temporary: dir == "", lines: map[int]span{}}
	if j.temporary {
		j.file, err = os.CreateTemp("", "fleetsim-")
		// Where an open file can lose its name, not even a kill leaves it behind.
		j.unlinked = err == nil && os.Remove(j.file.Name()) == nil
	} else if err = os.MkdirAll(dir, 0o755); err == nil {
		j.file, err = os.OpenFile(filepath.Join(dir, journalName), os.O_RDWR|os.O_CREATE, 0o644)
	}
	if err != nil {
		return nil, err
	}
	if err = j.resume(); err == nil && j.size == 0 {
		_, err = j.append(part{Sweep: &sweep})
	}
	if err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

// resume keeps the whole lines. A kill or a full disk may have cut the last one short.
func (j *Journal) resume() error {
	for lines := bufio.NewReader(j.file); ; {
		line, err := lines.ReadBytes('\n')
		var p part
		whole := err == nil && json.Unmarshal(line, &p) == nil
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case j.size == 0 && len(line) > 0 && (!whole || p.Sweep == nil):
			return fmt.Errorf("%s is not a file that Fleetsim wrote, so it is left alone; name another folder", j.file.Name())
		case !whole:
			return j.file.Truncate(j.size)
		case p.Sweep != nil:
			if err := errors.Join(checkSame(*p.Sweep, j.Sweep), checkSameShard(*p.Sweep, j.Sweep)); err != nil {
				return fmt.Errorf("%s holds results that cannot be resumed: %w; name another folder, or delete this one", filepath.Dir(j.file.Name()), err)
			}
		case len(p.Runs) == 1:
			j.lines[p.Runs[0].Index] = span{j.size, int64(len(line))}
		}
		j.size += int64(len(line))
	}
}

func checkSame(found, wanted record.Sweep) error {
	switch {
	case found.Version > record.Version:
		return fmt.Errorf("they are of version %d, newer than this release reads, so upgrade Fleetsim", found.Version)
	case found.Model != wanted.Model:
		return fmt.Errorf("they are from model %d, not %d", found.Model, wanted.Model)
	case found.Inputs != wanted.Inputs:
		return errors.New("they were made from other inputs (the scenario, its files, --vary, --set or --seeds)")
	}
	return nil
}

func checkSameShard(found, wanted record.Sweep) error {
	if found.Shard != wanted.Shard || found.Shards != wanted.Shards {
		return fmt.Errorf("they are of shard %d/%d", found.Shard, found.Shards)
	}
	return nil
}

func (j *Journal) append(p part) (span, error) {
	line, err := json.Marshal(p)
	if err != nil {
		return span{}, err
	}
	line = record.EscapeControls(line)
	written := span{j.size, int64(len(line)) + 1}
	if _, err := j.file.WriteAt(append(line, '\n'), j.size); err != nil {
		return span{}, errors.Join(j.explainWrite(err), j.file.Truncate(j.size))
	}
	j.size += written.length
	return written, nil
}

func (j *Journal) explainWrite(err error) error {
	if j.temporary {
		return fmt.Errorf("%w; make room there, or keep the results elsewhere with --out DIR", err)
	}
	return fmt.Errorf("%w; the finished runs are kept, so make room and repeat the command", err)
}

// Add keeps a finished run.
func (j *Journal) Add(run record.SweepRun) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	written, err := j.append(part{Runs: []record.SweepRun{run}})
	if err == nil {
		j.lines[run.Index] = written
	}
	return err
}

// Len is the number of runs kept.
func (j *Journal) Len() int {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return len(j.lines)
}

func (j *Journal) find(index int) (span, bool) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	line, ok := j.lines[index]
	return line, ok
}

// Has tells whether a run is kept.
func (j *Journal) Has(index int) bool {
	_, ok := j.find(index)
	return ok
}

// Get reads back a run that is kept.
func (j *Journal) Get(index int) (record.SweepRun, error) {
	line, _ := j.find(index)
	var p part
	if err := json.NewDecoder(io.NewSectionReader(j.file, line.offset, line.length)).Decode(&p); err != nil || len(p.Runs) != 1 {
		return record.SweepRun{}, fmt.Errorf("%s was changed while in use; is another sweep writing there?", j.file.Name())
	}
	return p.Runs[0], nil
}

// runs yields the kept runs in order. An error ends it, and is left in j.err.
func (j *Journal) runs() iter.Seq[record.SweepRun] {
	return func(yield func(record.SweepRun) bool) {
		for index := 0; index < j.Sweep.Runs && j.err == nil; index++ {
			if !j.Has(index) {
				continue
			}
			var run record.SweepRun
			if run, j.err = j.Get(index); j.err == nil && !yield(run) {
				return
			}
		}
	}
}

// Close removes a temporary journal.
func (j *Journal) Close() error {
	err := j.file.Close()
	if j.temporary && !j.unlinked {
		return errors.Join(err, os.Remove(j.file.Name()))
	}
	return err
}
