package traces

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/scenarios/traces/table"
)

func FuzzTrace(f *testing.F) {
	f.Add("timestamp,value\n2025-01-01 00:00:00,1\n2025-01-01 00:01:00,1e999\n")
	f.Add("Series;Time;Value\na;2025-01-01T00:00:00Z;1,5\na;2025-01-01T00:01:00Z;null\n")
	f.Add("t,a,b\n0,1,500m\n60,2,\n")
	f.Add(`{"data": {"resultType": "matrix", "result": [{"metric": {"pod": "a"}, "values": [[1, "1"], [61, "NaN"]]}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		curve, err := curveOf(scenarioOf(t, "{file: t.csv, aggregate: sum}", files{"t.csv": text}), table.Cores, "")
		for at := time.Duration(0); err == nil && at < time.Hour; {
			value, until := curve.At(at)
			require.GreaterOrEqual(t, value, int64(0))
			require.Greater(t, until, at, "a curve that stands still would hang the run")
			at = until
		}
	})
}
