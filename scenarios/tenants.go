package scenarios

// Tenant is not filled in yet.
type Tenant struct{}

// TenantPool is not filled in yet.
type TenantPool struct{}

// SupervisorBackend is not filled in yet.
type SupervisorBackend struct{}
