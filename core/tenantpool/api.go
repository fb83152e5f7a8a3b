package tenantpool

import (
	"context"
	"time"
)

// Tenant is a customer of the pool.
type Tenant struct {
	Name             string
	MinPods, MaxPods int
	// Isolated keeps it alone on its pods.
	Isolated bool
	// PD and Version tell a supervisor what to start for it.
	PD, Version string
}

// Gateway is where tenants' tasks arrive.
type Gateway interface {
	// Watch calls see for each tenant that has tasks before it returns, and then
	// whenever one starts or stops having any, until ctx ends. see must not wait.
	Watch(ctx context.Context, see func(tenant string, busy bool))
}

// Supervisors reaches the agents in the pods.
type Supervisors interface {
	// Dial returns a client whose calls fail after timeout of silence.
	Dial(pod string, timeout time.Duration) Supervisor
}

// Supervisor is the agent in one pod. It forgets its tenants when the pod restarts.
type Supervisor interface {
	Assign(ctx context.Context, tenant *Tenant, main bool) error
	Unassign(ctx context.Context, tenant string) error
	// UnassignAll clears a pod whose tenants are in doubt.
	UnassignAll(ctx context.Context) error
	// Status lists the pod's tenants, the main one first.
	Status(ctx context.Context) ([]string, error)
	// Scrape does not wait. It returns false if the pod does not answer.
	Scrape() (Reading, bool)
	// OnChange replaces the function that is called whenever the pod's load, tenants
	// or health may have changed, so that a steady pod need not be scraped. It must not wait.
	OnChange(tell func())
}

// Reading is a pod's metrics at one instant.
type Reading struct {
	// CPUMicroseconds, RequestUnits and OOMKills are running totals.
	CPUMicroseconds, RequestUnits, OOMKills int64
	MemoryBytes, Tasks                      int64
	Tenants                                 int
}

// Source is how a tenant came by a pod.
type Source string

// The sources.
const (
	Warm   Source = "warm"
	Shared Source = "shared"
	// Cold is an unassigned pod that the tenant had to wait for.
	Cold   Source = "cold"
	Merged Source = "merged"
	// Found is a pod that had the tenant when the controller started.
	Found Source = "found"
)

// Loan is one tenant on one pod.
type Loan struct {
	Tenant *Tenant
	Pod    *Pod
	Source Source
}

// Scaling is a change in the number of pods that a tenant should have.
type Scaling struct {
	Tenant   string
	From, To int
	// Use is summed over the pods that it has.
	Use  Sample
	Pods int
}

// Observer hears of the pool's decisions. It must not keep what it is given.
type Observer interface {
	// Lent is told of the choice, and Assigned once the supervisor has agreed.
	Lent(loan Loan, first bool)
	Assigned(loan Loan)
	// Waiting gives, for each obstacle to sharing, one pod that has it.
	Waiting(tenant *Tenant, refusals []Refusal)
	Released(loan Loan, why string)
	// Lost is told of each tenant of a pod that leaves service.
	Lost(loan Loan, why string)
	Paused(tenant string)
	Scaled(scaling Scaling)
	Merged(from, onto *Pod)
	// Troubled is told when a pod has become pending again, inconsistent or due for deletion.
	Troubled(pod *Pod, why string)
	// Stocked is told whenever the pool finds that it need make no more pods.
	Stocked()
	CreateFailed(err error)
}
