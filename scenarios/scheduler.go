package scenarios

// Scheduler is not filled in yet.
type Scheduler struct{}
