package page

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Comparison is the page of a sweep.
type Comparison struct {
	Title    string
	Findings []string
	Plots    []Scatter
	Tables   []record.Table
}

// Scatter plots one figure against another.
type Scatter struct {
	X, Y   string
	Points []Point
}

// Point is one combination. Margin is that of Y.
type Point struct {
	X, Y, Margin float64
	Passed       bool
	Values       []record.Value
}

type scatterView struct {
	X, Y       string
	Right, Top float64
	Points     []pointView
}

type pointView struct {
	Left, Bottom, Low, Height string
	Passed                    bool
	Label, Title              string
}

// Sweep writes the page of a sweep.
func Sweep(w io.Writer, c Comparison) error {
	view := struct {
		Comparison
		Plots  []scatterView
		Tables []tableView
	}{Comparison: c}
	for _, plot := range c.Plots {
		if len(plot.Points) > 0 {
			view.Plots = append(view.Plots, newScatter(plot))
		}
	}
	for _, table := range c.Tables {
		view.Tables = append(view.Tables, newTable(table))
	}
	return templates().ExecuteTemplate(w, "sweep.html", view)
}

func newScatter(plot Scatter) scatterView {
	const mostPoints, mostLabelled, smallest = 2000, 16, 1e-6
	view := scatterView{X: plot.X, Y: plot.Y, Right: smallest, Top: smallest}
	for _, p := range plot.Points {
		view.Right, view.Top = max(view.Right, p.X), max(view.Top, p.Y+p.Margin)
	}
	view.Right, view.Top = roundUp(view.Right), roundUp(view.Top)
	percent := func(share float64) string { return fmt.Sprintf("%.2f", 100*share) }
	var labelled []Point
	for _, p := range plot.Points[:min(len(plot.Points), mostPoints)] {
		var values []string
		for _, value := range p.Values {
			values = append(values, reports.Printable(value.String()))
		}
		low, label := max(0, p.Y-p.Margin), strings.Join(values, ", ")
		point := pointView{
			Left: percent(p.X / view.Right), Bottom: percent(p.Y / view.Top), Low: percent(low / view.Top), Height: percent((p.Y + p.Margin - low) / view.Top),
			Passed: p.Passed, Title: fmt.Sprintf("%s: %s = %g, %s = %g", label, plot.X, p.X, plot.Y, p.Y),
		}
		crowded := slices.ContainsFunc(labelled, func(other Point) bool {
			return math.Abs(other.X-p.X) < view.Right/6 && math.Abs(other.Y-p.Y) < view.Top/10
		})
		if !crowded && len(labelled) < mostLabelled {
			point.Label, labelled = label, append(labelled, p)
		}
		view.Points = append(view.Points, point)
	}
	return view
}
