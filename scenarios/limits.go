package scenarios

import (
	"errors"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// Limits refuse, at once, input that is probably a mistake.
type Limits struct {
	Nodes   int `json:"nodes"`
	Objects int `json:"objects"`
	// FileBytes bounds what is held in memory as text: a YAML list, or a Prometheus answer.
	FileBytes source.Bytes `json:"fileBytes"`
	// DocumentBytes bounds what is parsed in one piece: an object, or a row of a table.
	DocumentBytes source.Bytes `json:"documentBytes"`
	// AliasNodes bounds the YAML nodes that a file's aliases expand to.
	AliasNodes   int            `json:"aliasNodes"`
	TraceSamples int            `json:"traceSamples"`
	Duration     units.Duration `json:"duration"`
	Runs         int            `json:"runs"`
	// MinPeriod is the shortest period of anything that repeats.
	MinPeriod units.Duration `json:"minPeriod"`
	// WritesPerSecond bounds controllers' writes to one object in a virtual second.
	WritesPerSecond int `json:"writesPerSecond"`
}

// SetDefaults sets the documented limits.
func (l *Limits) SetDefaults() {
	*l = Limits{
		Nodes: 20_000, Objects: 1_000_000, AliasNodes: 1_000_000, TraceSamples: 50_000_000,
		FileBytes: 512 << 20, DocumentBytes: 32 << 20,
		Duration: 366 * units.Day, Runs: 10_000, MinPeriod: units.Second, WritesPerSecond: 1000,
	}
}

// Validate refuses a count of 0, which could mean none as well as any number.
func (l *Limits) Validate() error {
	if min(l.Nodes, l.Objects, l.TraceSamples, l.Runs, l.WritesPerSecond) == 0 || min(l.FileBytes, l.DocumentBytes) == 0 {
		return errors.New("a limit cannot be switched off with 0; write a large number")
	}
	return nil
}

// OfReading keeps the limits that bear on reading a file, for the key of Cached.
func (l *Limits) OfReading() Limits {
	return Limits{Objects: l.Objects, FileBytes: l.FileBytes, DocumentBytes: l.DocumentBytes, AliasNodes: l.AliasNodes, TraceSamples: l.TraceSamples}
}
