package store

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Key names an object within its kind. Cluster-scoped objects have no namespace.
type Key = types.NamespacedName

// KeyOf is the key of obj.
func KeyOf(obj Object) Key { return Key{Namespace: obj.GetNamespace(), Name: obj.GetName()} }

// CompareKeys orders by namespace, then name.
func CompareKeys(a, b Key) int {
	if a.Namespace != b.Namespace {
		return cmp.Compare(a.Namespace, b.Namespace)
	}
	return cmp.Compare(a.Name, b.Name)
}

// Kind is the table of one kind of object. What it returns is shared and read-only.
type Kind struct {
	GVK      schema.GroupVersionKind
	Resource schema.GroupResource

	store    *Store
	revision uint64
	rows     map[Key]*row
	// order holds the rows as last listed, then those made since, and some that are removed.
	order     []*row
	sorted    bool
	indexes   []*Index
	observers []func(old, current Object)
	watches   []*watch
	catchUp   func()

	// recent is the row last used. One step tends to read, write and annotate one
	// object, and a look-up in a large table misses the processor's caches.
	recent     *row
	byNode     map[string][]*row
	noteTakers int
	written    written
}

type row struct {
	key    Key
	object Object
	writes writeCount
	notes  []any
	// room holds the notes of a pod, so that they lie beside its key.
	room [4]any
}

func (k *Kind) find(key Key) *row {
	if r := k.recent; r != nil && r.key.Name == key.Name && r.key.Namespace == key.Namespace {
		return r
	}
	k.recent = k.rows[key]
	return k.recent
}

// Bookmark is where an object is kept. The zero value marks nothing.
type Bookmark struct{ row *row }

// Bookmark marks an object for as long as it is stored.
func (k *Kind) Bookmark(obj Object) Bookmark { return Bookmark{k.rowOf(obj)} }

// TurnTo spares the next use of a marked object its look-up, and changes no result.
func (k *Kind) TurnTo(mark Bookmark) {
	if mark.row != nil && mark.row.object != nil {
		k.recent = mark.row
	}
}

func newKind(s *Store, gvk schema.GroupVersionKind) *Kind {
	resource, _ := meta.UnsafeGuessKindToResource(gvk)
	return &Kind{GVK: gvk, Resource: resource.GroupResource(), store: s, rows: map[Key]*row{}, byNode: map[string][]*row{}}
}

// Len is the number of objects.
func (k *Kind) Len() int { return len(k.rows) }

// Revision is the resourceVersion of the latest write to this kind.
func (k *Kind) Revision() uint64 { return k.revision }

// Get returns the object, or nil.
func (k *Kind) Get(key Key) Object {
	if r := k.find(key); r != nil {
		return r.object
	}
	return nil
}

// List returns every object, by key.
func (k *Kind) List() []Object {
	if k.dropRemoved(); !k.sorted {
		sortRows(k.order)
		k.sorted = true
	}
	return objectsOf(k.order)
}

// Unsorted yields every object, in an order that must not matter. The caller must not write.
func (k *Kind) Unsorted(yield func(Object) bool) {
	for _, r := range k.order {
		if r.object != nil && !yield(r.object) {
			return
		}
	}
}

func (k *Kind) dropRemoved() {
	if len(k.order) > len(k.rows) {
		k.order = slices.DeleteFunc(k.order, func(r *row) bool { return r.object == nil })
	}
}

func sortRows(rows []*row) []*row {
	slices.SortFunc(rows, func(a, b *row) int { return CompareKeys(a.key, b.key) })
	return rows
}

func objectsOf(rows []*row) []Object {
	objects := make([]Object, len(rows))
	for i, r := range rows {
		objects[i] = r.object
	}
	return objects
}
