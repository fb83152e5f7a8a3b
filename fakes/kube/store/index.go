package store

import (
	"maps"
	"slices"

	"github.com/fleetsim/fleetsim/core/unchanged"
)

// Index finds the objects that have a value. It costs nothing until first read.
type Index struct {
	kind   *Kind
	name   string
	values func(obj Object) []string
	// kept, unless nil, tells cheaply that a write has left the values alone.
	kept func(old, current Object) bool
	rows map[string]map[*row]struct{}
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
	index := k.Index("namespace", func(obj Object) []string { return []string{obj.GetNamespace()} })
	index.kept = func(_, _ Object) bool { return true }
	return index
}

// ByLabel indexes objects by their value for one label.
func (k *Kind) ByLabel(key string) *Index {
	index := k.Index("label "+key, func(obj Object) []string {
		if value, ok := obj.GetLabels()[key]; ok {
			return []string{value}
		}
		return nil
	})
	index.kept = func(old, current Object) bool { return unchanged.Labels(old.GetLabels(), current.GetLabels()) }
	return index
}

// ByOwner indexes objects by the UIDs of their owners.
func (k *Kind) ByOwner() *Index {
	index := k.Index("owner", func(obj Object) []string {
		var uids []string
		for _, owner := range obj.GetOwnerReferences() {
			uids = append(uids, string(owner.UID))
		}
		return uids
	})
	index.kept = func(old, current Object) bool {
		return unchanged.List(old.GetOwnerReferences(), current.GetOwnerReferences())
	}
	return index
}

// List returns the objects that have the value, by key.
func (x *Index) List(value string) []Object {
	return objectsOf(sortRows(slices.Collect(maps.Keys(x.built()[value]))))
}

// Count is the number of objects that have the value.
func (x *Index) Count(value string) int { return len(x.built()[value]) }

func (x *Index) built() map[string]map[*row]struct{} {
	if x.rows == nil {
		x.rows = map[string]map[*row]struct{}{}
		for _, r := range x.kind.order {
			x.move(r, nil, r.object)
		}
	}
	return x.rows
}

func (x *Index) move(r *row, old, current Object) {
	if x.rows == nil || x.kept != nil && old != nil && current != nil && x.kept(old, current) {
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
