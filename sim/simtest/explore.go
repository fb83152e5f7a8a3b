package simtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/explore"
	"github.com/fleetsim/fleetsim/sim/record"
)

// WithRuns sets how many schedules Explore tries.
func WithRuns(runs int) Option { return WithSet(fmt.Sprint("explore.runs=", runs)) }

// Explore lays schedules of faults over a scenario file. If a run fails, so does the
// test, with the smallest scenario that fails the same way.
func Explore(t *testing.T, file string, options ...Option) *explore.Result {
	t.Helper()
	result, err := TryExplore(t, file, options...)
	if err != nil {
		t.Fatal(err)
	}
	for _, warning := range result.Warnings {
		t.Log("warning:", warning)
	}
	switch found := result.Finding; {
	case found == nil:
		t.Logf("nothing failed in %s; tried %v", record.Counted(result.Runs, "run"), result.Tried)
		for _, gap := range result.Gaps {
			t.Log("note:", gap)
		}
	case len(found.Faults) == 0:
		t.Errorf("%s fails with no faults: %s\n%s%s", file, found.Message, record.Settings(found.Values), found.Stack)
	default:
		t.Errorf("%s fails in run %d: %s\nwith these faults:\n  %s\nSave this beside it to repeat that:\n%s%s",
			file, result.Runs, found.Message, strings.Join(found.Faults, "\n  "), result.Minimal, found.Stack)
		if err := os.WriteFile(filepath.Join(t.ArtifactDir(), explore.MinimalFile), result.Minimal, 0o644); err != nil {
			t.Error(err)
		}
	}
	return result
}

// TryExplore is Explore for a test that expects a finding. The paths in the result's
// minimal scenario start from the folder of file.
func TryExplore(t *testing.T, file string, options ...Option) (*explore.Result, error) {
	t.Helper()
	c := configure(t, options)
	doc, err := scenarios.Open(file)
	if err != nil {
		return nil, err
	}
	if doc, err = doc.With(c.overrides...); err != nil {
		return nil, err
	}
	return explore.Search{Document: doc, Options: c.run, Dir: filepath.Dir(file)}.Run(t.Context())
}
