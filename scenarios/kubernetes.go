package scenarios

// KubernetesBackend is not filled in yet.
type KubernetesBackend struct{}
