package nodescore

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/core/units"
)

// Config holds the scorer's settings.
type Config struct {
	Interval units.Period `json:"interval"`
	// NodeSelector limits scoring to the nodes with these labels.
	NodeSelector map[string]string `json:"nodeSelector"`
	Deductions   Deductions        `json:"deductions"`
	// Weight is that of the scheduler plugin. Zero leaves placement alone.
	Weight int `json:"weight"`
	// MaxStatusAge is the age beyond which the plugin ignores the scores.
	MaxStatusAge units.Duration `json:"maxStatusAge"`
}

// Deductions are the points that a node loses for being a poor home for a pod.
type Deductions struct {
	// OnDemand is for a stand-in that a drainer will replace.
	OnDemand          LabelDeduction `json:"onDemand"`
	Rebalance         TaintDeduction `json:"rebalance"`
	NotReady          Deduction      `json:"notReady"`
	DeletionCandidate TaintDeduction `json:"deletionCandidate"`
}

// Deduction is a number of points.
type Deduction struct {
	Points int `json:"points"`
}

// Validate keeps the sum of all deductions within a score's range.
func (d Deduction) Validate() error {
	const most = 1_000_000
	if d.Points > most {
		return errors.New("points must be at most 1000000")
	}
	return nil
}

// LabelDeduction applies to the nodes whose Label has Value.
type LabelDeduction struct {
	Deduction
	Label string `json:"label"`
	Value string `json:"value"`
}

// TaintDeduction applies to the nodes with a taint of that key.
type TaintDeduction struct {
	Deduction
	Taint string `json:"taint"`
}

// SetDefaults sets the documented values.
func (c *Config) SetDefaults() {
	*c = Config{
		Interval: units.Period(15 * units.Second), Weight: 1, MaxStatusAge: 3 * units.Minute,
		Deductions: Deductions{
			OnDemand:          LabelDeduction{Deduction{40}, "fleetsim.io/drainer-capacity-type", "on-demand"},
			Rebalance:         TaintDeduction{Deduction{30}, "aws-node-termination-handler/rebalance-recommendation"},
			NotReady:          Deduction{100},
			DeletionCandidate: TaintDeduction{Deduction{160}, compute.CandidateTaint},
		},
	}
}

func (c *Config) selects(node *corev1.Node) bool {
	return node != nil && node.DeletionTimestamp == nil && labels.ValidatedSetSelector(c.NodeSelector).Matches(labels.Set(node.Labels))
}

func (d *Deductions) of(node *corev1.Node) int32 {
	points := 0
	if value, ok := node.Labels[d.OnDemand.Label]; ok && value == d.OnDemand.Value {
		points += d.OnDemand.Points
	}
	for _, deduction := range [...]TaintDeduction{d.Rebalance, d.DeletionCandidate} {
		if nodestate.Tainted(node, deduction.Taint) {
			points += deduction.Points
		}
	}
	if !nodestate.Ready(node) {
		points += d.NotReady.Points
	}
	return int32(points)
}
