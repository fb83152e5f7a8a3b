package scenarios

// UsageRule is not filled in yet.
type UsageRule struct{}

// NodeScorer is not filled in yet.
type NodeScorer struct{}

// Evictor is not filled in yet.
type Evictor struct{}

// MetricsBackend is not filled in yet.
type MetricsBackend struct{}

// ReplayNodes is not filled in yet.
type ReplayNodes struct{}

// ReplayPods is not filled in yet.
type ReplayPods struct{}

// FreezeMetrics is not filled in yet.
type FreezeMetrics struct{}
