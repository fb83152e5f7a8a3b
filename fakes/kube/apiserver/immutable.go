package apiserver

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

func validateFinalizers(obj, old store.Object) field.ErrorList {
	if old.GetDeletionTimestamp() == nil {
		return nil
	}
	return apivalidation.ValidateNoNewFinalizers(obj.GetFinalizers(), old.GetFinalizers(), field.NewPath("metadata", "finalizers"))
}

// validateChange refuses changes to immutable fields. It never quotes a value,
// which might be a secret.
func validateChange(obj, old store.Object) field.ErrorList {
	switch obj := obj.(type) {
	case *corev1.Pod:
		return validatePodChange(obj, as(old, obj))
	case *corev1.Service:
		if was := as(old, obj).Spec.ClusterIP; was != "" && obj.Spec.Type != corev1.ServiceTypeExternalName {
			return unchanged(obj.Spec.ClusterIP, was, "spec", "clusterIP")
		}
	case *corev1.ConfigMap:
		if was := as(old, obj); ptr.Deref(was.Immutable, false) {
			return unchanged(body(obj), body(was), "data")
		}
	case *corev1.Secret:
		was := as(old, obj)
		if ptr.Deref(was.Immutable, false) {
			return unchanged(body(obj), body(was), "data")
		}
		return unchanged(obj.Type, was.Type, "type")
	case *corev1.PersistentVolumeClaim:
		return validateClaimChange(obj.Spec, as(old, obj).Spec)
	case *appsv1.Deployment:
		return unchanged(obj.Spec.Selector, as(old, obj).Spec.Selector, "spec", "selector")
	case *appsv1.ReplicaSet:
		return unchanged(obj.Spec.Selector, as(old, obj).Spec.Selector, "spec", "selector")
	case *appsv1.DaemonSet:
		return unchanged(obj.Spec.Selector, as(old, obj).Spec.Selector, "spec", "selector")
	case *appsv1.StatefulSet:
		return validateStatefulSetChange(obj.Spec, as(old, obj).Spec)
	case *batchv1.Job:
		return validateJobChange(&obj.Spec, &as(old, obj).Spec)
	case *schedulingv1.PriorityClass:
		return unchanged(obj.Value, as(old, obj).Value, "value")
	}
	return nil
}

// as gives obj the type of its second argument, an object of the same table.
func as[P store.Object](obj store.Object, _ P) P {
	typed, _ := obj.(P)
	return typed
}

func unchanged[T any](value, was T, name string, more ...string) field.ErrorList {
	if same(value, was) {
		return nil
	}
	return field.ErrorList{field.Invalid(field.NewPath(name, more...), field.OmitValueType{}, apivalidation.FieldImmutableErrorMsg)}
}

// validatePodChange copies what may change onto the old spec, which must then equal the new.
func validatePodChange(pod, old *corev1.Pod) field.ErrorList {
	allowed := old.DeepCopy()
	defaultPod(allowed)
	spec, wanted := &allowed.Spec, &pod.Spec
	for i := range min(len(spec.Containers), len(wanted.Containers)) {
		spec.Containers[i].Image = wanted.Containers[i].Image
	}
	for i := range min(len(spec.InitContainers), len(wanted.InitContainers)) {
		spec.InitContainers[i].Image = wanted.InitContainers[i].Image
	}
	spec.ActiveDeadlineSeconds = wanted.ActiveDeadlineSeconds
	if len(spec.SchedulingGates) > 0 {
		spec.NodeSelector, spec.Affinity = wanted.NodeSelector, wanted.Affinity
	}
	if !slices.ContainsFunc(wanted.SchedulingGates, func(gate corev1.PodSchedulingGate) bool { return !slices.Contains(spec.SchedulingGates, gate) }) {
		spec.SchedulingGates = wanted.SchedulingGates
	}
	dropped := func(had corev1.Toleration) bool {
		return !slices.ContainsFunc(wanted.Tolerations, func(has corev1.Toleration) bool { return has.MatchToleration(&had) })
	}
	if !slices.ContainsFunc(spec.Tolerations, dropped) {
		spec.Tolerations = wanted.Tolerations
	}
	if same(spec, wanted) {
		return nil
	}
	return field.ErrorList{field.Forbidden(field.NewPath("spec"),
		"pod updates may only change images and activeDeadlineSeconds, add tolerations, or remove scheduling gates")}
}

func validateClaimChange(spec, was corev1.PersistentVolumeClaimSpec) field.ErrorList {
	was.Resources, was.VolumeAttributesClassName = spec.Resources, spec.VolumeAttributesClassName
	setDefault(&was.VolumeName, spec.VolumeName)
	setDefault(&was.StorageClassName, spec.StorageClassName)
	return unchanged(&spec, &was, "spec")
}

func validateStatefulSetChange(spec, was appsv1.StatefulSetSpec) field.ErrorList {
	return slices.Concat(
		unchanged(spec.Selector, was.Selector, "spec", "selector"),
		unchanged(spec.ServiceName, was.ServiceName, "spec", "serviceName"),
		unchanged(spec.PodManagementPolicy, was.PodManagementPolicy, "spec", "podManagementPolicy"),
		unchanged(&corev1.PersistentVolumeClaimList{Items: spec.VolumeClaimTemplates}, &corev1.PersistentVolumeClaimList{Items: was.VolumeClaimTemplates},
			"spec", "volumeClaimTemplates"),
	)
}

func validateJobChange(spec, was *batchv1.JobSpec) field.ErrorList {
	problems := unchanged(spec.Selector, was.Selector, "spec", "selector")
	if ptr.Deref(spec.CompletionMode, "") != batchv1.IndexedCompletion {
		problems = append(problems, unchanged(spec.Completions, was.Completions, "spec", "completions")...)
	}
	if !ptr.Deref(was.Suspend, false) {
		problems = append(problems, unchanged(&spec.Template, &was.Template, "spec", "template")...)
	}
	return problems
}
