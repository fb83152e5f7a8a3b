package scenarios

// Multicluster is not filled in yet.
type Multicluster struct{}

// CloudMapBackend is not filled in yet.
type CloudMapBackend struct{}

// FailCluster is not filled in yet.
type FailCluster struct{}
