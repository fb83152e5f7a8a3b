package scenarios

// Autoscaler is not filled in yet.
type Autoscaler struct{}
