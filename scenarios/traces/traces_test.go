package traces

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/traces/table"
)

type files = map[string]string

// scenarioOf has the trace "it", and whichever traces follow it in the text.
func scenarioOf(t *testing.T, trace string, beside files) *scenarios.Scenario {
	t.Helper()
	dir := t.TempDir()
	for name, text := range beside {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	doc, err := scenarios.Parse(filepath.Join(dir, "s.yaml"), []byte("duration: 3m\ntraces: {it: "+trace+"}"))
	require.NoError(t, err)
	s, err := doc.Scenario()
	require.NoError(t, err)
	return s
}

func curveOf(s *scenarios.Scenario, of table.Measure, subject string) (*Curve, error) {
	trace, err := NewLibrary(s, func(string, ...any) {}).Load(&scenarios.Trace{Name: "it"}, of)
	if err != nil {
		return nil, err
	}
	return trace.Curve(draw.New(1), subject)
}

// changesOf lists a curve's changes until end, as TIME=VALUE.
func changesOf(c *Curve, end time.Duration) (changes []string) {
	last := int64(-1)
	for at := time.Duration(0); at <= end; {
		value, until := c.At(at)
		if value != last {
			changes = append(changes, fmt.Sprintf("%v=%d", at, value))
		}
		last, at = value, until
	}
	return changes
}

func play(t *testing.T, trace string, beside files, end time.Duration) []string {
	t.Helper()
	curve, err := curveOf(scenarioOf(t, trace, beside), table.Cores, "")
	require.NoError(t, err)
	return changesOf(curve, end)
}

func TestOneSeriesSavedInEveryWay(t *testing.T) {
	const matrix = `[{"metric":{"pod":"a"},"values":[[1738332000,"0.5"],[1738332060,"1.25"],[1738332120,"NaN"],[1738332180,"2"]]}]`
	for name, saved := range map[string]struct{ text, settings string }{
		"plain":          {"time,value\n0,0.5\n60,1.25\n180,2\n", ""},
		"BOM and CRLF":   {"\ufefftime,value\r\n0,0.5\r\n60,1.25\r\n180,2\r\n\r\n", ""},
		"CR":             {"time,value\r0,0.5\r60,1.25\r180,2", ""},
		"tabs":           {"time\tcpu\n0\t0.5\n60\t1.25\n120\t\n180\t2\n", ""},
		"decimal commas": {"Zeit;Wert\n31.01.2025 14:00;0,5\n31.01.2025 14:01;1,25\n31.01.2025 14:03;2\n", ""},
		"quoted commas":  {"time,value\n0,\"0,5\"\n60,\"1,250\"\n180,2\n", ""},
		"sep line":       {"sep=|\ntime|value\n0|0.5\n60|1.25\n180|2\n", ""},
		"title":          {"CPU, last week\n\ntime,value\n0,0.5\n,\n60,1.25\n180,2\n", ""},
		"no header":      {"1738332000000,0.5\n1738332060000,1.25\n1738332180000,2\n", ""},
		"no header, gap": {"NaN\n0.5\n1.25\nnull\n2\n", ", step: 1m"},
		"step":           {"cpu\n0.5\n1.25\n\"\"\n2\n", ", step: 1m"},
		"unsorted":       {"time,value\n180,2\n0,0.5\n60,9\n60,1.25\n", ""},
		"units":          {"time,value\n0,500m\n60,1.25 cores\n180,2\n", ""},
		"unit in header": {"time (min),cpu (millicores)\n0,500\n1,1250\n3,2000\n", ""},
		"gaps":           {"time,value\n0,0.5\n10,\n20,NaN\n30,null\n40,undefined\n60,1.25\n180,2\n", ""},
		"offsets":        {"time,value\n0s,0.5\n1m,1.25\n3m,2\n", ""},
		"zones":          {"time,value\n2025-01-31T14:00:00Z,0.5\n2025-01-31T15:01:00+01:00,1.25\n2025-01-31 14:03:00 UTC,2\n", ""},
		"month first":    {"time,value\n1/31/2025 11:59 AM,0.5\n1/31/2025 12:00 PM,1.25\n1/31/2025 12:02 PM,2\n", ""},
		"stated order":   {"time,value\n01/02/2025 23:59,0.5\n02/02/2025 00:00,1.25\n02/02/2025 00:02,2\n", ", dateOrder: dayFirst"},
		"summer time":    {"time,value\n2025-03-30 01:59:00,0.5\n2025-03-30 03:00:00,1.25\n2025-03-30 03:02:00,2\n", ", timeZone: Europe/Berlin"},
		"JavaScript": {"Time,cpu{pod=\"a\"}\nMon Jun 14 2021 14:59:00 GMT-0400 (Eastern Daylight Time),0.5\n" +
			"Mon Jun 14 2021 15:00:00 GMT-0400 (Eastern Daylight Time),1.25\nMon Jun 14 2021 15:02:00 GMT-0400 (Eastern Daylight Time),2\n", ""},
		"long":       {"Series,Time,Value\na,0,0.5\nb,0,7\na,60,1.25\nb,60,7\na,180,2\n", ", series: {series: a}"},
		"wide":       {"time,b,a\n0,7,0.5\n60,7,1.25\n180,,2\n", ", value: A"},
		"by number":  {"7,0.5,0\n7,1.25,60\n7,2,180\n", ", time: 3, value: 2"},
		"summed":     {"time,a,b\n0,0.25,0.25\n60,1,\n180,1,1\n", ", aggregate: sum"},
		"counter":    {"time,value\n0,100\n60,130\n120,75\n180,150\n240,270\n", ", counter: true"},
		"bare array": {matrix, ""},
		"envelope":   {`{"status":"success","data":{"resultType":"matrix","result":` + matrix + `}}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			want := []string{"0s=500", "1m0s=1250", "3m0s=2000"}
			assert.Equal(t, want, play(t, "{file: f"+saved.settings+"}", files{"f": saved.text}, time.Hour))
		})
	}
}

func TestDoubtsNameTheRowAndTheSetting(t *testing.T) {
	for _, c := range []struct{ text, settings, row, cure string }{
		{"time,value\n01/02/2025,1\n01/03/2025,2\n", "", "f:2:", "dateOrder"},
		{"time;value\n0;1,234\n60;2\n", "", "f:2:", "decimal"},
		{"time,value\n45000.5,1\n45000.75,2\n", "", "f:2:", "timeUnit"},
		{"time,value\n0,50%\n60,0.7\n", "", "f:3:", "add unit"},
		{"time,value\n0,4 V\n60,7 mV\n", "", "f:3:", "set unit"},
		{"time,value\n0,50%\n", ", unit: cores", "f:2:", "correct unit"},
		{"time,value\n0,1 GiB\n", "", "f:2:", "value and unit"},
		{"time,value\n0,1\n", ", value: valeu", "f:1:", "set value"},
		{"cpu\n1\n2\n", "", "f:1:", "step"},
		{"time,value\n0,1\n60,about 2\n120,3\n", "", "f:3:", "not a number"},
		{"time,value\n0,1,5\n60,2,5\n", "", "f:2:", "separator"},
		{"time,value\n0,1\n60,-2\n", "", "f:3:", "negative"},
		{"time,value\n0,250000000\n", "", "s.yaml:2:", "set unit"},
		{`[{"metric":{"__name__":"container_cpu_usage_seconds_total"},"values":[[0,"1"],[60,"2"]]}]`, "", "s.yaml:2:", "counter: true"},
		{"time,a,b\n0,1,2\n", "", "s.yaml:2:", "aggregate"},
		{"time,value\n0,NaN\n", "", "f:", "no samples"},
		{`{"status":"error","error":"timeout"}`, "", "f:", "timeout"},
	} {
		_, err := curveOf(scenarioOf(t, "{file: f"+c.settings+"}", files{"f": c.text}), table.Cores, "")
		require.ErrorContains(t, err, c.row, c.text)
		require.ErrorContains(t, err, c.cure, c.text)
	}
}

func TestTooManySamplesAreRefused(t *testing.T) {
	s := scenarioOf(t, "{file: f}", files{"f": "time,value\n0,1\n1,1\n2,1\n"})
	s.Limits.TraceSamples = 2
	_, err := curveOf(s, table.Cores, "")
	require.ErrorContains(t, err, "limits.traceSamples")
}

func TestBytesAndPercentages(t *testing.T) {
	curve, err := curveOf(scenarioOf(t, "{file: f}", files{"f": "time,value\n0,1.5 GiB\n60,512 MB\n120,0\n"}), table.Bytes, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"0s=1610612736", "1m0s=512000000", "2m0s=0"}, changesOf(curve, time.Hour))
	assert.Equal(t, []string{"0s=632000"}, play(t, "{file: f}", files{"f": "time,value\n0,63.2%\n"}, time.Hour))
}

func TestShiftScaleLoopAndAlignment(t *testing.T) {
	both := files{"a": "time,value\n1000,1\n1060,2\n", "b": "time,cpu\n1120,3\n", "early": "time,value\n940,7\n1030,7\n", "far": "time,value\n5,7\n9,7\n"}
	for trace, want := range map[string][]string{
		"{file: [a, b]}":                            {"0s=1000", "1m0s=2000", "2m0s=3000"},
		"{file: a, shift: 30s, scale: 2}":           {"0s=2000", "1m30s=4000"},
		"{file: a, shift: -1m, loop: true}":         {"0s=2000", "1m0s=1000", "2m0s=2000", "3m0s=1000"},
		"{file: a, start: 1970-01-01T00:17:00Z}":    {"0s=1000", "40s=2000"},
		"{file: a}, other: {file: early}":           {"0s=1000", "2m0s=2000"},
		"{file: a}, other: {file: far}":             {"0s=1000", "1m0s=2000"},
		"{trace: b, scale: 2}, b: {steps: {1m: 3}}": {"0s=0", "1m0s=6000"},
		"{steps: {0s: 1, 30s: 2}, period: 2m}":      {"0s=1000", "30s=2000", "2m0s=1000", "2m30s=2000"},
	} {
		assert.Equal(t, want, play(t, trace, both, 3*time.Minute), trace)
	}
}

func TestASeriesThatEndedLeavesTheSum(t *testing.T) {
	text := "time,old,new\n0,1,\n600,1,\n1200,,2\n1800,,2\n"
	assert.Equal(t, []string{"0s=1000", "20m0s=2000"}, play(t, "{file: f, aggregate: sum}", files{"f": text}, time.Hour))
}

func TestDailyCycle(t *testing.T) {
	assert.Equal(t, []string{"0s=2000", "6h0m0s=3000", "12h0m0s=2000", "18h0m0s=1000", "24h0m0s=2000"},
		play(t, "{daily: {min: 1, max: 3, peakAt: 6h, step: 6h}}", nil, 24*time.Hour))
}

func TestEachSubjectDrawsItsOwnBursts(t *testing.T) {
	s := scenarioOf(t, "{bursts: {every: 9m, for: 1m, value: 1}}", nil)
	const spells = 2000
	history := func(subject string) []string {
		curve, err := curveOf(s, table.Cores, subject)
		require.NoError(t, err)
		curve.At(time.Hour) // looking ahead changes nothing
		return changesOf(curve, spells*10*time.Minute)
	}
	first := history("a")
	assert.Equal(t, first, history("a"))
	assert.NotEqual(t, first[:3], history("b")[:3])
	assert.InEpsilon(t, 2*spells, len(first), 0.1)
}

func TestNoiseStaysWithinItsAmplitude(t *testing.T) {
	curve, err := curveOf(scenarioOf(t, "{steps: {0s: 1}, noise: 10%}", nil), table.Cores, "")
	require.NoError(t, err)
	least, most := int64(1000), int64(1000)
	for minute := range time.Duration(1000) {
		value, _ := curve.At(minute * time.Minute)
		least, most = min(least, value), max(most, value)
	}
	assert.InDelta(t, 902, least, 2)
	assert.InDelta(t, 1098, most, 2)
}

func TestSplitAddsContainersButNotTheirTotal(t *testing.T) {
	s := scenarioOf(t, "{file: f}", files{"f": "time,pod,container,value\n0,a,app,1\n0,a,proxy,2\n0,a,,3\n0,b,app,5\n"})
	trace, err := NewLibrary(s, func(string, ...any) {}).Load(&scenarios.Trace{Name: "it"}, table.Cores)
	require.NoError(t, err)
	split, err := trace.Split(draw.New(1), "sum", "pod")
	require.NoError(t, err)
	got := map[string]int64{}
	for _, one := range split {
		got[one.Values[0]], _ = one.Curve.At(0)
	}
	assert.Equal(t, map[string]int64{"a": 3000, "b": 5000}, got)
}
