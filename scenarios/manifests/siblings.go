package manifests

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// siblings holds the latest pod of each owner. Replicas differ in little but name,
// node and status, and sharing the rest more than halves a dump in memory.
type siblings map[[2]string]*corev1.Pod

func (s siblings) share(obj client.Object) {
	pod, ok := obj.(*corev1.Pod)
	if !ok || len(pod.OwnerReferences) == 0 {
		return
	}
	key := [2]string{pod.Namespace, pod.OwnerReferences[0].Name}
	if elder := s[key]; elder != nil {
		if maps.Equal(pod.Labels, elder.Labels) {
			pod.Labels = elder.Labels
		}
		if maps.Equal(pod.Annotations, elder.Annotations) {
			pod.Annotations = elder.Annotations
		}
		shareIfEqual(&pod.OwnerReferences, &elder.OwnerReferences)
		shareIfEqual(&pod.Spec.Containers, &elder.Spec.Containers)
		shareIfEqual(&pod.Spec.InitContainers, &elder.Spec.InitContainers)
		shareIfEqual(&pod.Spec.Volumes, &elder.Spec.Volumes)
		shareIfEqual(&pod.Spec.Tolerations, &elder.Spec.Tolerations)
		shareIfEqual(&pod.Spec.Affinity, &elder.Spec.Affinity)
		shareIfEqual(&pod.Spec.NodeSelector, &elder.Spec.NodeSelector)
		shareIfEqual(&pod.Spec.TopologySpreadConstraints, &elder.Spec.TopologySpreadConstraints)
	}
	s[key] = pod
}

func shareIfEqual[T any](own, elder *T) {
	if reflect.DeepEqual(own, elder) {
		*own = *elder
	}
}

// dropTokenVolume undoes what admission adds to every pod under a random name,
// which would make each replica differ from its template and its siblings.
func dropTokenVolume(pod *corev1.Pod) {
	isToken := func(name string) bool { return strings.HasPrefix(name, "kube-api-access-") }
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return isToken(v.Name) })
	if len(pod.Spec.Volumes) == 0 {
		pod.Spec.Volumes = nil
	}
	for container := range containers(&pod.Spec) {
		container.VolumeMounts = slices.DeleteFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return isToken(m.Name) })
		if len(container.VolumeMounts) == 0 {
			container.VolumeMounts = nil
		}
	}
}
