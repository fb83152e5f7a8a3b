package multicluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type object interface {
	comparable
	client.Object
}

// mirror holds the objects of one kind, from watch events and from the
// controller's own writes. However late events come, it never forgets a write,
// so nothing is created twice. Its objects are shared and read-only.
type mirror[P object] struct {
	client  client.Client
	objects map[Key]P
	// groups holds objects by name, under the service that groupOf names, if any.
	groups  map[Key]map[string]P
	groupOf func(P) string
	// changed hears of others' writes, with the object as it was and as it is.
	changed func(P)
	// deleted holds what was deleted from here and has not been seen to go.
	deleted map[types.UID]bool
	writes  int
}

func newMirror[P object](c client.Client, groupOf func(P) string, changed func(P)) *mirror[P] {
	return &mirror[P]{
		client: c, groupOf: groupOf, changed: changed,
		objects: map[Key]P{}, groups: map[Key]map[string]P{}, deleted: map[types.UID]bool{},
	}
}

func ungrouped[P object](P) string { return "" }

func (m *mirror[P]) get(key Key) P { return m.objects[key] }

// of lists a service's objects by name.
func (m *mirror[P]) of(service Key) []P {
	group := m.groups[service]
	members := make([]P, 0, len(group))
	for _, name := range slices.Sorted(maps.Keys(group)) {
		members = append(members, group[name])
	}
	return members
}

func (m *mirror[P]) observe(old, current P) {
	var none P
	if current == none {
		delete(m.deleted, old.GetUID())
		m.forget(old)
		m.changed(old)
		return
	}
	held, known := m.objects[keyOf(current)]
	if known && !isNewer(current, held) || m.deleted[current.GetUID()] {
		return
	}
	m.put(current)
	if known {
		m.changed(held)
	}
	m.changed(current)
}

func isNewer(a, b client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err != nil || order > 0
}

func (m *mirror[P]) put(obj P) {
	if held, known := m.objects[keyOf(obj)]; known {
		m.forget(held)
	}
	m.objects[keyOf(obj)] = obj
	if group := m.groupKey(obj); group.Name != "" {
		if m.groups[group] == nil {
			m.groups[group] = map[string]P{}
		}
		m.groups[group][obj.GetName()] = obj
	}
}

// forget drops obj, but not a successor with the same name.
func (m *mirror[P]) forget(obj P) {
	held, known := m.objects[keyOf(obj)]
	if !known || held.GetUID() != obj.GetUID() {
		return
	}
	delete(m.objects, keyOf(held))
	group := m.groupKey(held)
	if delete(m.groups[group], held.GetName()); len(m.groups[group]) == 0 {
		delete(m.groups, group)
	}
}

func (m *mirror[P]) groupKey(obj P) Key {
	return Key{Namespace: obj.GetNamespace(), Name: m.groupOf(obj)}
}

// save creates obj if it has never been stored, and updates it otherwise. The
// caller must not change it afterwards.
func (m *mirror[P]) save(ctx context.Context, obj P) error {
	if obj.GetResourceVersion() == "" {
		return m.wrote(obj, m.client.Create(ctx, obj))
	}
	return m.wrote(obj, m.client.Update(ctx, obj))
}

func (m *mirror[P]) saveStatus(ctx context.Context, obj P) error {
	return m.wrote(obj, m.client.Status().Update(ctx, obj))
}

func (m *mirror[P]) wrote(obj P, err error) error {
	if apierrors.IsNotFound(err) {
		m.forget(obj)
	}
	if err != nil {
		return fmt.Errorf("writing to Kubernetes: %w", err)
	}
	m.writes++
	m.put(obj)
	return nil
}

func (m *mirror[P]) delete(ctx context.Context, obj P) error {
	err := m.client.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID())})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting from Kubernetes: %w", err)
	}
	m.writes++
	if _, known := m.objects[keyOf(obj)]; known {
		m.deleted[obj.GetUID()] = true
	}
	m.forget(obj)
	return nil
}
