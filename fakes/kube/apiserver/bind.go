package apiserver

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Bind assigns the pod that pod names to a node, which need not exist. It only
// reads pod, whose UID, if set, must be the stored one.
func (s *Server) Bind(pod *corev1.Pod, nodeName string) error {
	old := s.pods.Get(pod.Namespace, pod.Name)
	if old == nil {
		return apierrors.NewNotFound(s.pods.Resource, pod.Name)
	}
	if nodeName == "" {
		return apierrors.NewBadRequest("target.name: Required value")
	}
	if err := checkUID(s.pods.Kind, old, pod.UID); err != nil {
		return err
	}
	if err := bindable(old); err != nil {
		return apierrors.NewConflict(schema.GroupResource{Resource: "pods/binding"}, pod.Name, err)
	}
	bound := *old
	bound.Spec.NodeName = nodeName
	s.bound.Set(&bound, s.store.Timestamp(), corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
	return s.replace(s.pods.Kind, &bound)
}

func bindable(pod *corev1.Pod) error {
	switch {
	case pod.DeletionTimestamp != nil:
		return fmt.Errorf("pod %s is being deleted, cannot be assigned to a host", pod.Name)
	case pod.Spec.NodeName != "":
		return fmt.Errorf("pod %s is already assigned to node %q", pod.Name, pod.Spec.NodeName)
	case len(pod.Spec.SchedulingGates) > 0:
		return fmt.Errorf("pod %s has non-empty .spec.schedulingGates", pod.Name)
	}
	return nil
}
