package load

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/control"
)

// Node is a node with its latest sample, and what a controller keeps about it.
type Node[T any] struct {
	Allocatable Amounts
	Sample      Sample
	State       T
	Name        string
	// Object is nil once the node is gone.
	Object *corev1.Node
}

// Nodes indexes a cluster's nodes and their samples.
type Nodes[T any] struct {
	// SampledAt is the time of the samples that have not stalled.
	SampledAt time.Time

	metrics Metrics
	byName  map[string]*Node[T]
	sorted  []*Node[T]
	// early holds samples that came before their node was seen.
	early map[string]Sample
}

// WatchNodes keeps an index until ctx ends. It tells changed of each node that
// is added, changed or deleted.
func WatchNodes[T any](ctx context.Context, watcher control.Watcher, metrics Metrics, changed func(*Node[T])) (*Nodes[T], error) {
	n := &Nodes[T]{metrics: metrics, byName: map[string]*Node[T]{}, early: map[string]Sample{}}
	return n, control.Watch(ctx, watcher, func(old, current *corev1.Node) {
		name := cmp.Or(current, old).Name
		node := n.byName[name]
		if node == nil {
			sample, ok := n.early[name]
			sample.Missing = sample.Missing || !ok
			delete(n.early, name)
			node = &Node[T]{Name: name, Sample: sample}
			n.byName[name], n.sorted = node, slices.Insert(n.sorted, n.placeOf(name), node)
		}
		if node.Object = current; current == nil {
			delete(n.byName, name)
			at := n.placeOf(name)
			n.sorted = slices.Delete(n.sorted, at, at+1)
			n.early[name] = node.Sample // the name may come back before the next query
		} else {
			node.Allocatable = AmountsOf(current.Status.Allocatable)
		}
		changed(node)
	})
}

// Refresh asks for the latest samples, and tells changed of each node whose own differs.
func (n *Nodes[T]) Refresh(ctx context.Context, changed func(*Node[T])) error {
	sampledAt, err := n.metrics.Nodes(ctx, n.SampledAt, func(name string, sample Sample) {
		switch node := n.byName[name]; {
		case node == nil && sample.Missing:
			delete(n.early, name)
		case node == nil:
			n.early[name] = sample
		case node.Sample != sample:
			node.Sample = sample
			changed(node)
		}
	})
	if err == nil {
		n.SampledAt = sampledAt
	}
	return err
}

// Get returns a node, or nil.
func (n *Nodes[T]) Get(name string) *Node[T] { return n.byName[name] }

// All lists the nodes by name. The list is good until the next watch event.
func (n *Nodes[T]) All() []*Node[T] { return n.sorted }

func (n *Nodes[T]) placeOf(name string) int {
	at, _ := slices.BinarySearchFunc(n.sorted, name, func(node *Node[T], name string) int { return cmp.Compare(node.Name, name) })
	return at
}

// TimeOf is when a node's sample was taken.
func (n *Nodes[T]) TimeOf(node *Node[T]) time.Time {
	if node.Sample.StalledAt.IsZero() {
		return n.SampledAt
	}
	return node.Sample.StalledAt
}
