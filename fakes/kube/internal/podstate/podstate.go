// Package podstate holds what several built-in controllers need to write the
// status of pods and nodes.
package podstate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/unchanged"
)

// Restarts is the highest restart count among the pod's containers.
func Restarts(pod *corev1.Pod) (most int32) {
	for i := range pod.Status.ContainerStatuses {
		most = max(most, pod.Status.ContainerStatuses[i].RestartCount)
	}
	return most
}

// Status is a truth value as conditions spell it.
func Status(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

// SetConditions gives a pod that is being edited a new list with these conditions
// in it. One whose status does not change keeps its transition time.
func SetConditions(pod *corev1.Pod, now metav1.Time, conditions ...corev1.PodCondition) {
	before, added := pod.Status.Conditions, 0
	for i := range conditions {
		if podkind.Condition(pod, conditions[i].Type) == nil {
			added++
		}
	}
	pod.Status.Conditions = append(make([]corev1.PodCondition, 0, len(before)+added), before...)
	for _, condition := range conditions {
		condition.LastTransitionTime = now
		existing := podkind.Condition(pod, condition.Type)
		if existing == nil {
			pod.Status.Conditions = append(pod.Status.Conditions, condition)
			continue
		}
		if existing.Status == condition.Status {
			condition.LastTransitionTime = existing.LastTransitionTime
		}
		*existing = condition
	}
}

// Stamp is SetConditions for one condition and many pods. Those that had the same
// list go on sharing one, which spares memory and the processor's caches. The zero value is ready.
type Stamp struct {
	condition     corev1.PodCondition
	before, after []corev1.PodCondition
}

// Set gives a pod that is being edited the condition.
func (s *Stamp) Set(pod *corev1.Pod, now metav1.Time, condition corev1.PodCondition) {
	before := pod.Status.Conditions
	if condition.LastTransitionTime = now; condition != s.condition || !unchanged.List(before, s.before) && !slices.Equal(before, s.before) {
		SetConditions(pod, now, condition)
		*s = Stamp{condition, before, pod.Status.Conditions}
	}
	pod.Status.Conditions = s.after
}

// Disruption is the condition that says why a pod is being taken away.
func Disruption(reason, message string) corev1.PodCondition {
	return corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason, Message: message}
}

// SetNodeConditions is SetConditions for a node.
func SetNodeConditions(node *corev1.Node, now metav1.Time, conditions ...corev1.NodeCondition) {
	list := slices.Clone(node.Status.Conditions)
	for _, condition := range conditions {
		condition.LastHeartbeatTime, condition.LastTransitionTime = now, now
		at := slices.IndexFunc(list, func(c corev1.NodeCondition) bool { return c.Type == condition.Type })
		if at < 0 {
			list = append(list, condition)
			continue
		}
		if list[at].Status == condition.Status {
			condition.LastTransitionTime = list[at].LastTransitionTime
		}
		list[at] = condition
	}
	node.Status.Conditions = list
}

// Seconds converts one of the API's counts of seconds, without overflowing.
func Seconds[N int32 | int64](n N) time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(min(int64(n), century)) * time.Second
}
