package record_test

import (
	"encoding/json"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/sim/record"
)

func TestEveryFieldReachesTheDigest(t *testing.T) {
	entries := []record.Entry{
		{},
		{At: 1},
		{Cluster: "x"},
		{Kind: "x"},
		{Subject: "x"},
		{Cause: "x"},
		{Workload: "x"},
		{Node: "x"},
		{Reason: "x"},
		{Message: "x"},
		{Amounts: []record.Amount{{Name: "x"}}},
		{Amounts: []record.Amount{{Name: "x", Value: 1}}},
	}
	digests := map[string]bool{}
	for _, entry := range entries {
		stream := record.NewStream(nil)
		stream.Write(entry)
		digests[stream.Digest()] = true
	}
	assert.Len(t, digests, len(entries))
}

func TestSeriesKeepsExtremesInBoundedPoints(t *testing.T) {
	series := record.NewSeries("load", 24*time.Hour)
	for second := range 86_401 {
		value := float64(second % 2)
		if second == 40_001 {
			value = 99
		}
		series.Add(time.Duration(second)*time.Second, value)
	}
	assert.LessOrEqual(t, len(series.Points), record.MaxPoints)
	highest := 0.0
	for _, point := range series.Points {
		highest = max(highest, point.Max)
	}
	assert.InDelta(t, 99, highest, 0)
}

func TestSummaryReadsAndWritesJSON(t *testing.T) {
	const text = `{"cost":{"usd":null},"tidb":{},"workloads":{"shop/web":{"ok":true,"ready":3}}}`
	var summary record.Summary
	require.NoError(t, json.Unmarshal([]byte(text), &summary))
	assert.Equal(t, map[string]record.Value{
		"cost.usd": {}, `workloads["shop/web"].ok`: record.Bool(true), `workloads["shop/web"].ready`: record.Int(3),
	}, maps.Collect(summary.All()))
	again, err := json.Marshal(summary)
	require.NoError(t, err)
	assert.JSONEq(t, text, string(again))
}

func TestFormatSeconds(t *testing.T) {
	for seconds, want := range map[float64]string{0: "0s", 2.5: "2.5s", 352: "5m52s", 5400: "1h30m", 90_000: "1d1h"} {
		assert.Equal(t, want, record.FormatSeconds(seconds))
	}
}
