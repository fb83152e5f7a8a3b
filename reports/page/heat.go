package page

import (
	"fmt"
	"html/template"
	"strings"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/record"
)

type heatView struct {
	Title   string
	Rows    []heatRowView
	Omitted int
}

type heatRowView struct {
	Name  string
	Peak  int8
	Cells template.HTML
}

// heatShades is the number of steps from empty to full. One hue, growing
// stronger, reads the same without colour.
const heatShades = 10

func newHeat(heat record.HeatMap) heatView {
	view := heatView{Title: heat.Title, Omitted: heat.Omitted}
	if heat.Cluster != "" {
		view.Title += " in " + heat.Cluster
	}
	for _, row := range heat.Rows {
		shown := heatRowView{Name: reports.Printable(row.Name), Cells: heatCells(row.Percent)}
		for _, percent := range row.Percent {
			shown.Peak = max(shown.Peak, percent)
		}
		view.Rows = append(view.Rows, shown)
	}
	return view
}

// heatCells joins neighbours of one shade.
func heatCells(percents []int8) template.HTML {
	shade := func(i int) int {
		if percents[i] == record.NoHeat {
			return record.NoHeat
		}
		return (int(percents[i])*heatShades + 50) / 100
	}
	var cells strings.Builder
	for start, end := 0, 1; start < len(percents); end++ {
		if end < len(percents) && shade(end) == shade(start) {
			continue
		}
		if shade(start) == record.NoHeat {
			fmt.Fprintf(&cells, `<i style="flex:%d" class="away"></i>`, end-start)
		} else {
			fmt.Fprintf(&cells, `<i style="flex:%d;--h:%d%%"></i>`, end-start, 100*shade(start)/heatShades)
		}
		start = end
	}
	return template.HTML(cells.String())
}
