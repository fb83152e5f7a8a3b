package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/traces"
)

func init() { benchmarks["trace"], benchmarks["usage"] = benchTrace, benchUsage }

// cores is a day's cycle with some jitter, different for each series.
func cores(series int, at time.Duration) float64 {
	cycle := math.Sin(2*math.Pi*at.Hours()/24 + float64(series)/40)
	return (0.2 + 0.06*float64(series%7)) * (1 + 0.4*cycle + 0.1*math.Sin(at.Seconds()*float64(series+1)))
}

// traceText writes rows a step apart while more wants them. A long file has a row
// for each series at each time, and a wide one a column.
func traceText(series int, long bool, step time.Duration, more func(at time.Duration, bytes int) bool) string {
	var text strings.Builder
	if text.WriteString("time"); long {
		text.WriteString(",workload,value")
	}
	for i := 0; !long && i < series; i++ {
		fmt.Fprintf(&text, ",web-%d", i)
	}
	for at := time.Duration(0); more(at, text.Len()); at += step {
		stamp := "\n" + scenarios.DefaultStart.Add(at).Format(time.RFC3339)
		for i := range series {
			if long {
				text.WriteString(stamp + ",web-" + strconv.Itoa(i))
			} else if i == 0 {
				text.WriteString(stamp)
			}
			text.WriteString("," + strconv.FormatFloat(cores(i, at), 'f', 4, 64))
		}
	}
	return text.String() + "\n"
}

func benchTrace(b *bench) error {
	for _, form := range []struct {
		name   string
		series int
		long   bool
	}{{"one series", 1, false}, {"long, 1,000 series", 1000, true}, {"wide, 200 series", 200, false}} {
		path, err := b.write("trace.csv", traceText(form.series, form.long, 15*time.Second, func(_ time.Duration, bytes int) bool { return bytes < 100e6 }))
		if err != nil {
			return err
		}
		firstNumber := 1
		if form.long {
			firstNumber = 2
		}
		bare, err := inProcess(func() error { return parseBare(path, firstNumber) })
		if err != nil {
			return err
		}
		read, err := inProcess(func() error {
			s := scenarios.Default[scenarios.Scenario]()
			s.Traces = map[string]scenarios.Trace{"it": {TraceFile: scenarios.TraceFile{Files: []scenarios.Path{{Resolved: path}}}, Start: "0"}}
			return traces.NewLibrary(s, func(string, ...any) {}).Check()
		})
		if err != nil {
			return err
		}
		b.atMost("100 MB, "+form.name+", over a bare encoding/csv pass", read, bare, 2)
	}
	return nil
}

// parseBare parses the numbers, but not the times, and keeps nothing.
func parseBare(path string, firstNumber int) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.ReuseRecord = true
	for header := true; ; header = false {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		for i := firstNumber; err == nil && !header && i < len(cells); i++ {
			_, err = strconv.ParseFloat(cells[i], 64)
		}
		if err != nil {
			return err
		}
	}
}

const loadedDay = `
usage:
  - {match: {workload: column}, cpu: {file: usage.csv}}
controllers:
  nodeScorer: {cpu: {evictThreshold: 0.8}, memory: {evictThreshold: 0.9}}
expect:
  - {that: evictions.byCause.load > 0 && usage.unmatchedSeries == 0 && usage.unmatchedPods == 0}
`

// benchUsage gives each workload its own series, which changes every minute.
func benchUsage(b *bench) error {
	for _, nodes := range []int{1000, 5000} {
		workloads := nodes * 30 / 100
		plainDay := fmt.Sprintf(`
duration: 1d
nodePools:
  - {name: main, allocatable: {cpu: 16, memory: 64Gi, pods: 110}, zones: [a, b, c], count: %d}
workloads:
  - {name: web, copies: %d, replicas: 100, cpu: 250m, memory: 512Mi}
`, nodes, workloads)
		if _, err := b.write("usage.csv", traceText(workloads, false, time.Minute, func(at time.Duration, _ int) bool { return at < 24*time.Hour })); err != nil {
			return err
		}
		plain, _, err := b.scenario(fmt.Sprint("plain-", nodes), plainDay)
		if err != nil {
			return err
		}
		loaded, report, err := b.scenario(fmt.Sprint("load-", nodes), plainDay+loadedDay)
		if err != nil {
			return err
		}
		b.atMost(fmt.Sprintf("a day of %d nodes, with usage, scorer and evictor over without", nodes), loaded.cpu, plain.cpu, 3)
		b.note("its evictions and memory", fmt.Sprintf("%v, %.0f MB", report.Summary.Get("evictions", "total"), loaded.megabytes()))
	}
	return nil
}
