package apiserver

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// shareStatus gives target the status of source, or none if source is nil.
func shareStatus(target, source store.Object) {
	if untyped, ok := target.(*unstructured.Unstructured); ok {
		delete(untyped.Object, "status")
		if from, ok := source.(*unstructured.Unstructured); ok && from.Object["status"] != nil {
			untyped.Object["status"] = from.Object["status"]
		}
		return
	}
	switch status := reflect.ValueOf(target).Elem().FieldByName("Status"); {
	case !status.IsValid():
	case source == nil:
		status.SetZero()
	default:
		status.Set(reflect.ValueOf(source).Elem().FieldByName("Status"))
	}
}

// overwrite makes target a shallow copy of source, which has the same type.
func overwrite(target, source store.Object) {
	reflect.ValueOf(target).Elem().Set(reflect.ValueOf(source).Elem())
}

// body is a shallow copy of obj without its metadata.
func body(obj store.Object) store.Object {
	if untyped, ok := obj.(*unstructured.Unstructured); ok {
		content := maps.Clone(untyped.Object)
		delete(content, "metadata")
		return &unstructured.Unstructured{Object: content}
	}
	copied := store.ShallowCopy(obj)
	if accessor, ok := copied.(metav1.ObjectMetaAccessor); ok {
		if metadata, ok := accessor.GetObjectMeta().(*metav1.ObjectMeta); ok {
			*metadata = metav1.ObjectMeta{}
		}
	}
	return copied
}

// same compares two values as etcd would hold them, so an empty list equals none
// and times are whole seconds. Built-in types have protobuf, which is far quicker
// than reflection.
func same[T any](a, b T) bool {
	first, firstErr := encode(a)
	second, secondErr := encode(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// sameStatus is same for the statuses of two custom resources. A large type may offer a short cut.
func sameStatus(a, b store.Object) bool {
	if quick, ok := a.(interface{ PlainlyDiffers(store.Object) bool }); ok && quick.PlainlyDiffers(b) {
		return false
	}
	if _, untyped := a.(*unstructured.Unstructured); untyped {
		return same(a, b)
	}
	first, second := reflect.ValueOf(a).Elem().FieldByName("Status"), reflect.ValueOf(b).Elem().FieldByName("Status")
	return !first.IsValid() || same(first.Addr().Interface(), second.Addr().Interface())
}

func encode(value any) ([]byte, error) {
	// A custom type inherits Marshal from its ObjectMeta, for the metadata alone.
	if message, ok := value.(interface{ Marshal() ([]byte, error) }); ok && isBuiltInType(value) {
		return message.Marshal()
	}
	return json.Marshal(value)
}

func isBuiltInType(value any) bool {
	const prefix = "k8s.io/api/"
	pointer := reflect.ValueOf(value)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return false
	}
	return strings.HasPrefix(pointer.Type().Elem().PkgPath(), prefix)
}
