package scenarios

import (
	"errors"

	"github.com/fleetsim/fleetsim/scenarios/traces/table"
)

// History is a file of rows that say when things came and went.
type History struct {
	File Path `json:"file" required:"true"`
	// Units are those of the numbers whose cells and headers state none.
	Units HistoryUnits `json:"units"`
	// Start is the time in the file that is the event's own. The default is the first.
	Start table.Moment `json:"start"`
	table.Format
}

// HistoryUnits default to seconds, cores and bytes.
type HistoryUnits struct {
	Time   string     `json:"time" enum:"s,ms,us,ns,m,h,d,excel"`
	CPU    table.Unit `json:"cpu"`
	Memory table.Unit `json:"memory"`
}

// Validate wants units that suit their resources.
func (u *HistoryUnits) Validate() error {
	switch {
	case !u.CPU.IsZero() && u.CPU.Measure != table.Cores:
		return errors.New("the unit of cpu must be cores or m")
	case u.Memory.Measure != table.Plain && u.Memory.Measure != table.Bytes:
		return errors.New("the unit of memory must be bytes, or a multiple such as Mi, Gi or MB")
	}
	return nil
}

// SizeColumns say how large a node or pod is.
type SizeColumns struct {
	CPU    table.Column `json:"cpu"`
	Memory table.Column `json:"memory"`
	GPU    table.Column `json:"gpu"`
	// GPUModel is a node's model, or the models that a pod accepts, split by |.
	GPUModel table.Column `json:"gpuModel"`
}

// ReplayNodes adds and removes nodes as a history says. A file without times is a
// list of nodes, which at time 0 are there from the start.
type ReplayNodes struct {
	History
	// Pool gives the nodes all that the file does not.
	Pool    string      `json:"pool"`
	Columns NodeColumns `json:"columns"`
}

// NodeColumns are found by their usual names, unless stated.
type NodeColumns struct {
	Time   table.Column `json:"time"`
	Action table.Column `json:"action"`
	Node   table.Column `json:"node"`
	Zone   table.Column `json:"zone"`
	SizeColumns
}

// ReplayPods creates and deletes pods as a history says.
type ReplayPods struct {
	History
	Columns   PodColumns `json:"columns"`
	Namespace string     `json:"namespace"`
	// Pool, Labels and PodSpec are as for a workload.
	Pool    string            `json:"pool"`
	Labels  map[string]string `json:"labels"`
	PodSpec Raw               `json:"podSpec"`
}

// SetDefaults puts the pods in the default namespace.
func (r *ReplayPods) SetDefaults() { r.Namespace = "default" }

// Validate refuses labels that the API server would.
func (r *ReplayPods) Validate() error { return validateLabels(r.Labels) }

// PodColumns are found by their usual names, unless stated. A pod with no end stays.
type PodColumns struct {
	Name  table.Column `json:"name"`
	Start table.Column `json:"start"`
	End   table.Column `json:"end"`
	SizeColumns
}
