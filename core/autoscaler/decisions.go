package autoscaler

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/miginfo"
)

// Observer hears what the autoscaler decides. It must not wait.
type Observer interface {
	miginfo.Observer
	Decided(Decision)
}

// Decision is something that the autoscaler did or declined to do, and why. One
// that stands from loop to loop is told once.
type Decision struct {
	Kind Kind
	// Group, Node and Pod are those concerned, where there are any.
	Group compute.Ref
	Node  string
	Pod   types.NamespacedName
	// Nodes is the change to the group's size.
	Nodes int
	// Reason is a word to count by; Message is for people.
	Reason, Message string
}

// Kind says what was decided.
type Kind string

// The kinds of decision.
const (
	// ScalingUp comes before the order, and ScaledUp or BackedOff after it.
	ScalingUp Kind = "scalingUp"
	ScaledUp  Kind = "scaledUp"
	// NoScaleUp says that no group can help a pod.
	NoScaleUp Kind = "noScaleUp"
	BackedOff Kind = "backedOff"
	// GaveUp says that instances which failed or never joined were deleted.
	GaveUp   Kind = "gaveUp"
	Unneeded Kind = "unneeded"
	// Kept says what keeps a node.
	Kept Kind = "kept"
	// Removing comes before a node's drain, and ScaledDown or ScaleDownFailed after it.
	Removing        Kind = "removing"
	ScaledDown      Kind = "scaledDown"
	ScaleDownFailed Kind = "scaleDownFailed"
	// Halted says that too many nodes are unready for the autoscaler to act.
	Halted  Kind = "halted"
	Resumed Kind = "resumed"
)

// verdict is a reason and its message. The zero value is none.
type verdict struct{ reason, message string }

func because(reason, format string, args ...any) verdict {
	return verdict{reason, fmt.Sprintf(format, args...)}
}

func (a *autoscaler) tellOfGroup(kind Kind, g *group, nodes int, why verdict) {
	a.Observer.Decided(Decision{Kind: kind, Group: g.Ref, Nodes: nodes, Reason: why.reason, Message: why.message})
}

func (a *autoscaler) tellOfNode(kind Kind, n *node, why verdict) {
	d := Decision{Kind: kind, Group: n.group.Ref, Node: n.name, Reason: why.reason, Message: why.message}
	if kind == ScaledDown {
		d.Nodes = -1
	}
	a.Observer.Decided(d)
}
