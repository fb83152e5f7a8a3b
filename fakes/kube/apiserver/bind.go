package apiserver

import (
	"fmt"
	"slices"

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
	s.setCondition(&bound, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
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

// setCondition gives pod a new list of conditions, as the old one may be shared.
func (s *Server) setCondition(pod *corev1.Pod, condition corev1.PodCondition) {
	conditions := append(make([]corev1.PodCondition, 0, len(pod.Status.Conditions)+1), pod.Status.Conditions...)
	condition.LastTransitionTime = s.store.Timestamp()
	at := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == condition.Type })
	if at < 0 {
		conditions = append(conditions, condition)
	} else {
		if conditions[at].Status == condition.Status {
			condition.LastTransitionTime = conditions[at].LastTransitionTime
		}
		conditions[at] = condition
	}
	pod.Status.Conditions = conditions
}
