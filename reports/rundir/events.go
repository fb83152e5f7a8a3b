package rundir

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/fleetsim/fleetsim/sim/record"
)

// Events reads a run's record a line at a time, in constant memory. Lines come
// undecoded, so that a search can pass over most of them cheaply.
type Events struct {
	file *os.File
	err  error
}

// Events opens the record. The caller must Close it.
func (r *Run) Events() (*Events, error) {
	file, err := os.Open(filepath.Join(r.Path, eventsName))
	if err != nil {
		return nil, fmt.Errorf("the run folder is incomplete: %w", err)
	}
	return &Events{file: file}, nil
}

// Close returns the first error in reading or decoding.
func (e *Events) Close() error {
	e.file.Close()
	return e.err
}

func (e *Events) fail(err error) {
	if e.err == nil && err != nil {
		e.err = fmt.Errorf("%s is damaged (%w); write it again with simulate run --out", e.file.Name(), err)
	}
}

// Decode reads one line.
func (e *Events) Decode(line []byte) (entry record.Entry) {
	e.fail(json.Unmarshal(line, &entry))
	return entry
}

const (
	chunkBytes  = 256 << 10
	longestLine = 16 << 20
)

// Forwards yields each line from the first. A line is valid only until the next.
func (e *Events) Forwards() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		lines := bufio.NewScanner(io.NewSectionReader(e.file, 0, 1<<62))
		lines.Buffer(make([]byte, chunkBytes), longestLine)
		for e.err == nil && lines.Scan() {
			if len(lines.Bytes()) > 0 && !yield(lines.Bytes()) {
				return
			}
		}
		e.fail(lines.Err())
	}
}

// Backwards yields each line from the last.
func (e *Events) Backwards() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		unread, err := e.file.Seek(0, io.SeekEnd)
		e.fail(err)
		var text []byte // read, and not yet yielded
		buffer := make([]byte, 0, 2*chunkBytes)
		for e.err == nil && (unread > 0 || len(text) > 0) {
			end := bytes.LastIndexByte(text, '\n')
			if end < 0 && unread > 0 {
				size := int(min(unread, chunkBytes))
				unread -= int64(size)
				buffer = slices.Grow(buffer, size+len(text))[:size+len(text)]
				copy(buffer[size:], text)
				_, err := e.file.ReadAt(buffer[:size], unread)
				e.fail(err)
				text, buffer = buffer, buffer[:0]
				continue
			}
			if line := bytes.TrimSpace(text[end+1:]); len(line) > 0 && !yield(line) {
				return
			}
			text = text[:max(end, 0)]
		}
	}
}
