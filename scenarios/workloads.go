package scenarios

// Workload is not filled in yet.
type Workload struct{}

// Apply is not filled in yet.
type Apply struct{}

// Delete is not filled in yet.
type Delete struct{}

// Scale is not filled in yet.
type Scale struct{}
