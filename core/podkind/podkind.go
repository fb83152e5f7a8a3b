// Package podkind tells apart the pods that whoever empties a node must treat differently.
package podkind

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
