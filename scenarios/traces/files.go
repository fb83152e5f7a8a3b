package traces

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/scenarios/traces/table"
)

type recordingKey struct {
	settings string
	unit     table.Unit
	limit    int
}

// recorded reads a trace's files, once for all the runs that read them alike.
func recorded(s *scenarios.Scenario, spec *scenarios.Trace) (*recording, error) {
	settings, err := json.Marshal(spec.TraceFile)
	if err != nil {
		return nil, err
	}
	rec, err := scenarios.Cached(s, recordingKey{string(settings), spec.Unit, s.Limits.TraceSamples}, func() (*recording, error) {
		rec, err := readFiles(spec, s.Limits.TraceSamples)
		if err != nil {
			return nil, err
		}
		if rec.finish(spec.Counter); len(rec.all) == 0 {
			return nil, source.Pos{File: spec.Files[0].Resolved}.Errorf("there are no samples, only gaps; check the export, and the trace's value")
		}
		return rec, nil
	})
	return rec, spec.Wrap(err)
}

func readFiles(spec *scenarios.Trace, limit int) (*recording, error) {
	rec := &recording{byLabels: map[string]*series{}, room: limit, limit: limit}
	tables := tableReader{recording: rec, spec: spec}
	for _, path := range spec.Files {
		isJSON, err := rec.readIfJSON(path.Resolved, spec)
		if err == nil && !isJSON {
			err = tables.read(path.Resolved)
		}
		if err != nil {
			return nil, path.Wrap(err)
		}
	}
	return rec, nil
}

// readIfJSON goes by content too, as downloads are named anything.
func (r *recording) readIfJSON(path string, spec *scenarios.Trace) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	text := bufio.NewReader(source.UTF8(file))
	const enough = 512
	start, _ := text.Peek(enough) // a short file gives less, and a broken one fails later
	start = bytes.TrimSpace(start)
	if len(start) == 0 || start[0] != '{' && start[0] != '[' && !strings.EqualFold(filepath.Ext(path), ".json") {
		return false, nil
	}
	return true, r.readPrometheus(path, text, spec.Unit)
}
