package scheduler

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

// Trials lets other controllers ask where pods would go.
type Trials interface {
	// Try calls fn with the cluster as the scheduler sees it, and undoes all that fn
	// did. It copies nothing, so fn must not wait or call an API.
	Try(ctx context.Context, fn func(Trial)) error
}

// Trial is a cluster that can be changed at will. Placements use the pod's profile
// and every plugin, and never preempt. Pods are told apart by namespace and name;
// one without a name is a new pod each time. Objects given to a trial must not be
// changed while it lasts.
type Trial interface {
	View
	// AddNode adds a node, or replaces the object of one and keeps its pods.
	AddNode(node *corev1.Node)
	// RemoveNode removes a node and the pods on it.
	RemoveNode(name string)
	// RemovePod takes a pod off its node, if it is on one.
	RemovePod(pod *corev1.Pod)
	// Assign puts a pod on a node without asking the filters.
	Assign(pod *corev1.Pod, node string)

	// Find tells where a pod would go, and changes nothing. It ignores the pod's
	// spec.nodeName, and a pod that is already placed does not stand in its own way.
	// Unless nil, among narrows the nodes before the filters see them.
	Find(pod *corev1.Pod, among func(Nodes)) Placement
	// Place assigns a pod to the node that Find would give, and returns its name or "".
	Place(pod *corev1.Pod, among func(Nodes)) (node string)
	// Feasible is like Find, but returns every node that could take the pod. The set
	// is good until a node is added or removed.
	Feasible(pod *corev1.Pod, among func(Nodes)) Nodes

	// Checkpoint returns a function that undoes everything done after this call.
	Checkpoint() (rollBack func())
}

// Placement is where a pod would go, or why it would go nowhere.
type Placement struct {
	// Node is empty if there is none.
	Node string
	// Message is the refusal in Kubernetes' words: "0/3 nodes are available: …".
	Message string
	// Reasons are the parts of the message without their counts, sorted.
	Reasons []string
}

// Only narrows a trial placement to the named nodes.
func Only(names ...string) func(Nodes) { return func(nodes Nodes) { nodes.Keep(names...) } }

// Except keeps a trial placement off the named nodes.
func Except(names ...string) func(Nodes) { return func(nodes Nodes) { nodes.Drop(names...) } }
