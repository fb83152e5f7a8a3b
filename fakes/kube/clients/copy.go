package clients

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// copyOut overwrites target, of any form of that kind, with a deep copy of stored.
// A typed target keeps its own TypeMeta.
func copyOut(target, stored runtime.Object, gvk schema.GroupVersionKind) error {
	own := target.GetObjectKind().GroupVersionKind()
	if _, untyped := target.(runtime.Unstructured); untyped {
		own = gvk
	}
	if reflect.TypeOf(target) == reflect.TypeOf(stored) {
		reflect.ValueOf(target).Elem().Set(reflect.ValueOf(stored.DeepCopyObject()).Elem())
	} else {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stored.DeepCopyObject())
		if err != nil {
			return err
		}
		if err := apiserver.Fill(target, content, gvk); err != nil {
			return err
		}
	}
	target.GetObjectKind().SetGroupVersionKind(own)
	return nil
}

// answer hands a request's result back in the caller's own object.
func (c *Clients) answer(target, result store.Object, err error) error {
	if err != nil {
		return err
	}
	gvk, err := c.server.Store().GVK(target)
	if err != nil {
		return err
	}
	return copyOut(target, result, gvk)
}

// converter returns a function that shows a stored object in the form of example,
// sharing it if it has that form already. Nil stays nil.
func (c *Clients) converter(kind *store.Kind, example store.Object) func(store.Object) store.Object {
	if reflect.TypeOf(example) == reflect.TypeOf(c.server.Empty(kind)) {
		return func(stored store.Object) store.Object { return stored }
	}
	return func(stored store.Object) store.Object {
		if stored == nil {
			return nil
		}
		converted := store.ShallowCopy(example)
		c.server.Store().Kernel().Fail(c.answer(converted, stored, nil))
		return converted
	}
}

// blankItem returns an empty object of the type that list holds.
func blankItem(list runtime.Object) (store.Object, error) {
	items, err := meta.GetItemsPtr(list)
	if err != nil {
		return nil, err
	}
	itemType := reflect.TypeOf(items).Elem().Elem()
	if itemType.Kind() == reflect.Pointer {
		itemType = itemType.Elem()
	}
	item, ok := reflect.New(itemType).Interface().(store.Object)
	if !ok {
		return nil, runtime.NewNotRegisteredErrForType("clients", itemType)
	}
	return item, nil
}

// page is the part of a list that a request asks for.
type page struct {
	limit int64
	// after is a continue token: the key of the last object already seen.
	after string
}

// fillList overwrites list with a page of deep copies, each in the form of example.
func (c *Clients) fillList(list runtime.Object, example store.Object, found []store.Object, wanted page) error {
	metadata, err := meta.ListAccessor(list)
	if err != nil {
		return err
	}
	found, next := wanted.cut(found)
	metadata.SetContinue(next)
	metadata.SetResourceVersion(strconv.FormatUint(c.server.Store().Revision(), 10))
	items := make([]runtime.Object, len(found))
	for i, stored := range found {
		item := store.ShallowCopy(example)
		if err := c.answer(item, stored, nil); err != nil {
			return err
		}
		items[i] = item
	}
	return meta.SetList(list, items)
}

func (p page) cut(found []store.Object) (part []store.Object, next string) {
	if namespace, name, ok := strings.Cut(p.after, "/"); ok {
		last := store.Key{Namespace: namespace, Name: name}
		found = slices.DeleteFunc(found, func(obj store.Object) bool { return store.CompareKeys(store.KeyOf(obj), last) <= 0 })
	}
	if p.limit <= 0 || int64(len(found)) <= p.limit {
		return found, ""
	}
	return found[:p.limit], store.KeyOf(found[p.limit-1]).String()
}
