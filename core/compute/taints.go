package compute

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The autoscaler's taints. Their value is when they were set, in Unix seconds.
const (
	// CandidateTaint steers pods away from a node that may go soon.
	CandidateTaint = "DeletionCandidateOfClusterAutoscaler"
	// ToBeDeletedTaint keeps pods off a node that is going.
	ToBeDeletedTaint = "ToBeDeletedByClusterAutoscaler"
)

// ScaleDownDisabled is the annotation that, set to "true", keeps the autoscaler from removing a node.
const ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// IsTransientTaint tells whether a taint befell one node, so that a new machine
// of its group would not have it.
func IsTransientTaint(taint corev1.Taint) bool {
	for _, prefix := range []string{
		"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "cloud.google.com/impending-node-termination",
		"startup-taint.cluster-autoscaler.kubernetes.io/", "status-taint.cluster-autoscaler.kubernetes.io/",
		"karpenter.sh/", CandidateTaint, ToBeDeletedTaint,
	} {
		if strings.HasPrefix(taint.Key, prefix) {
			return true
		}
	}
	return false
}
