package daemonset

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/nodestate"
)

// suits tells whether a node should get a pod, and whether one that it has may stay.
func (s *state) suits(spec *corev1.PodSpec, node *corev1.Node) (wanted, mayStay bool) {
	if node == nil || spec.NodeName != "" && spec.NodeName != node.Name {
		return false, false
	}
	matches, _ := s.affinity.Match(node)
	mayStay = matches && nodestate.Tolerates(s.tolerations, node, corev1.TaintEffectNoExecute)
	return mayStay && nodestate.Tolerates(s.tolerations, node, corev1.TaintEffectNoSchedule), mayStay
}

// tolerationsOf adds those that let a daemon stay on, and come to, a node in trouble.
func tolerationsOf(spec *corev1.PodSpec) []corev1.Toleration {
	tolerations := slices.Clone(spec.Tolerations)
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			wanted := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
			if at := slices.IndexFunc(tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&wanted) }); at >= 0 {
				tolerations[at] = wanted
			} else {
				tolerations = append(tolerations, wanted)
			}
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	add(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if spec.HostNetwork {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return slices.Clip(tolerations)
}

// pinned replaces the required node affinity with the name of one node.
func pinned(shared *corev1.Affinity, node string) *corev1.Affinity {
	affinity := ptr.Deref(shared, corev1.Affinity{})
	nodes := ptr.Deref(affinity.NodeAffinity, corev1.NodeAffinity{})
	nodes.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
	}}}
	affinity.NodeAffinity = &nodes
	return &affinity
}

// nodeOf is the node that a pod is on, or is pinned to.
func nodeOf(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return pod.Spec.NodeName
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}
