package scenarios

// AddNodes is not filled in yet.
type AddNodes struct{}

// RemoveNodes is not filled in yet.
type RemoveNodes struct{}

// FailNodes is not filled in yet.
type FailNodes struct{}

// FailZone is not filled in yet.
type FailZone struct{}

// CordonNodes is not filled in yet.
type CordonNodes struct{}

// DrainNodes is not filled in yet.
type DrainNodes struct{}

// TaintNodes is not filled in yet.
type TaintNodes struct{}

// UpgradeNodes is not filled in yet.
type UpgradeNodes struct{}

// PreemptNodes is not filled in yet.
type PreemptNodes struct{}

// Churn is not filled in yet.
type Churn struct{}

// Stockout is not filled in yet.
type Stockout struct{}
