package scenarios

import (
	"errors"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/units"
)

// AddNodes orders machines for a pool. They join when they have booted.
type AddNodes struct {
	Pool  string `json:"pool" required:"true"`
	Count int    `json:"count"`
	// Zone defaults to whichever of the pool's has the fewest machines.
	Zone string `json:"zone"`
}

// SetDefaults adds one node.
func (a *AddNodes) SetDefaults() { a.Count = 1 }

// RemoveNodes deletes machines and their Node objects.
type RemoveNodes struct {
	NodeSelector
	Drain bool `json:"drain"`
}

// FailNodes silences machines.
type FailNodes struct {
	NodeSelector
	Lasting
}

// FailZone silences every machine in a zone, and refuses new ones there.
type FailZone struct {
	Zone string `json:"zone" required:"true"`
	Lasting
}

// CordonNodes marks nodes unschedulable.
type CordonNodes struct {
	NodeSelector
	Lasting
}

// DrainNodes cordons nodes and evicts their pods.
type DrainNodes struct {
	NodeSelector
	Lasting
}

// TaintNodes adds a taint to nodes.
type TaintNodes struct {
	NodeSelector
	Taint Taint `json:"taint" required:"true"`
	Lasting
}

// UpgradeNodes replaces nodes a few at a time.
type UpgradeNodes struct {
	NodeSelector
	// MaxSurge is how many new nodes may come before their old ones go, and
	// MaxUnavailable how many old ones may go first.
	MaxSurge       int `json:"maxSurge"`
	MaxUnavailable int `json:"maxUnavailable"`
	// DrainTimeout is when a node goes with whatever pods it still has.
	DrainTimeout units.Duration `json:"drainTimeout"`
	MachineType  string         `json:"machineType"`
}

// SetDefaults sets those of a GKE surge upgrade.
func (u *UpgradeNodes) SetDefaults() { u.MaxSurge, u.DrainTimeout = 1, units.Hour }

// Validate refuses an upgrade that could never start.
func (u *UpgradeNodes) Validate() error {
	if u.MaxSurge == 0 && u.MaxUnavailable == 0 {
		return errors.New("maxSurge and maxUnavailable are both 0, so no node could be replaced; raise one")
	}
	return u.NodeSelector.Validate()
}

// PreemptNodes takes machines away as spot preemption does.
type PreemptNodes struct{ NodeSelector }

// Churn ends each node's life after a time of its own, over and over.
type Churn struct {
	NodeSelector
	Kind     string     `json:"kind" enum:"fail,preempt,remove"`
	Lifetime draw.Delay `json:"lifetime" required:"true"`
	// DownFor is the time until a failed node recovers, a preempted one can be had
	// again, or a removed one's replacement is ordered. Without it only a preempted
	// node comes back.
	DownFor *draw.Delay `json:"downFor"`
}

// The kinds of churn.
const (
	ChurnFail    = "fail"
	ChurnPreempt = "preempt"
	ChurnRemove  = "remove"
)

// SetDefaults makes nodes fail.
func (c *Churn) SetDefaults() { c.Kind = ChurnFail }

// Stockout refuses new machines in a zone, a pool, both, or everywhere.
type Stockout struct {
	Zone string `json:"zone" filled:"true"`
	Pool string `json:"pool" filled:"true"`
	Lasting
}
