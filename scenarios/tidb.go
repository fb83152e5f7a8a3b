package scenarios

// HAPlacement is not filled in yet.
type HAPlacement struct{}

// PDBackend is not filled in yet.
type PDBackend struct{}
