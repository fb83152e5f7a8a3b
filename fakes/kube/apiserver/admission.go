package apiserver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// AdmitPod makes pod what Create would store, but for its name, UID and times.
// A workload controller calls it once on a deep copy of its template, with the
// namespace and labels set, and stores replicas that share the result.
func (s *Server) AdmitPod(pod *corev1.Pod) error {
	pod.Generation = 1
	defaultPod(pod)
	if err := s.admit(s.pods.Kind, pod); err != nil {
		return err
	}
	return invalid(s.pods.Kind, pod, validatePodSpec(&pod.Spec, field.NewPath("spec")))
}

func (s *Server) admitPod(pod *corev1.Pod) error {
	for _, step := range []func(*corev1.Pod) error{s.applyLimitRanges, s.resolvePriority, s.applyRuntimeClass} {
		if err := step(pod); err != nil {
			return apierrors.NewForbidden(s.pods.Resource, cmp.Or(pod.Name, pod.GenerateName), err)
		}
	}
	TolerateLostNodes(&pod.Spec)
	mergeLabelKeys(pod)
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: qosClass(&pod.Spec)}
	if len(pod.Spec.SchedulingGates) > 0 {
		podstate.SetConditions(pod, s.store.Timestamp(), corev1.PodCondition{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonSchedulingGated,
			Message: "Scheduling is blocked due to non-empty scheduling gates",
		})
	}
	return nil
}

// SystemPriority gives the value of a priority class that every cluster has.
func SystemPriority(class string) (int32, bool) {
	switch class {
	case "system-cluster-critical":
		return 2_000_000_000, true
	case "system-node-critical":
		return 2_000_001_000, true
	}
	return 0, false
}

// resolvePriority keeps a priority that is given with no class. Kubernetes refuses
// that, but it can mean only one thing, and it spares a scenario the class.
func (s *Server) resolvePriority(pod *corev1.Pod) error {
	spec := &pod.Spec
	class := s.priorityClass(spec.PriorityClassName)
	switch {
	case spec.PriorityClassName == "" && (class == nil || ptr.Deref(spec.Priority, class.Value) != class.Value):
		pointDefault(&spec.Priority, 0)
		pointDefault(&spec.PreemptionPolicy, corev1.PreemptLowerPriority)
		return nil
	case class == nil:
		return fmt.Errorf("no PriorityClass with name %s was found", spec.PriorityClassName)
	case ptr.Deref(spec.Priority, class.Value) != class.Value:
		return fmt.Errorf("the integer value of priority (%d) must not be provided in pod spec; PriorityClass %s gives %d", *spec.Priority, class.Name, class.Value)
	}
	spec.PriorityClassName, spec.Priority = class.Name, new(class.Value)
	pointDefault(&spec.PreemptionPolicy, ptr.Deref(class.PreemptionPolicy, corev1.PreemptLowerPriority))
	return nil
}

// priorityClass finds a class by name, or for no name the lowest global default.
func (s *Server) priorityClass(name string) *schedulingv1.PriorityClass {
	if value, ok := SystemPriority(name); ok {
		return &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: value}
	}
	classes := store.Of[schedulingv1.PriorityClass](s.store)
	if name != "" {
		return classes.Get("", name)
	}
	var lowest *schedulingv1.PriorityClass
	for _, class := range classes.List() {
		if class.GlobalDefault && (lowest == nil || class.Value < lowest.Value) {
			lowest = class
		}
	}
	return lowest
}

// applyRuntimeClass lets a missing class pass, as dumps seldom include them.
func (s *Server) applyRuntimeClass(pod *corev1.Pod) error {
	if pod.Spec.RuntimeClassName == nil {
		return nil
	}
	class := store.Of[nodev1.RuntimeClass](s.store).Get("", *pod.Spec.RuntimeClassName)
	if class == nil {
		return nil
	}
	if class.Overhead != nil {
		pod.Spec.Overhead = class.Overhead.PodFixed
	}
	if class.Scheduling == nil {
		return nil
	}
	if labels.Conflicts(class.Scheduling.NodeSelector, pod.Spec.NodeSelector) {
		return fmt.Errorf("its nodeSelector conflicts with that of RuntimeClass %s", class.Name)
	}
	pod.Spec.NodeSelector = labels.Merge(class.Scheduling.NodeSelector, pod.Spec.NodeSelector)
	for _, wanted := range class.Scheduling.Tolerations {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(has corev1.Toleration) bool { return has.MatchToleration(&wanted) }) {
			pod.Spec.Tolerations = append(slices.Clip(pod.Spec.Tolerations), wanted)
		}
	}
	return nil
}

// TolerateLostNodes lets a pod stay 300 s on a node that is not ready or is silent,
// unless it says otherwise. It never writes into the list that spec had.
func TolerateLostNodes(spec *corev1.PodSpec) {
	tolerateBriefly(spec, corev1.TaintNodeNotReady)
	tolerateBriefly(spec, corev1.TaintNodeUnreachable)
}

func tolerateBriefly(spec *corev1.PodSpec, taint string) {
	for _, has := range spec.Tolerations {
		if (has.Key == taint || has.Key == "") && (has.Effect == corev1.TaintEffectNoExecute || has.Effect == "") {
			return
		}
	}
	spec.Tolerations = append(slices.Clip(spec.Tolerations), corev1.Toleration{
		Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
	})
}

// mergeLabelKeys writes the pod's own values for matchLabelKeys and
// mismatchLabelKeys into the selectors, which is where the scheduler reads them.
func mergeLabelKeys(pod *corev1.Pod) {
	merge := func(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			value, labelled := pod.Labels[key]
			if selector == nil || !labelled {
				continue
			}
			wanted := metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}}
			if !slices.ContainsFunc(selector.MatchExpressions, func(has metav1.LabelSelectorRequirement) bool { return same(has, wanted) }) {
				selector.MatchExpressions = append(slices.Clip(selector.MatchExpressions), wanted)
			}
		}
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		merge(constraint.LabelSelector, constraint.MatchLabelKeys, metav1.LabelSelectorOpIn)
	}
	for _, term := range affinityTerms(pod.Spec.Affinity) {
		merge(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
		merge(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	}
}

// affinityTerms lists the terms of pod affinity and anti-affinity, required or preferred.
func affinityTerms(affinity *corev1.Affinity) []corev1.PodAffinityTerm {
	if affinity == nil {
		return nil
	}
	var terms []corev1.PodAffinityTerm
	for _, rules := range []*corev1.PodAffinity{affinity.PodAffinity, (*corev1.PodAffinity)(affinity.PodAntiAffinity)} {
		if rules == nil {
			continue
		}
		terms = append(terms, rules.RequiredDuringSchedulingIgnoredDuringExecution...)
		for _, weighted := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, weighted.PodAffinityTerm)
		}
	}
	return terms
}

func qosClass(spec *corev1.PodSpec) corev1.PodQOSClass {
	guaranteed, asks := true, false
	judge := func(resources *corev1.ResourceRequirements) {
		for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := resources.Requests[name], resources.Limits[name]
			asks = asks || !request.IsZero() || !limit.IsZero()
			guaranteed = guaranteed && !limit.IsZero() && request.Cmp(limit) == 0
		}
	}
	if own := spec.Resources; own != nil && len(own.Requests)+len(own.Limits) > 0 {
		judge(own)
	} else {
		for container := range containers(spec) {
			judge(&container.Resources)
		}
	}
	switch {
	case !asks:
		return corev1.PodQOSBestEffort
	case guaranteed:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}

// chooseStorageClass gives a claim that names no class the newest default one.
func (s *Server) chooseStorageClass(claim *corev1.PersistentVolumeClaim) {
	if claim.Spec.StorageClassName != nil {
		return
	}
	if class := s.DefaultStorageClass(); class != nil {
		claim.Spec.StorageClassName = new(class.Name)
	}
}

// DefaultStorageClass is the newest class that is marked as the default, or nil.
func (s *Server) DefaultStorageClass() *storagev1.StorageClass {
	var newest *storagev1.StorageClass
	for _, class := range store.Of[storagev1.StorageClass](s.store).List() {
		isDefault := class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
		if isDefault && (newest == nil || newest.CreationTimestamp.Before(&class.CreationTimestamp)) {
			newest = class
		}
	}
	return newest
}

func sortedNames(list corev1.ResourceList) []corev1.ResourceName {
	return slices.Sorted(maps.Keys(list))
}
