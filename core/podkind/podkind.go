// Package podkind answers the questions that controllers, fakes and reports all ask of a pod.
package podkind

import (
	"iter"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"

	"github.com/fleetsim/fleetsim/core/unchanged"
)

// Static tells whether the pod mirrors a file on its node.
func Static(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror || len(pod.OwnerReferences) == 1 && pod.OwnerReferences[0].Kind == "Node"
}

// Daemon tells whether a DaemonSet controls the pod.
func Daemon(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

// OfNode tells whether the pod comes and goes with its node.
func OfNode(pod *corev1.Pod) bool { return Static(pod) || Daemon(pod) }

// Finished tells whether the pod has succeeded or failed.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Active tells whether the pod is neither finished nor being deleted.
func Active(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !Finished(pod) }

// Condition returns the pod's condition of that type, or nil.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == kind {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// Holds tells whether the pod's condition of that type is True.
func Holds(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	condition := Condition(pod, kind)
	return condition != nil && condition.Status == corev1.ConditionTrue
}

// Ready tells whether the API shows the pod as Ready. A nil pod is not.
func Ready(pod *corev1.Pod) bool { return pod != nil && Holds(pod, corev1.PodReady) }

// ReadySince is when the pod last became Ready or stopped being so, or the zero time.
func ReadySince(pod *corev1.Pod) time.Time {
	if ready := Condition(pod, corev1.PodReady); ready != nil {
		return ready.LastTransitionTime.Time
	}
	return time.Time{}
}

// Claims yields the names of the pod's claims, each with whether it is made for an ephemeral volume.
func Claims(pod *corev1.Pod) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for i := range pod.Spec.Volumes {
			v := &pod.Spec.Volumes[i]
			if v.PersistentVolumeClaim != nil && !yield(v.PersistentVolumeClaim.ClaimName, false) ||
				v.Ephemeral != nil && !yield(ephemeral.VolumeClaimName(pod, v), true) {
				return
			}
		}
	}
}

// Key is the pod's namespace and name.
func Key(pod *corev1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
}

// SameButForStatus tells that a write has changed a pod's status, node or deletion at most.
// It relies on shared parts, so it may be false although nothing else differs.
func SameButForStatus(a, b *corev1.Pod) bool {
	return unchanged.List(a.OwnerReferences, b.OwnerReferences) &&
		unchanged.List(a.Spec.Containers, b.Spec.Containers) && unchanged.List(a.Spec.Tolerations, b.Spec.Tolerations) &&
		a.Spec.Affinity == b.Spec.Affinity && unchanged.Labels(a.Spec.NodeSelector, b.Spec.NodeSelector) &&
		unchanged.Labels(a.Labels, b.Labels) && unchanged.Labels(a.Annotations, b.Annotations)
}

// ByKey orders pods by namespace, then name.
func ByKey(a, b *corev1.Pod) int {
	if a.Namespace != b.Namespace {
		return strings.Compare(a.Namespace, b.Namespace)
	}
	return strings.Compare(a.Name, b.Name)
}
