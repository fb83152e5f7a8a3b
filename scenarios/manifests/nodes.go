package manifests

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// PoolLabels name a node's pool on GKE, EKS, AKS and under Karpenter.
var PoolLabels = []string{
	"cloud.google.com/gke-nodepool",
	"eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
	"karpenter.sh/nodepool", "karpenter.sh/provisioner-name",
	"kubernetes.azure.com/agentpool", "agentpool",
}

// MarksState tells a taint that says how one node is doing from one that its whole
// pool has.
func MarksState(taint corev1.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || strings.HasPrefix(taint.Key, "node.cloudprovider.kubernetes.io/") ||
		strings.HasSuffix(taint.Key, "ClusterAutoscaler") || strings.HasPrefix(taint.Key, "karpenter.sh/")
}
