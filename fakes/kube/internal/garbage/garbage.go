// Package garbage deletes objects whose owners have been deleted. An owner that
// was never in the store, as in a partial dump, has not been.
package garbage

import (
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/unchanged"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

type owner struct {
	kind *store.Kind
	key  store.Key
	uid  types.UID
}

type collector struct {
	*owned.Env
	// dependentKinds says where to look for what an owner of some kind has.
	dependentKinds map[string][]*store.Kind
	// leaving holds the owners that are being deleted or are gone, so that a
	// dependent that comes late is collected too. Pods are too many to remember.
	leaving map[types.UID]owner
	queue   *loop.Queue[owner]
}

// Start starts the collector.
func Start(env *owned.Env) {
	c := &collector{Env: env, dependentKinds: map[string][]*store.Kind{}, leaving: map[types.UID]owner{}}
	c.queue = loop.NewQueue(env.Loop, c.sync)
	env.Store.Observe(c.see)
}

func awaitsCollector(obj store.Object) bool {
	return obj.GetDeletionTimestamp() != nil && slices.ContainsFunc(obj.GetFinalizers(), isOurs)
}

func isOurs(finalizer string) bool {
	return finalizer == metav1.FinalizerOrphanDependents || finalizer == metav1.FinalizerDeleteDependents
}

func (c *collector) see(kind *store.Kind, old, current store.Object) {
	var before, after []metav1.OwnerReference
	if old != nil {
		before = old.GetOwnerReferences()
	}
	if current != nil {
		after = current.GetOwnerReferences()
	}
	if !unchanged.List(before, after) && !slices.Equal(before, after) {
		for _, ref := range after {
			if !slices.Contains(c.dependentKinds[ref.Kind], kind) {
				c.dependentKinds[ref.Kind] = append(c.dependentKinds[ref.Kind], kind)
			}
		}
		c.wake(before)
		c.wake(after)
	}
	switch {
	case current == nil:
		gone := owner{kind, store.KeyOf(old), old.GetUID()}
		if kind == c.Pods.Kind {
			delete(c.leaving, gone.uid)
		} else {
			c.leaving[gone.uid] = gone
		}
		if len(c.dependentKinds[kind.GVK.Kind]) > 0 {
			c.queue.Add(gone)
		}
	case awaitsCollector(current):
		c.leaving[current.GetUID()] = owner{kind, store.KeyOf(current), current.GetUID()}
		c.queue.Add(c.leaving[current.GetUID()])
	}
}

func (c *collector) wake(refs []metav1.OwnerReference) {
	for i := range refs {
		if leaving, ok := c.leaving[refs[i].UID]; ok {
			c.queue.Add(leaving)
		}
	}
}

func (c *collector) sync(o owner) {
	obj := o.kind.Get(o.key)
	switch {
	case obj == nil || obj.GetUID() != o.uid:
		c.collect(o, nil)
	case !awaitsCollector(obj):
	case slices.Contains(obj.GetFinalizers(), metav1.FinalizerOrphanDependents):
		for kind, dependent := range c.dependents(o) {
			disown(kind, dependent, o.uid)
		}
		release(o)
	default:
		c.collect(o, new(metav1.DeletePropagationForeground))
		for _, dependent := range c.dependents(o) {
			if slices.ContainsFunc(dependent.GetOwnerReferences(), func(r metav1.OwnerReference) bool {
				return r.UID == o.uid && ptr.Deref(r.BlockOwnerDeletion, false)
			}) {
				return
			}
		}
		release(o)
	}
}

func (c *collector) dependents(o owner) iter.Seq2[*store.Kind, store.Object] {
	return func(yield func(*store.Kind, store.Object) bool) {
		for _, kind := range c.dependentKinds[o.kind.GVK.Kind] {
			for _, dependent := range kind.ByOwner().List(string(o.uid)) {
				if !yield(kind, dependent) {
					return
				}
			}
		}
	}
}

// collect deletes the dependents that have no other owner.
func (c *collector) collect(o owner, propagation *metav1.DeletionPropagation) {
	for kind, dependent := range c.dependents(o) {
		options := metav1.DeleteOptions{}
		if len(c.dependentKinds[kind.GVK.Kind]) > 0 {
			options.PropagationPolicy = propagation
		}
		switch {
		case len(dependent.GetOwnerReferences()) > 1:
			disown(kind, dependent, o.uid)
		case dependent.GetDeletionTimestamp() == nil:
			_ = c.API.Delete(dependent, options) // Only a system namespace would be refused, and it should stay.
		}
	}
}

func disown(kind *store.Kind, dependent store.Object, uid types.UID) {
	edited := store.ShallowCopy(dependent)
	edited.SetOwnerReferences(owned.Without(dependent.GetOwnerReferences(), uid))
	_ = kind.Update(edited) // It is the latest version.
}

func release(o owner) {
	if obj := o.kind.Get(o.key); obj != nil {
		edited := store.ShallowCopy(obj)
		edited.SetFinalizers(slices.DeleteFunc(slices.Clone(obj.GetFinalizers()), isOurs))
		_ = o.kind.Update(edited) // It is the latest version.
	}
}
