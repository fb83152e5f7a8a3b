package store

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// PodsOn yields the pods that are bound to a node, in the order they came. The caller
// may write meanwhile: each pod comes in its latest version, unless it has gone.
func PodsOn(pods Table[*corev1.Pod], node string) iter.Seq[*corev1.Pod] {
	return func(yield func(*corev1.Pod) bool) {
		for _, r := range slices.Clone(pods.byNode[node]) {
			if pod, stored := r.object.(*corev1.Pod); stored {
				if pods.recent = r; !yield(pod) {
					return
				}
			}
		}
	}
}

func nodeOf(obj Object) string {
	if pod, ok := obj.(*corev1.Pod); ok {
		return pod.Spec.NodeName
	}
	return ""
}

// moveOnNode keeps plain lists, which serve better than an Index as a node's pods are few.
func (k *Kind) moveOnNode(r *row, old, current Object) {
	from, to := nodeOf(old), nodeOf(current)
	if from == to {
		return
	}
	if from != "" {
		rows := k.byNode[from]
		if at := slices.Index(rows, r); len(rows) > 1 {
			k.byNode[from] = slices.Delete(rows, at, at+1)
		} else {
			delete(k.byNode, from)
		}
	}
	if to != "" {
		k.byNode[to] = append(k.byNode[to], r)
	}
}
