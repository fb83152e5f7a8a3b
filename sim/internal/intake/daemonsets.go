package intake

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
)

// daemonSet infers where the set runs from where its pods are, because the
// controller overwrites a pod's own affinity with the name of its node.
func (f *family) daemonSet(b *batch) *appsv1.DaemonSet {
	meta, selector, template := f.parts(appsv1.ControllerRevisionHashLabelKey, "pod-template-generation")
	spec, hosts := &template.Spec, map[string]bool{}
	for _, pod := range f.pods {
		hosts[intendedNode(pod)] = true
	}
	var with, without []*corev1.Node
	for node := range each[*corev1.Node](b) {
		if hosts[node.Name] {
			with = append(with, node)
			maps.DeleteFunc(spec.NodeSelector, func(key, value string) bool { return node.Labels[key] != value })
		} else {
			without = append(without, node)
		}
	}
	without = slices.DeleteFunc(without, func(node *corev1.Node) bool { return !couldRun(spec, node) })
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{}
	}
	if spec.Affinity.NodeAffinity = nil; len(without) > 0 {
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{separate(with, without)},
		}}
	}
	if *spec.Affinity == (corev1.Affinity{}) {
		spec.Affinity = nil
	}
	return &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{
		Selector: selector, Template: template,
		UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
	}}
}

// intendedNode is where a DaemonSet's pod is, or waits to be.
func intendedNode(pod *corev1.Pod) string {
	if affinity := pod.Spec.Affinity; pod.Spec.NodeName == "" && affinity != nil && affinity.NodeAffinity != nil {
		if required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
			for _, term := range required.NodeSelectorTerms {
				if len(term.MatchFields) > 0 && len(term.MatchFields[0].Values) > 0 {
					return term.MatchFields[0].Values[0]
				}
			}
		}
	}
	return pod.Spec.NodeName
}

func couldRun(spec *corev1.PodSpec, node *corev1.Node) bool {
	for key, value := range spec.NodeSelector {
		if node.Labels[key] != value {
			return false
		}
	}
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && nodestate.Toleration(spec.Tolerations, &taint) == nil {
			return false
		}
	}
	return true
}

// separate matches the first nodes and not the second. Where it can, it goes by what
// new nodes inherit, so that a set that runs on one pool grows with that pool alone.
func separate(with, without []*corev1.Node) (term corev1.NodeSelectorTerm) {
	inherited := []string{corev1.LabelInstanceTypeStable, corev1.LabelArchStable, corev1.LabelOSStable}
	for _, key := range slices.Concat(manifests.PoolLabels, inherited) {
		values := map[string]bool{}
		for _, node := range with {
			values[node.Labels[key]] = true
		}
		if len(with) > 0 && !values[""] && !slices.ContainsFunc(without, func(node *corev1.Node) bool { return values[node.Labels[key]] }) {
			term.MatchExpressions = []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: slices.Sorted(maps.Keys(values))}}
			return term
		}
	}
	for _, node := range without {
		term.MatchFields = append(term.MatchFields, corev1.NodeSelectorRequirement{
			Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{node.Name},
		})
	}
	return term
}
