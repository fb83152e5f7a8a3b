package manifests

// PoolLabels name a node's pool on GKE, EKS, AKS and under Karpenter.
var PoolLabels = []string{
	"cloud.google.com/gke-nodepool",
	"eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
	"karpenter.sh/nodepool", "karpenter.sh/provisioner-name",
	"kubernetes.azure.com/agentpool", "agentpool",
}
