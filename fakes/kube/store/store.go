// Package store is a cluster's etcd: indexed tables of objects that are never
// changed once stored. A write stores a new object, which may share every
// untouched part with the old one and with its siblings.
//
// The store keeps identity, versions, finalizers and watches. What a request
// means (defaulting, subresources, grace periods) is the API server's business.
package store

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// Object is any Kubernetes object. One of a kind that the scheme knows is
// stored typed, and need not have its TypeMeta; any other is Unstructured.
type Object = client.Object

// Store holds the objects of one cluster.
type Store struct {
	// Limits may be changed before the first write. Zero means none.
	Limits Limits
	// Lazy lets controllers that start later Defer writes. Whoever then reads past
	// the clients must Demand first.
	Lazy bool

	kernel   *kernel.Kernel
	draws    *draw.Source
	scheme   *runtime.Scheme
	kinds    map[schema.GroupKind]*Kind
	byType   map[reflect.Type]schema.GroupVersionKind
	revision uint64
	objects  int

	observers   []func(kind *Kind, old, current Object)
	undelivered []change
}

// New returns an empty store.
func New(k *kernel.Kernel, draws *draw.Source, scheme *runtime.Scheme) *Store {
	return &Store{
		kernel: k, draws: draws, scheme: scheme,
		kinds: map[schema.GroupKind]*Kind{}, byType: map[reflect.Type]schema.GroupVersionKind{},
	}
}

// Kernel is the clock that the store runs on.
func (s *Store) Kernel() *kernel.Kernel { return s.kernel }

// Draws is the cluster's source of seeded draws.
func (s *Store) Draws() *draw.Source { return s.draws }

// Scheme says which kinds are typed.
func (s *Store) Scheme() *runtime.Scheme { return s.scheme }

// Len is the number of objects of all kinds.
func (s *Store) Len() int { return s.objects }

// Revision is the resourceVersion of the latest write.
func (s *Store) Revision() uint64 { return s.revision }

// Kind returns the table for a group and kind, making it at first use. A table
// serves one version: the one first asked for.
func (s *Store) Kind(gvk schema.GroupVersionKind) *Kind {
	kind, ok := s.kinds[gvk.GroupKind()]
	if !ok {
		kind = newKind(s, gvk)
		s.kinds[gvk.GroupKind()] = kind
	}
	return kind
}

// Existing returns the table for a group and kind, or nil if it was never used.
func (s *Store) Existing(gk schema.GroupKind) *Kind { return s.kinds[gk] }

// GVK is the kind and version of obj.
func (s *Store) GVK(obj runtime.Object) (schema.GroupVersionKind, error) {
	if gvk, ok := s.byType[reflect.TypeOf(obj)]; ok {
		return gvk, nil
	}
	switch obj.(type) {
	case runtime.Unstructured, *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		return apiutil.GVKForObject(obj, s.scheme)
	}
	gvks, _, err := s.scheme.ObjectKinds(obj)
	if err != nil {
		// Like a clientset, the store needs no scheme for the types of Kubernetes itself.
		if gvks, _, _ = clientgoscheme.Scheme.ObjectKinds(obj); len(gvks) == 0 {
			return schema.GroupVersionKind{}, fmt.Errorf("the scheme has no kind for the type %T; add its API group to the scheme", obj)
		}
	}
	s.byType[reflect.TypeOf(obj)] = gvks[0]
	return gvks[0], nil
}

// KindOf returns the table that obj belongs in.
func (s *Store) KindOf(obj runtime.Object) (*Kind, error) {
	gvk, err := s.GVK(obj)
	if err != nil {
		return nil, err
	}
	return s.Kind(gvk), nil
}

// Kinds lists the tables by group and kind.
func (s *Store) Kinds() []*Kind {
	return slices.SortedFunc(maps.Values(s.kinds), func(a, b *Kind) int {
		return cmp.Or(cmp.Compare(a.GVK.Group, b.GVK.Group), cmp.Compare(a.GVK.Kind, b.GVK.Kind))
	})
}

// ShallowCopy copies the top-level struct of obj, so that its own fields can be
// set while its maps, slices and pointers stay shared. An Unstructured also gets
// its own metadata.
func ShallowCopy(obj Object) Object {
	if untyped, ok := obj.(*unstructured.Unstructured); ok {
		content := maps.Clone(untyped.Object)
		if metadata, ok := content["metadata"].(map[string]any); ok {
			content["metadata"] = maps.Clone(metadata)
		}
		return &unstructured.Unstructured{Object: content}
	}
	original := reflect.ValueOf(obj).Elem()
	duplicate := reflect.New(original.Type())
	duplicate.Elem().Set(original)
	copied, _ := duplicate.Interface().(Object)
	return copied
}
