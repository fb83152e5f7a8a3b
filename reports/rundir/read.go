package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Run is a run folder that has been written.
type Run struct {
	Path   string
	Report *record.Report
}

// Open reads a run folder's report.
func Open(path string) (*Run, error) {
	file := filepath.Join(path, reportName)
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, notARun(path, err)
	}
	if err := reports.CheckVersion(file, content); err != nil {
		return nil, err
	}
	run := &Run{Path: path, Report: &record.Report{}}
	if err := json.Unmarshal(content, run.Report); err != nil || run.Report.Digest == "" {
		return nil, fmt.Errorf("%s is not a Fleetsim report; write it again with simulate run --out", file)
	}
	return run, nil
}

func notARun(path string, err error) error {
	if inner, _ := fs.Glob(os.DirFS(path), "*/"+reportName); len(inner) > 0 {
		return fmt.Errorf("%s holds %s; name one, such as %s", path, record.Counted(len(inner), "run"), filepath.Join(path, filepath.Dir(inner[0])))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("%s is not a run folder (%s: %w); make one with simulate run --out", path, reportName, err)
}
