package sim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/batch"
)

// Every example, incident and regression meets its expectations, and does so the same way twice.
// The second run also shows that no controller writes into a shared object.
func TestLibrary(t *testing.T) {
	unchanged := func(doc *scenarios.Document) (*scenarios.Document, error) { return doc, nil }
	for _, job := range batch.Plan(t.Context(), scenarios.Find("../scenarios/examples", "../scenarios/incidents", "../scenarios/regressions"), unchanged, sim.Options{}) {
		t.Run(job.Label, func(t *testing.T) {
			t.Parallel()
			report, err := job.Run(t.Context(), sim.Options{})
			require.NoError(t, err)
			require.NotEmpty(t, report.Expectations)
			for _, verdict := range report.Expectations {
				assert.True(t, verdict.Passed, "%s: %s: %s", verdict.Source, verdict.Name, verdict.Message)
			}
			again, err := job.Run(t.Context(), sim.Options{DetectMutation: true})
			require.NoError(t, err)
			assert.Equal(t, report, again)
		})
	}
}
