// Package runtest runs scenarios that tests write inline.
package runtest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Result is a run and its whole record.
type Result struct {
	*sim.Result
	Entries []record.Entry
	t       testing.TB
}

// Try runs the scenario text with PATH=VALUE overrides. Its paths start from testdata.
func Try(t testing.TB, text string, overrides ...string) (*Result, error) {
	t.Helper()
	doc, err := scenarios.Parse(filepath.Join("testdata", "scenario.yaml"), []byte(text))
	if err != nil {
		return nil, err
	}
	if doc, err = doc.With(overrides...); err != nil {
		return nil, err
	}
	scenario, err := doc.Scenario()
	if err != nil {
		return nil, err
	}
	r := &Result{t: t}
	r.Result, err = sim.Run(t.Context(), scenario, sim.Options{OnEntry: func(e *record.Entry) { r.Entries = append(r.Entries, *e) }})
	if broken, ok := errors.AsType[*record.InvariantError](err); ok && broken.Stack != "" {
		t.Log(broken.Stack)
	}
	return r, err
}

// Run is Try for a scenario that must run to its end and meet its expectations.
func Run(t testing.TB, text string, overrides ...string) *Result {
	t.Helper()
	r, err := Try(t, text, overrides...)
	require.NoError(t, err)
	for _, verdict := range r.Report.Expectations {
		assert.True(t, verdict.Passed, "%s: %s: %s", verdict.Source, verdict.Name, verdict.Message)
	}
	return r
}

// Number returns a figure of the summary, which must be there.
func (r *Result) Number(path ...string) float64 {
	r.t.Helper()
	number, ok := r.Report.Summary.Get(path...).Number()
	require.True(r.t, ok, "no number at %v", path)
	return number
}

// Int is Number for a count.
func (r *Result) Int(path ...string) int {
	r.t.Helper()
	return int(r.Number(path...))
}

// OfKind returns the entries of one kind.
func (r *Result) OfKind(kind record.Kind) []record.Entry {
	return slices.DeleteFunc(slices.Clone(r.Entries), func(e record.Entry) bool { return e.Kind != kind })
}

// Section returns a section of the report, which must be there.
func (r *Result) Section(name string) record.Section {
	r.t.Helper()
	at := slices.IndexFunc(r.Report.Sections, func(s record.Section) bool { return s.Name == name })
	require.NotEqual(r.t, -1, at, "the report has no %s section", name)
	return r.Report.Sections[at]
}

// Objects returns the final objects of one type in a cluster, or in the only one.
func Objects[P client.Object](r *Result, cluster string) []P {
	r.t.Helper()
	all, err := r.Objects(cluster)
	require.NoError(r.t, err)
	var typed []P
	for _, obj := range all {
		if match, ok := obj.(P); ok {
			typed = append(typed, match)
		}
	}
	return typed
}

// Warnings returns the report's warnings, one a line.
func (r *Result) Warnings() string { return strings.Join(r.Report.Warnings, "\n") }

// PodsByNode counts the final pods of the only cluster by their node, with "" for none.
func (r *Result) PodsByNode() map[string]int {
	r.t.Helper()
	counts := map[string]int{}
	for _, pod := range Objects[*corev1.Pod](r, "") {
		counts[pod.Spec.NodeName]++
	}
	return counts
}

// File saves text under name in a folder of its own, and returns its path.
func File(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
