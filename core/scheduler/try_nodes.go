package scheduler

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

func (t *trial) AddNode(node *corev1.Node) {
	t.finishRemovals()
	t.keepNode(node.Name)
	t.cluster.SetNode(node)
}

func (t *trial) RemoveNode(name string) {
	if n := t.cluster.Node(name); n != nil {
		t.cluster.Hide(n, true)
		t.hidden = append(t.hidden, n)
		t.undo = append(t.undo, func() {
			t.hidden = t.hidden[:len(t.hidden)-1]
			t.cluster.Hide(n, false)
		})
	}
}

// finishRemovals takes the hidden nodes, and their pods, out of every count.
func (t *trial) finishRemovals() {
	hidden := t.hidden
	if len(hidden) == 0 {
		return
	}
	t.hidden = nil
	t.undo = append(t.undo, func() {
		for _, n := range hidden {
			t.cluster.Hide(n, true)
		}
		t.hidden = hidden
	})
	for _, n := range hidden {
		t.cluster.Hide(n, false)
		for _, pod := range slices.Clone(n.Placed()) {
			t.unplace(pod)
		}
		t.undo = append(t.undo, t.cluster.Withdraw(n))
	}
}

func (t *trial) Placed(namespace string, labels map[string]string) iter.Seq2[*corev1.Pod, string] {
	t.finishRemovals()
	return t.view.Placed(namespace, labels)
}

// keepNode arranges for a node to be put back as it is now.
func (t *trial) keepNode(name string) {
	if n := t.cluster.Node(name); n != nil {
		object := n.Object()
		t.undo = append(t.undo, func() { t.cluster.SetNode(object) })
	} else {
		t.undo = append(t.undo, func() { t.cluster.RemoveNode(name) })
	}
}
