package scenarios

// NodePool is not filled in yet.
type NodePool struct{}

// MachineType is not filled in yet.
type MachineType struct{}

// GCEBackend is not filled in yet.
type GCEBackend struct{}
