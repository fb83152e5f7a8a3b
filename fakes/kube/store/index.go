package store

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Index finds the objects that have a value. It costs nothing until first read.
type Index struct {
	kind   *Kind
	name   string
	values func(obj Object) []string
	rows   map[string]map[*row]struct{}
}

// Index returns the index of that name, which the first caller defines.
func (k *Kind) Index(name string, values func(obj Object) []string) *Index {
	for _, index := range k.indexes {
		if index.name == name {
			return index
		}
	}
	index := &Index{kind: k, name: name, values: values}
	k.indexes = append(k.indexes, index)
	return index
}

// ByNamespace indexes objects by their namespace.
func (k *Kind) ByNamespace() *Index {
	return k.Index("namespace", func(obj Object) []string { return []string{obj.GetNamespace()} })
}

// ByLabel indexes objects by their value for one label.
func (k *Kind) ByLabel(key string) *Index {
	return k.Index("label "+key, func(obj Object) []string {
		if value, ok := obj.GetLabels()[key]; ok {
			return []string{value}
		}
		return nil
	})
}

// ByOwner indexes objects by the UIDs of their owners.
func (k *Kind) ByOwner() *Index {
	return k.Index("owner", func(obj Object) []string {
		var uids []string
		for _, owner := range obj.GetOwnerReferences() {
			uids = append(uids, string(owner.UID))
		}
		return uids
	})
}

// List returns the objects that have the value, by key.
func (x *Index) List(value string) []Object {
	return sortedObjects(slices.Collect(maps.Keys(x.built()[value])))
}

// Count is the number of objects that have the value.
func (x *Index) Count(value string) int { return len(x.built()[value]) }

func (x *Index) built() map[string]map[*row]struct{} {
	if x.rows == nil {
		x.rows = map[string]map[*row]struct{}{}
		for _, r := range x.kind.rows {
			x.move(r, nil, r.object)
		}
	}
	return x.rows
}

func (x *Index) move(r *row, old, current Object) {
	if x.rows == nil {
		return
	}
	var before, after []string
	if old != nil {
		before = x.values(old)
	}
	if current != nil {
		after = x.values(current)
	}
	if slices.Equal(before, after) {
		return
	}
	for _, value := range before {
		if delete(x.rows[value], r); len(x.rows[value]) == 0 {
			delete(x.rows, value)
		}
	}
	for _, value := range after {
		if x.rows[value] == nil {
			x.rows[value] = map[*row]struct{}{}
		}
		x.rows[value][r] = struct{}{}
	}
}

// PodsOn lists the pods that are bound to a node, by key.
func PodsOn(pods Table[*corev1.Pod], node string) []*corev1.Pod {
	return Typed[*corev1.Pod](pods.Index("spec.nodeName", func(obj Object) []string {
		pod, _ := obj.(*corev1.Pod)
		return []string{pod.Spec.NodeName}
	}).List(node))
}
