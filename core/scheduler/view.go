package scheduler

import (
	"iter"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/placement"
)

// view implements View.
type view struct{ cluster *placement.Cluster }

func (v view) Node(name string) Node {
	if n := v.cluster.Node(name); n != nil {
		return n
	}
	return nil
}

func (v view) Placed(namespace string, labels map[string]string) iter.Seq2[*corev1.Pod, string] {
	return func(yield func(*corev1.Pod, string) bool) {
		for _, pod := range v.cluster.PlacedWith(namespace, labels) {
			if !yield(pod.Object(), pod.Node()) {
				return
			}
		}
	}
}

// nodes implements Nodes.
type nodes struct{ *placement.Nodes }

func (n nodes) All() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for node := range n.Each() {
			if !yield(node) {
				return
			}
		}
	}
}

func (n nodes) KeepIf(keep func(Node) bool) {
	for node := range n.Each() {
		if !keep(node) {
			n.Remove(node)
		}
	}
}

func (n nodes) Clone() Nodes { return nodes{n.Copy()} }
