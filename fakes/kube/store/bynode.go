package store

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// nodeRows is the pods of one node. They are few, so a list serves better than an Index.
type nodeRows struct {
	rows   []*row
	sorted bool
}

// PodsOn yields the pods that are bound to a node, by key. The caller may write
// meanwhile: each pod comes in its latest version, unless it has gone.
func PodsOn(pods Table[*corev1.Pod], node string) iter.Seq[*corev1.Pod] {
	return func(yield func(*corev1.Pod) bool) {
		for _, r := range pods.rowsOn(node) {
			if pod, stored := r.object.(*corev1.Pod); stored {
				if pods.recent = r; !yield(pod) {
					return
				}
			}
		}
	}
}

func (k *Kind) rowsOn(node string) []*row {
	if k.byNode == nil {
		k.byNode = map[string]*nodeRows{}
		for _, r := range k.rows {
			k.moveOnNode(r, nil, r.object)
		}
	}
	on := k.byNode[node]
	if on == nil {
		return nil
	}
	if !on.sorted {
		sortRows(on.rows)
		on.sorted = true
	}
	return slices.Clone(on.rows)
}

func nodeOf(obj Object) string {
	if pod, ok := obj.(*corev1.Pod); ok {
		return pod.Spec.NodeName
	}
	return ""
}

func (k *Kind) moveOnNode(r *row, old, current Object) {
	from, to := nodeOf(old), nodeOf(current)
	if from == to {
		return
	}
	if on := k.byNode[from]; on != nil {
		at := slices.Index(on.rows, r)
		if on.rows = slices.Delete(on.rows, at, at+1); len(on.rows) == 0 {
			delete(k.byNode, from)
		}
	}
	if to == "" {
		return
	}
	on := k.byNode[to]
	if on == nil {
		on = &nodeRows{}
		k.byNode[to] = on
	}
	on.rows, on.sorted = append(on.rows, r), false
}
