package scheduler

import (
	"context"
	"iter"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/control"
)

// Factory builds a plugin each time a scheduler starts. It may start watches on
// ctx, and must not write or start work of its own: a scheduler that only makes
// trial placements calls it too.
type Factory func(ctx context.Context, env control.Env, host Host) (Plugin, error)

// Plugin adds rules to every profile. Only Name is required. The objects that its
// functions see are shared, and must not be changed.
type Plugin struct {
	Name string
	// SchedulerName limits the plugin to pods with that spec.schedulerName.
	SchedulerName string
	// Applies limits it further. It is asked once an attempt.
	Applies func(pod *corev1.Pod) bool

	// Filter runs after the built-in filters. It returns "" for a node that can
	// take the pod, or else a reason that reads on from a count of nodes, such as
	// "node(s) had no licence". It must not wait or write.
	Filter func(pod *corev1.Pod, node Node) (reason string)

	// Score rates a feasible node. It must not wait or write.
	Score func(pod *corev1.Pod, node Node) int64
	// Scale brings the scores into 0..100.
	Scale Scale
	// Weight multiplies the scaled score. Zero means 1.
	Weight int64

	// CacheKey lets the results of Filter and Score be kept, and shared by pods with
	// the same key. They are dropped for a node when the pods on it or its labels,
	// annotations, taints or allocatable change, and by Host.Invalidate. Without a
	// CacheKey, both are called for every candidate node at every attempt.
	CacheKey func(pod *corev1.Pod) string

	// FilterSet sees together the nodes that passed all else, and drops those that
	// it refuses. It is never cached, and not called with no nodes. An error refuses
	// them all, and its text goes into the pod's message. It may call the API only
	// when attempt.Purpose is ForBinding.
	FilterSet func(ctx context.Context, attempt Attempt, nodes Nodes) error

	// Done is called when an attempt to bind a pod is over, whether or not it got as
	// far as FilterSet. The node is empty if the pod was not bound. It may call the API.
	Done func(ctx context.Context, pod *corev1.Pod, node string)
}

// NotYet is an error for a FilterSet that will soon requeue the pod. Meanwhile the
// pod preempts nobody, and keeps the node that it has preempted for.
type NotYet string

func (n NotYet) Error() string { return string(n) }

// Scale says how raw scores become 0..100.
type Scale int

// The scales. Highest and lowest are taken over the feasible nodes.
const (
	// Clamped takes scores as they are, cut off at 0 and 100.
	Clamped Scale = iota
	// ByHighest gives 100·score/highest. A negative score counts as 0.
	ByHighest
	// ByRange gives 100·(score − lowest)/(highest − lowest), or 0 if all are equal.
	ByRange
)

// Purpose says what an attempt is for.
type Purpose int

// The purposes.
const (
	// ForBinding ends in a binding, if a node is found.
	ForBinding Purpose = iota
	// ForPreemption offers the nodes where evictions would make room. The victims
	// are still on them.
	ForPreemption
	// ForTrial only asks what would happen.
	ForTrial
)

// Attempt is one search for a node.
type Attempt struct {
	Pod     *corev1.Pod
	Purpose Purpose
	// Cluster includes what a trial has added and leaves out what it has removed.
	Cluster View
}

// Host is the scheduler as a plugin sees it. Watch handlers may call it.
type Host interface {
	View
	// Invalidate drops the plugin's cached results for one node.
	Invalidate(node string)
	// InvalidateAll drops them for every node.
	InvalidateAll()
	// Requeue retries a refused pod once its backoff is over. Any other is left alone.
	Requeue(namespace, name string)
	// RequeueAll does so for every refused pod that the plugin applies to.
	RequeueAll()
}

// View is the scheduler's picture of the cluster. A pod is placed from the moment
// a node is chosen for it until it finishes or is gone, so its spec.nodeName may
// still be empty.
type View interface {
	// Node returns nil for a node that does not exist.
	Node(name string) Node
	// Placed yields, in no set order, the placed pods of a namespace that have all
	// the labels, each with the name of its node. It uses an index.
	Placed(namespace string, labels map[string]string) iter.Seq2[*corev1.Pod, string]
}

// Node is a node with the pods placed on it. Do not keep one.
type Node interface {
	Name() string
	Object() *corev1.Node
	// Pods come in no set order.
	Pods() iter.Seq[*corev1.Pod]
	// Requested is the sum of the pods' requests: millicores for CPU, else whole units.
	Requested(resource corev1.ResourceName) int64
	// Allocatable is in the same units.
	Allocatable(resource corev1.ResourceName) int64
}

// Nodes is a set of candidates that can be narrowed. A domain is the nodes that
// share a value of a label. Only All, Domains and KeepIf visit each node or domain.
type Nodes interface {
	Len() int
	// All comes in no set order.
	All() iter.Seq[Node]
	Has(name string) bool
	Keep(names ...string)
	Drop(names ...string)
	KeepIf(keep func(Node) bool)

	// Domains lists, sorted, the values that the nodes have for a label.
	Domains(key string) []string
	HasDomain(key, value string) bool
	KeepDomains(key string, values ...string)
	DropDomains(key string, values ...string)
	// KeepLabelled drops the nodes where the label is missing or empty.
	KeepLabelled(key string)
	// Clone returns a set that can be narrowed on its own.
	Clone() Nodes
}
