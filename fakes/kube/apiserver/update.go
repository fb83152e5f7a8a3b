package apiserver

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Update replaces an object, but for its status. An update that changes nothing
// keeps the resourceVersion and wakes no watcher.
func (s *Server) Update(obj store.Object) error {
	kind, old, obj, err := s.current(obj)
	if err != nil {
		return err
	}
	t := s.traitsOf(kind)
	keepIdentity(obj, old)
	if t.statusApart {
		shareStatus(obj, nil)
	}
	Default(obj)
	if t.statusApart {
		shareStatus(obj, old)
	}
	if err := s.keepAssigned(obj, old); err != nil {
		return err
	}
	problems := append(s.validateMetadata(kind, obj), validateFinalizers(obj, old)...)
	changed := !same(body(obj), body(old))
	if changed {
		problems = append(append(problems, validate(obj)...), validateChange(obj, old)...)
	}
	if err := invalid(kind, obj, problems); err != nil {
		return err
	}
	// A Deployment's annotations are copied to its ReplicaSets, so they count as spec.
	if _, ok := obj.(*appsv1.Deployment); ok && !maps.Equal(obj.GetAnnotations(), old.GetAnnotations()) {
		changed = true
	}
	if changed && t.generations {
		obj.SetGeneration(old.GetGeneration() + 1)
	}
	if !changed && same(obj, old) {
		return nil
	}
	if store.Finalized(obj) && !s.dryRun {
		// Watchers never see the object without its last finalizer.
		kind.Remove(store.KeyOf(obj))
		return nil
	}
	s.learn(kind, obj)
	return s.replace(kind, obj)
}

// UpdateStatus replaces the status of an object. Built-in kinds also take their
// labels and annotations this way, and custom resources do not.
func (s *Server) UpdateStatus(obj store.Object) error {
	kind, old, obj, err := s.current(obj)
	if err != nil {
		return err
	}
	t := s.traitsOf(kind)
	if !t.statusApart {
		return apierrors.NewNotFound(kind.Resource, obj.GetName())
	}
	updated := store.ShallowCopy(old)
	shareStatus(updated, obj)
	if !t.custom {
		// Maps that are unchanged stay the ones that replicas share.
		if !maps.Equal(obj.GetAnnotations(), old.GetAnnotations()) {
			updated.SetAnnotations(obj.GetAnnotations())
		}
		if _, ok := obj.(*appsv1.Deployment); !ok && !maps.Equal(obj.GetLabels(), old.GetLabels()) {
			updated.SetLabels(obj.GetLabels())
		}
	}
	overwrite(obj, updated)
	switch obj := obj.(type) {
	case *corev1.Node:
		defaultNode(obj)
	case *corev1.Pod:
		stored, _ := old.(*corev1.Pod)
		setDefault(&obj.Status.QOSClass, stored.Status.QOSClass)
		// This spares encoding the spec, and mostly the status too.
		if !slices.EqualFunc(obj.Status.Conditions, stored.Status.Conditions, sameMessage) || !same(&obj.Status, &stored.Status) {
			return s.replace(kind, obj)
		}
	}
	if t.custom && sameStatus(obj, old) || !t.custom && same(obj, old) {
		return nil
	}
	return s.replace(kind, obj)
}

func sameMessage(a, b corev1.PodCondition) bool { return a.Message == b.Message }

// current finds the stored object that a request to update would replace.
func (s *Server) current(request store.Object) (kind *store.Kind, old, obj store.Object, err error) {
	if kind, obj, err = s.Stored(request); err != nil {
		return nil, nil, nil, err
	}
	s.place(kind, obj)
	if old = kind.Get(store.KeyOf(obj)); old == nil {
		return nil, nil, nil, apierrors.NewNotFound(kind.Resource, obj.GetName())
	}
	if err := checkUID(kind, old, obj.GetUID()); err != nil {
		return nil, nil, nil, err
	}
	if version := obj.GetResourceVersion(); version != "" && version != old.GetResourceVersion() {
		return nil, nil, nil, apierrors.NewConflict(kind.Resource, obj.GetName(), store.ErrStale)
	}
	return kind, old, obj, nil
}

func checkUID(kind *store.Kind, stored store.Object, uid types.UID) error {
	if uid == "" || uid == stored.GetUID() {
		return nil
	}
	return apierrors.NewConflict(kind.Resource, stored.GetName(),
		fmt.Errorf("precondition failed: UID in precondition: %s, UID in object meta: %s", uid, stored.GetUID()))
}

func keepIdentity(obj, old store.Object) {
	obj.SetUID(old.GetUID())
	obj.SetResourceVersion(old.GetResourceVersion())
	obj.SetGeneration(old.GetGeneration())
	obj.SetCreationTimestamp(old.GetCreationTimestamp())
	obj.SetDeletionTimestamp(old.GetDeletionTimestamp())
	obj.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	obj.SetManagedFields(old.GetManagedFields())
	if _, untyped := obj.(*unstructured.Unstructured); !untyped {
		obj.GetObjectKind().SetGroupVersionKind(old.GetObjectKind().GroupVersionKind())
	}
}

// keepAssigned carries over what the server gave to old and obj leaves out.
func (s *Server) keepAssigned(obj, old store.Object) error {
	switch obj := obj.(type) {
	case *corev1.Service:
		stored, _ := old.(*corev1.Service)
		return s.allocateService(obj, stored)
	case *corev1.Namespace:
		stored, _ := old.(*corev1.Namespace)
		obj.Spec.Finalizers = stored.Spec.Finalizers
	case *corev1.Pod:
		stored, _ := old.(*corev1.Pod)
		if len(obj.Spec.Tolerations) < len(stored.Spec.Tolerations) {
			TolerateLostNodes(&obj.Spec)
		}
		setDefault(&obj.Spec.Priority, stored.Spec.Priority)
		setDefault(&obj.Spec.PreemptionPolicy, stored.Spec.PreemptionPolicy)
	}
	return nil
}
