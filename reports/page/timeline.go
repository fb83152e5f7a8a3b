package page

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Charts are drawn in a square of this size, which the page stretches. Their text
// is HTML around it, so it stays readable on a phone.
const plotSize = 1000

const (
	mostLines    = 8
	mostCharts   = 24
	mostHeatMaps = 4
)

type timelineView struct {
	Seconds float64
	Ticks   []markView
	Marks   []markView
	Charts  []chartView
	Heats   []heatView
}

type markView struct {
	Percent string
	Number  int
	Time    string
	Label   string
	// Numbered is false when its number would overlap the one before.
	Numbered bool
}

type chartView struct {
	Title, Unit string
	Top         float64
	Lines       []lineView
	Omitted     int
}

type lineView struct {
	Name, Points, Last string
	Style              int
}

func newTimeline(report *record.Report) timelineView {
	length := time.Duration(report.Seconds * float64(time.Second))
	view := timelineView{Seconds: report.Seconds}
	if length <= 0 {
		return view
	}
	for at, step := time.Duration(0), tickStep(length); at <= length; at += step {
		view.Ticks = append(view.Ticks, newMark(at, length))
	}
	const crowded = 40 // numbers need this part of the width each
	numberedAt := -length
	for i, mark := range report.Marks {
		shown := newMark(mark.At, length)
		shown.Number, shown.Label = i+1, reports.Printable(mark.Label)
		if shown.Numbered = mark.At-numberedAt >= length/crowded; shown.Numbered {
			numberedAt = mark.At
		}
		view.Marks = append(view.Marks, shown)
	}
	for i, chart := range report.Charts {
		changes := slices.ContainsFunc(chart.Series, func(s *record.Series) bool {
			return len(s.Points) > 1 || len(s.Points) == 1 && s.Points[0].Min != s.Points[0].Max
		})
		if drawn := newChart(chart, length); drawn.Top > 0 && (changes || i == 0) && len(view.Charts) < mostCharts {
			view.Charts = append(view.Charts, drawn)
		}
	}
	for _, heat := range report.HeatMaps {
		if len(heat.Rows) > 0 && len(view.Heats) < mostHeatMaps {
			view.Heats = append(view.Heats, newHeat(heat))
		}
	}
	return view
}

func newMark(at, length time.Duration) markView {
	return markView{Percent: strconv.FormatFloat(100*float64(at)/float64(length), 'f', 2, 64), Time: record.FormatSeconds(at.Seconds())}
}

// tickStep is a round length that gives at most six steps.
func tickStep(length time.Duration) time.Duration {
	const day = 24 * time.Hour
	for _, step := range []time.Duration{
		time.Second, 5 * time.Second, 15 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute,
		10 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour, 4 * time.Hour, 12 * time.Hour,
	} {
		if length <= 6*step {
			return step
		}
	}
	return (length + 6*day - 1) / (6 * day) * day
}

// newChart leaves out lines that never leave zero. Top is 0 if all are such.
func newChart(chart *record.Chart, length time.Duration) chartView {
	view := chartView{Title: reports.Printable(chart.Title)}
	if !strings.EqualFold(chart.Unit, chart.Title) {
		view.Unit = chart.Unit
	}
	telling := slices.DeleteFunc(slices.Clone(chart.Series), func(s *record.Series) bool { return peak(s) <= 0 })
	view.Omitted = max(0, len(telling)-mostLines)
	telling = telling[:len(telling)-view.Omitted]
	for _, series := range telling {
		view.Top = max(view.Top, roundUp(peak(series)))
	}
	for i, series := range telling {
		view.Lines = append(view.Lines, lineView{
			Name: reports.Printable(series.Name), Style: i, Points: points(series, length, view.Top),
			Last: reports.Cell("", record.Float(series.Points[len(series.Points)-1].Last)),
		})
	}
	return view
}

func peak(series *record.Series) (highest float64) {
	for _, point := range series.Points {
		highest = max(highest, point.Max)
	}
	return highest
}

// roundUp gives a round top for an axis.
func roundUp(value float64) float64 {
	exponent := int(math.Floor(math.Log10(value)))
	for _, digits := range []string{"1", "1.5", "2", "3", "4", "5", "6", "8", "10"} {
		if top, _ := strconv.ParseFloat(digits+"e"+strconv.Itoa(exponent), 64); top >= value {
			return top
		}
	}
	return value
}

// points draws steps, with a spike wherever a slot held more than it ended on.
func points(series *record.Series, length time.Duration, top float64) string {
	var text []byte
	add := func(at time.Duration, value float64) {
		text = strconv.AppendFloat(text, math.Round(10*plotSize*float64(at)/float64(length))/10, 'f', -1, 64)
		text = strconv.AppendFloat(append(text, ','), math.Round(10*plotSize*(1-value/top))/10, 'f', -1, 64)
		text = append(text, ' ')
	}
	for i, point := range series.Points {
		if i > 0 {
			add(point.At, series.Points[i-1].Last)
		}
		for _, extreme := range []float64{point.Min, point.Max} {
			if extreme != point.Last {
				add(point.At, extreme)
			}
		}
		add(point.At, point.Last)
	}
	add(length, series.Points[len(series.Points)-1].Last)
	return string(text)
}
