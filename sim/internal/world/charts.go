package world

import (
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/sim/record"
)

type charts struct {
	// Charting tells whether charts were asked for.
	Charting bool

	heatMaps []func() record.HeatMap
	all      []*record.Chart
	lines    []line
	marks    []record.Mark
}

type line struct {
	series *record.Series
	read   func() float64
}

// Plot adds a line to the chart with that title; it may do so mid-run. If charts
// were asked for, read is called as each instant ends, so it must be cheap and
// must change nothing.
func (w *World) Plot(title, unit, name string, read func() float64) {
	at := slices.IndexFunc(w.all, func(chart *record.Chart) bool { return chart.Title == title })
	if at < 0 {
		at, w.all = len(w.all), append(w.all, &record.Chart{Title: title, Unit: unit})
	}
	series := record.NewSeries(name, w.Scenario.Duration.Std())
	if !w.Kernel.Settling() {
		series.Add(0, 0)
	}
	w.all[at].Series = append(w.all[at].Series, series)
	w.lines = append(w.lines, line{series, read})
}

// SampleCharts notes the present value of every line.
func (c *charts) SampleCharts(at time.Duration) {
	for _, l := range c.lines {
		l.series.Add(at, l.read())
	}
}

// HeatMap adds one that build makes at the end, if charts were asked for.
func (c *charts) HeatMap(build func() record.HeatMap) { c.heatMaps = append(c.heatMaps, build) }

// Draw puts what was sampled in the report.
func (c *charts) Draw(report *record.Report) {
	report.Charts, report.Marks = c.all, c.marks
	for _, build := range c.heatMaps {
		report.HeatMaps = append(report.HeatMaps, build())
	}
}
