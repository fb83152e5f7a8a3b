package manifests

import (
	"iter"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// PodOf points into a pod, or into the pod template of a built-in workload. For
// any other object it gives nil.
func PodOf(obj client.Object) (*metav1.ObjectMeta, *corev1.PodSpec) {
	var template *corev1.PodTemplateSpec
	switch typed := obj.(type) {
	case *corev1.Pod:
		return &typed.ObjectMeta, &typed.Spec
	case *appsv1.Deployment:
		template = &typed.Spec.Template
	case *appsv1.ReplicaSet:
		template = &typed.Spec.Template
	case *appsv1.StatefulSet:
		template = &typed.Spec.Template
	case *appsv1.DaemonSet:
		template = &typed.Spec.Template
	case *batchv1.Job:
		template = &typed.Spec.Template
	case *batchv1.CronJob:
		template = &typed.Spec.JobTemplate.Spec.Template
	case *corev1.PodTemplate:
		template = &typed.Template
	case *corev1.ReplicationController:
		template = typed.Spec.Template
	}
	if template == nil {
		return nil, nil
	}
	return &template.ObjectMeta, &template.Spec
}

func containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
		for i := range spec.EphemeralContainers {
			if !yield((*corev1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon)) {
				return
			}
		}
	}
}

// Unbound copies a pod's spec without what its own life has added, to make more pods of.
func Unbound(pod *corev1.Pod) *corev1.PodSpec {
	spec := pod.Spec.DeepCopy()
	spec.NodeName, spec.EphemeralContainers = "", nil
	return spec
}
