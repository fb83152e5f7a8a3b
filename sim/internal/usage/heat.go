package usage

import (
	"cmp"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/sim/record"
)

// heatRows holds a node's peak percentage in each slot of the run.
type heatRows [load.Resources][record.HeatColumns]int8

func (l *Ledger) heatSlot() time.Duration {
	return (l.cluster.World.Scenario.Duration.Std()-1)/record.HeatColumns + 1
}

func (l *Ledger) warm(n *node, from, to time.Duration) {
	if n.heat == nil {
		n.heat = &heatRows{}
		for r := range n.heat {
			for i := range n.heat[r] {
				n.heat[r][i] = record.NoHeat
			}
		}
	}
	slot := l.heatSlot()
	first, last := from/slot, (to-1)/slot
	for r := range n.heat {
		percent := int8(100 * n.used[r] / max(n.allocatable[r], 1))
		for i := first; i <= last; i++ {
			n.heat[r][i] = max(n.heat[r][i], percent)
		}
	}
}

func (l *Ledger) heatMap(r load.Resource, title string) record.HeatMap {
	type ranked struct {
		row  record.HeatRow
		heat int
	}
	var all []ranked
	for _, n := range l.closedNodes() {
		if n.heat != nil {
			one := ranked{row: record.HeatRow{Name: n.name, Percent: n.heat[r][:]}}
			for _, percent := range n.heat[r] {
				one.heat += int(percent) * int(max(percent, 0))
			}
			all = append(all, one)
		}
	}
	slices.SortFunc(all, func(a, b ranked) int { return cmp.Or(b.heat-a.heat, cmp.Compare(a.row.Name, b.row.Name)) })
	heat := record.HeatMap{Title: title, Cluster: l.cluster.Name, Slot: l.heatSlot(), Omitted: max(len(all)-record.HeatRows, 0)}
	for _, one := range all[:len(all)-heat.Omitted] {
		heat.Rows = append(heat.Rows, one.row)
	}
	return heat
}
