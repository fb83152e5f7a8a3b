package record

import "time"

// A heat map is bounded, whatever the size and length of the run.
const (
	HeatRows    = 100
	HeatColumns = 120
	// NoHeat is the cell of a node that was down or absent throughout the slot.
	NoHeat = -1
)

// HeatMap shows how loaded each node was over a run.
type HeatMap struct {
	Title, Cluster string
	// Slot is the time that one column covers.
	Slot time.Duration
	// Rows come hottest first. Omitted counts the cooler nodes that did not fit.
	Rows    []HeatRow
	Omitted int
}

// HeatRow is one node's peak usage in each slot, from 0 to 100.
type HeatRow struct {
	Name    string
	Percent []int8
}
