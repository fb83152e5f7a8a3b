package nodescore

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/units"
)

// GVK identifies the kind.
var GVK = schema.GroupVersionKind{Group: "fleetsim.io", Version: "v1alpha1", Kind: "NodeScore"}

// AddToScheme registers NodeScore and its list.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GVK.GroupVersion(), &NodeScore{})
	scheme.AddKnownTypeWithName(GVK.GroupVersion().WithKind("NodeScoreList"), &List{})
	metav1.AddToGroupVersion(scheme, GVK.GroupVersion())
	return nil
}

// NodeScore says how to score nodes, and holds their scores.
type NodeScore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// List is what listing NodeScores returns.
type List struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []NodeScore `json:"items"`
}

// Spec names the resources that count. With neither, scoring is off.
type Spec struct {
	CPU    *ResourceSpec `json:"cpu,omitempty"`
	Memory *ResourceSpec `json:"memory,omitempty"`
}

// ResourceSpec is how one resource counts.
type ResourceSpec struct {
	// Weight defaults to 1.
	Weight *Number `json:"weight,omitempty"`
	// EvictThreshold is the usage above which a node is listed for eviction.
	EvictThreshold *Number `json:"evictThreshold,omitempty"`
}

// Validate refuses a threshold that no usage can pass.
func (r ResourceSpec) Validate() error {
	if r.EvictThreshold != nil && units.Fraction(*r.EvictThreshold) > units.Whole {
		return errors.New("evictThreshold is above 100%; write it like 0.8 or 80%")
	}
	return nil
}

// UnmarshalJSON holds an applied object to the same rules as a scenario's section.
func (r *ResourceSpec) UnmarshalJSON(data []byte) error {
	type plain ResourceSpec
	if err := json.Unmarshal(data, (*plain)(r)); err != nil {
		return err
	}
	return r.Validate()
}

// IsEmpty tells whether neither resource is set.
func (s Spec) IsEmpty() bool { return s.CPU == nil && s.Memory == nil }

// Policy is a Spec with its defaults filled in.
type Policy struct {
	Weights [load.Resources]int64
	// Thresholds are NoThreshold where none is set.
	Thresholds [load.Resources]units.Fraction
}

// NoThreshold is one that no usage is above.
const NoThreshold = 1000 * units.Whole

// Policy fills in the defaults.
func (s Spec) Policy() Policy {
	p := Policy{Thresholds: [...]units.Fraction{NoThreshold, NoThreshold}}
	for r, spec := range [...]*ResourceSpec{s.CPU, s.Memory} {
		if spec == nil {
			continue
		}
		if p.Weights[r] = int64(units.Whole); spec.Weight != nil {
			p.Weights[r] = int64(*spec.Weight)
		}
		if spec.EvictThreshold != nil {
			p.Thresholds[r] = units.Fraction(*spec.EvictThreshold)
		}
	}
	return p
}

// Limits are the most that a node may use without being above a threshold.
func (p Policy) Limits(allocatable load.Amounts) load.Amounts {
	return load.Amounts{p.Thresholds[load.CPU].Of(allocatable[load.CPU]), p.Thresholds[load.Memory].Of(allocatable[load.Memory])}
}

// Number is a units.Fraction that JSON holds as a number, such as 0.8.
type Number units.Fraction

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, units.Fraction(n).Float(), 'f', -1, 64), nil
}

// UnmarshalJSON reads 0.8 or "80%".
func (n *Number) UnmarshalJSON(data []byte) error {
	return (*units.Fraction)(n).UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}

// Status is the outcome of the latest round.
type Status struct {
	// ResourceNodeScore is the weighted mean of a node's idle percentages.
	ResourceNodeScore ByNode[int32] `json:"resourceNodeScore,omitzero"`
	// SchedulerNodeScore is that, less the node's deductions.
	SchedulerNodeScore ByNode[int32] `json:"schedulerNodeScore,omitzero"`
	NodeNeedEvict      NeedEvict     `json:"nodeNeedEvict,omitzero"`
	UpdateTime         metav1.Time   `json:"updateTime,omitzero"`
	// SampleTime is when the samples behind the scores were taken.
	SampleTime metav1.Time `json:"sampleTime,omitzero"`
}

// NeedEvict holds the usage, to two decimals, of the nodes above a threshold.
type NeedEvict struct {
	CPU    ByNode[Number] `json:"cpu,omitzero"`
	Memory ByNode[Number] `json:"memory,omitzero"`
}

// Of is one resource's list.
func (n *NeedEvict) Of(r load.Resource) *ByNode[Number] {
	if r == load.CPU {
		return &n.CPU
	}
	return &n.Memory
}

// PlainlyDiffers spares the fake API server encoding every score, each round, only
// to learn that a write has changed something.
func (n *NodeScore) PlainlyDiffers(other client.Object) bool {
	before, ok := other.(*NodeScore)
	return ok && before.Status.UpdateTime.Unix() != n.Status.UpdateTime.Unix()
}

// CopyAsSent is what a trip through JSON would leave, for the fake client: a copy
// with its times in whole seconds.
func (n *NodeScore) CopyAsSent() client.Object {
	sent := n.DeepCopy()
	for _, at := range []*metav1.Time{&sent.Status.UpdateTime, &sent.Status.SampleTime} {
		at.Time = at.Truncate(time.Second)
	}
	return sent
}

// DeepCopy returns a copy that shares only the status's unchanging lists.
func (n *NodeScore) DeepCopy() *NodeScore {
	copied := *n
	n.DeepCopyInto(&copied.ObjectMeta)
	copied.Spec = Spec{n.Spec.CPU.deepCopy(), n.Spec.Memory.deepCopy()}
	return &copied
}

func (r *ResourceSpec) deepCopy() *ResourceSpec {
	if r == nil {
		return nil
	}
	copied := *r
	for _, number := range []**Number{&copied.Weight, &copied.EvictThreshold} {
		if *number != nil {
			*number = new(**number)
		}
	}
	return &copied
}

// DeepCopyObject implements runtime.Object.
func (n *NodeScore) DeepCopyObject() runtime.Object { return n.DeepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *List) DeepCopyObject() runtime.Object {
	copied := *l
	l.DeepCopyInto(&copied.ListMeta)
	copied.Items = slices.Clone(l.Items)
	for i := range l.Items {
		copied.Items[i] = *l.Items[i].DeepCopy()
	}
	return &copied
}
