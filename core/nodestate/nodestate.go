// Package nodestate reads a node's conditions and taints.
package nodestate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Status is the status of one of the node's conditions, or "" if it has none.
func Status(node *corev1.Node, kind corev1.NodeConditionType) corev1.ConditionStatus {
	for i := range node.Status.Conditions {
		if node.Status.Conditions[i].Type == kind {
			return node.Status.Conditions[i].Status
		}
	}
	return ""
}

// Ready tells whether the API shows the node as Ready.
func Ready(node *corev1.Node) bool { return Status(node, corev1.NodeReady) == corev1.ConditionTrue }

// Tainted tells whether the node has a taint with the key, whatever its effect.
func Tainted(node *corev1.Node, key string) bool {
	for i := range node.Spec.Taints {
		if node.Spec.Taints[i].Key == key {
			return true
		}
	}
	return false
}

// HasTaint tells whether one of the taints has the key and the effect.
func HasTaint(taints []corev1.Taint, key string, effect corev1.TaintEffect) bool {
	return slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.Key == key && t.Effect == effect })
}

// WithoutTaint returns a new list that lacks the taint with the key and the effect.
func WithoutTaint(taints []corev1.Taint, key string, effect corev1.TaintEffect) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(t corev1.Taint) bool { return t.Key == key && t.Effect == effect })
}

// Toleration returns the first of the tolerations that covers the taint, or nil.
func Toleration(tolerations []corev1.Toleration, taint *corev1.Taint) *corev1.Toleration {
	for i := range tolerations {
		t := &tolerations[i]
		if (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) &&
			(t.Operator == corev1.TolerationOpExists || t.Value == taint.Value) {
			return t
		}
	}
	return nil
}

// Tolerates tells whether the tolerations cover every taint of the node that has the effect.
func Tolerates(tolerations []corev1.Toleration, node *corev1.Node, effect corev1.TaintEffect) bool {
	for i := range node.Spec.Taints {
		if taint := &node.Spec.Taints[i]; taint.Effect == effect && Toleration(tolerations, taint) == nil {
			return false
		}
	}
	return true
}
