package sweep_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/reports/sweep"
	"github.com/fleetsim/fleetsim/sim/record"
)

func TestIntervalsAndPairedDifferences(t *testing.T) {
	journal, err := sweep.Open("", record.Sweep{Varied: []string{"n"}, Seeds: 3, Runs: 6, Shards: 1})
	require.NoError(t, err)
	defer journal.Close()
	for index, waits := range []int{10, 20, 30, 11, 21, 31} {
		require.NoError(t, journal.Add(record.SweepRun{
			Index: index, Seed: int64(index % 3), Values: map[string]record.Value{"n": record.Int(index / 3)},
			Summary: record.Summary{Members: map[string]record.Summary{"waits": {Value: record.Int(waits)}}},
		}))
	}
	result, err := sweep.Summarize(journal, []string{"waits"})
	require.NoError(t, err)

	// With two degrees of freedom, t is 4.3027; the deviation is 10.
	margin, _ := result.Groups[1].Means["waits"].Margin.Number()
	assert.InDelta(t, 4.3027*10/1.73205, margin, 0.001)
	assert.Equal(t, record.Int(21), result.Groups[1].Means["waits"].Mean)
	assert.Equal(t, sweep.Estimate{Mean: record.Int(1), Margin: record.Int(0)}, result.Groups[1].Differences["waits"])
}
