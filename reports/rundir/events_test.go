package rundir_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/reports/rundir"
	"github.com/fleetsim/fleetsim/sim/record"
)

func TestEventsReadTheSameBothWays(t *testing.T) {
	dir := t.TempDir()
	writer, err := rundir.Create(dir)
	require.NoError(t, err)
	defer writer.Close()
	var written []record.Entry
	for i := range 3000 {
		entry := record.Entry{At: time.Duration(i), Kind: record.PodBound, Subject: "pod/<\"é\u009b\n>", Message: strings.Repeat("m", i%400)}
		if i == 1500 {
			entry.Message = strings.Repeat("longer than a chunk ", 40_000)
			entry.Cluster, entry.Cause, entry.Workload, entry.Node, entry.Reason = "c", "node/n", "w", "n", "r"
			entry.Amounts = []record.Amount{{Name: "cpuMillis", Value: -1}, {Name: "pods", Value: 2}}
		}
		writer.Add(&entry)
		written = append(written, entry)
	}
	require.NoError(t, writer.Commit(&record.Report{Version: record.Version, Digest: "d"}))

	run, err := rundir.Open(dir)
	require.NoError(t, err)
	events, err := run.Events()
	require.NoError(t, err)
	var forwards, backwards []record.Entry
	for line := range events.Forwards() {
		forwards = append(forwards, events.Decode(line))
	}
	for line := range events.Backwards() {
		backwards = append(backwards, events.Decode(line))
	}
	require.NoError(t, events.Close())
	slices.Reverse(backwards)
	assert.Equal(t, written, forwards)
	assert.Equal(t, written, backwards)
}
