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

	// sampledBefore is the node whose sample last came after this one's.
	sampledBefore *Node[T]
}

// Nodes indexes a cluster's nodes and their samples.
type Nodes[T any] struct {
	// SampledAt is the time of the samples that have not stalled.
	SampledAt time.Time

	metrics Metrics
	byName  map[string]*Node[T]
	sorted  []*Node[T]
	names   []string // of sorted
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
			at, _ := slices.BinarySearch(n.names, name)
			n.byName[name], n.sorted, n.names = node, slices.Insert(n.sorted, at, node), slices.Insert(n.names, at, name)
		}
		if node.Object = current; current == nil {
			delete(n.byName, name)
			at, _ := slices.BinarySearch(n.names, name)
			n.sorted, n.names = slices.Delete(n.sorted, at, at+1), slices.Delete(n.names, at, at+1)
			n.early[name] = node.Sample // the name may come back before the next query
		} else {
			node.Allocatable = AmountsOf(current.Status.Allocatable)
		}
		changed(node)
	})
}

// Refresh asks for the latest samples, and tells changed of each node whose own differs.
func (n *Nodes[T]) Refresh(ctx context.Context, changed func(*Node[T])) error {
	previous := &Node[T]{}
	sampledAt, err := n.metrics.Nodes(ctx, n.SampledAt, func(name string, sample Sample) {
		// Samples tend to come in the same order each time, which spares a look-up.
		node := previous.sampledBefore
		if node == nil || node.Name != name || node.Object == nil {
			node = n.byName[name]
			previous.sampledBefore = node
		}
		switch previous = cmp.Or(node, previous); {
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

// Finder returns a Get for names that come in rising order. It is quick where they
// leave few nodes out, and good until the next watch event.
func (n *Nodes[T]) Finder() func(name string) *Node[T] {
	const mostSteps = 8
	rest := n.names
	return func(name string) *Node[T] {
		at := slices.Index(rest[:min(len(rest), mostSteps)], name)
		if found := at >= 0; !found {
			if at, found = slices.BinarySearch(rest, name); !found {
				return nil
			}
		}
		rest = rest[at+1:]
		return n.sorted[len(n.names)-len(rest)-1]
	}
}

// All lists the nodes by name. The list is good until the next watch event.
func (n *Nodes[T]) All() []*Node[T] { return n.sorted }

// TimeOf is when a node's sample was taken.
func (n *Nodes[T]) TimeOf(node *Node[T]) time.Time {
	if node.Sample.StalledAt.IsZero() {
		return n.SampledAt
	}
	return node.Sample.StalledAt
}
