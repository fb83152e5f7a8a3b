package apiserver

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Delete removes the object that obj names, or marks it as terminating if it has
// a grace period or finalizers. It only reads obj. With no propagation policy,
// dependents go in the background, as with kubectl.
func (s *Server) Delete(obj store.Object, options metav1.DeleteOptions) error {
	gvk, err := s.store.GVK(obj)
	if err != nil {
		return err
	}
	kind := s.Table(gvk)
	old := kind.Get(s.Key(kind, obj.GetNamespace(), obj.GetName()))
	if old == nil {
		return apierrors.NewNotFound(kind.Resource, obj.GetName())
	}
	if err := checkPreconditions(kind, old, options.Preconditions); err != nil {
		return err
	}
	if s.dryRun || len(options.DryRun) > 0 {
		return nil
	}
	if namespace, ok := old.(*corev1.Namespace); ok {
		return s.deleteNamespace(namespace)
	}
	return s.terminate(kind, old, options)
}

func checkPreconditions(kind *store.Kind, stored store.Object, wanted *metav1.Preconditions) error {
	if wanted == nil {
		return nil
	}
	if version := wanted.ResourceVersion; version != nil && *version != stored.GetResourceVersion() {
		return apierrors.NewConflict(kind.Resource, stored.GetName(),
			fmt.Errorf("precondition failed: ResourceVersion in precondition: %s, in object meta: %s", *version, stored.GetResourceVersion()))
	}
	return checkUID(kind, stored, ptr.Deref(wanted.UID, ""))
}

func (s *Server) terminate(kind *store.Kind, old store.Object, options metav1.DeleteOptions) error {
	marked := store.ShallowCopy(old)
	if !s.markDeleted(marked, options) {
		return nil
	}
	// Watchers see a pod marked before it goes, even with no grace period.
	if _, pod := old.(*corev1.Pod); !pod && len(marked.GetFinalizers()) == 0 {
		kind.Remove(store.KeyOf(old))
		return nil
	}
	return kind.Update(marked)
}

// markDeleted changes a copy of a stored object, unless an earlier deletion stands.
func (s *Server) markDeleted(obj store.Object, options metav1.DeleteOptions) (changed bool) {
	since, grace := s.store.Timestamp().Time, gracePeriod(obj, options.GracePeriodSeconds)
	finalizers := withPropagation(obj.GetFinalizers(), options)
	if deadline := obj.GetDeletionTimestamp(); deadline != nil {
		// A later request can only shorten the grace period, which still counts from the first.
		earlier := ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0)
		if earlier > 0 && (options.GracePeriodSeconds == nil || *options.GracePeriodSeconds >= earlier) {
			return false
		}
		if earlier == 0 && len(finalizers) > 0 && slices.Equal(finalizers, obj.GetFinalizers()) {
			return false
		}
		since, grace = deadline.Add(-time.Duration(earlier)*time.Second), min(grace, earlier)
	} else if obj.GetGeneration() > 0 {
		obj.SetGeneration(obj.GetGeneration() + 1)
	}
	obj.SetFinalizers(finalizers)
	obj.SetDeletionTimestamp(&metav1.Time{Time: since.Add(time.Duration(grace) * time.Second)})
	obj.SetDeletionGracePeriodSeconds(&grace)
	return true
}

// gracePeriod is in seconds. Only a pod that a kubelet may be running has one.
func gracePeriod(obj store.Object, requested *int64) int64 {
	pod, ok := obj.(*corev1.Pod)
	if !ok || pod.Spec.NodeName == "" || podkind.Finished(pod) {
		return 0
	}
	grace := ptr.Deref(requested, ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
	if grace < 0 {
		return 1
	}
	return grace
}

// withPropagation returns finalizers with the garbage collector's own set to the policy.
func withPropagation(finalizers []string, options metav1.DeleteOptions) []string {
	if options.PropagationPolicy == nil {
		return finalizers
	}
	finalizers = slices.DeleteFunc(slices.Clone(finalizers), func(name string) bool {
		return name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
	})
	switch *options.PropagationPolicy {
	case metav1.DeletePropagationOrphan:
		return append(finalizers, metav1.FinalizerOrphanDependents)
	case metav1.DeletePropagationForeground:
		return append(finalizers, metav1.FinalizerDeleteDependents)
	}
	return finalizers
}
