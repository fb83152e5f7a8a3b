// Package supervisor is the agent in each pod of a tenant pool. It holds the truth
// about which tenants a pod serves, and answers slowly or not at all.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/tenantpool"
	"github.com/fleetsim/fleetsim/fakes/faults"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// Config says how long calls take.
type Config struct {
	Assign   draw.Delay `json:"assign"`
	Unassign draw.Delay `json:"unassign"`
}

// SetDefaults makes each call take a second.
func (c *Config) SetDefaults() {
	c.Assign, c.Unassign = draw.Fixed(time.Second), draw.Fixed(time.Second)
}

const (
	opAssign   = "Assign"
	opUnassign = "Unassign"
	opStatus   = "Status"
)

// Operations lists the calls that faults can hit. One that is throttled gets no answer.
func Operations() []string { return []string{opAssign, opUnassign, opStatus} }

// Engine is what a supervisor runs for its tenants.
type Engine interface {
	// Started and Stopped follow each change to the agent's tenants. asked is true
	// if a call named the tenant.
	Started(tenant string)
	Stopped(tenant string, asked bool)
	Read() tenantpool.Reading
}

// Fake is the supervisors of one cluster.
type Fake struct {
	kernel *kernel.Kernel
	draws  *draw.Source
	config Config
	faults *faults.Injector
	agents map[string]*Agent
}

// New returns a fake with no pods.
func New(k *kernel.Kernel, draws *draw.Source, config Config, injector *faults.Injector) *Fake {
	return &Fake{kernel: k, draws: draws, config: config, faults: injector, agents: map[string]*Agent{}}
}

// Assignment is a tenant on a pod.
type Assignment struct {
	Tenant, PD, Version string
	Main                bool
}

// Agent is the supervisor of one pod.
type Agent struct {
	engine      Engine
	up          bool
	assignments []Assignment
	onChange    func()
}

// Add gives a pod its agent, which is not up yet.
func (f *Fake) Add(pod string, engine Engine) *Agent {
	f.agents[pod] = &Agent{engine: engine}
	return f.agents[pod]
}

// Remove ends a pod's agent.
func (f *Fake) Remove(pod string) {
	f.agents[pod].SetUp(false)
	delete(f.agents, pod)
}

// SetUp starts or stops the agent. One that stops loses its tenants.
func (a *Agent) SetUp(up bool) {
	if a.up = up; !up {
		a.removeAll()
	}
	a.Changed()
}

// Changed is for the engine to call when its readings take a new course.
func (a *Agent) Changed() {
	if a.onChange != nil {
		a.onChange()
	}
}

// Assignments are in the order they came. They are read-only.
func (a *Agent) Assignments() []Assignment { return a.assignments }

// Tenants names those of Assignments.
func (a *Agent) Tenants() []string {
	names := make([]string, len(a.assignments))
	for i, assignment := range a.assignments {
		names[i] = assignment.Tenant
	}
	return names
}

func (a *Agent) indexOf(tenant string) int {
	return slices.IndexFunc(a.assignments, func(other Assignment) bool { return other.Tenant == tenant })
}

func (a *Agent) remove(at int, asked bool) {
	leaver := a.assignments[at]
	if a.assignments = slices.Delete(a.assignments, at, at+1); leaver.Main && len(a.assignments) > 0 {
		a.assignments[0].Main = true
	}
	a.engine.Stopped(leaver.Tenant, asked)
}

func (a *Agent) removeAll() {
	for len(a.assignments) > 0 {
		a.remove(len(a.assignments)-1, false)
	}
}

// Dial implements tenantpool.Supervisors. A pod that is gone stays silent.
func (f *Fake) Dial(pod string, timeout time.Duration) tenantpool.Supervisor {
	agent := f.agents[pod]
	if agent == nil {
		agent = &Agent{}
	}
	return &client{f, agent, timeout}
}

type client struct {
	*Fake
	agent   *Agent
	timeout time.Duration
}

var errInjected = errors.New("the supervisor answered with an error")

// wait lets a call's time pass. The call takes effect afterwards, and only if it returns nil.
func (c *client) wait(ctx context.Context, operation string, latency time.Duration) error {
	// An error takes time too, so that a caller who tries again at once cannot stop the clock.
	const quickestError = 100 * time.Millisecond
	outcome := c.faults.Check(operation)
	if outcome == faults.Fail {
		latency = max(latency, quickestError)
	}
	reached := c.agent.up && outcome != faults.Throttle && latency <= c.timeout
	if !reached {
		latency = 0
	}
	if latency > 0 {
		if err := c.kernel.Sleep(ctx, c.kernel.Latency(latency)); err != nil {
			return err
		}
	}
	switch {
	case !reached || !c.agent.up:
		if err := c.kernel.Sleep(ctx, c.kernel.Latency(c.timeout-latency)); err != nil {
			return err
		}
		return fmt.Errorf("no answer within %v", c.timeout)
	case outcome == faults.Fail:
		return errInjected
	}
	return nil
}

func (c *client) latency(delay *draw.Delay, operation, tenant string) time.Duration {
	if !delay.IsRandom() {
		return delay.Fixed.Std()
	}
	return delay.Draw(c.draws.Stream("supervisor "+operation, tenant))
}

func (c *client) Assign(ctx context.Context, tenant *tenantpool.Tenant, main bool) error {
	if err := c.wait(ctx, opAssign, c.latency(&c.config.Assign, opAssign, tenant.Name)); err != nil {
		return err
	}
	switch a := c.agent; {
	case a.indexOf(tenant.Name) >= 0:
		return fmt.Errorf("tenant %s is already assigned", tenant.Name)
	case !main && len(a.assignments) == 0:
		return errors.New("there is no main tenant to be the guest of")
	default:
		a.assignments = append(a.assignments, Assignment{tenant.Name, tenant.PD, tenant.Version, main})
		a.engine.Started(tenant.Name)
		return nil
	}
}

func (c *client) Unassign(ctx context.Context, tenant string) error {
	if err := c.wait(ctx, opUnassign, c.latency(&c.config.Unassign, opUnassign, tenant)); err != nil {
		return err
	}
	at := c.agent.indexOf(tenant)
	if at < 0 {
		return fmt.Errorf("tenant %s is not assigned", tenant)
	}
	c.agent.remove(at, true)
	return nil
}

func (c *client) UnassignAll(ctx context.Context) error {
	err := c.wait(ctx, opUnassign, c.latency(&c.config.Unassign, opUnassign, ""))
	if err == nil {
		c.agent.removeAll()
	}
	return err
}

func (c *client) Status(ctx context.Context) ([]string, error) {
	if err := c.wait(ctx, opStatus, 0); err != nil {
		return nil, err
	}
	return c.agent.Tenants(), nil
}

func (c *client) Scrape() (tenantpool.Reading, bool) {
	if !c.agent.up {
		return tenantpool.Reading{}, false
	}
	reading := c.agent.engine.Read()
	reading.Tenants = len(c.agent.assignments)
	return reading, true
}

func (c *client) OnChange(tell func()) { c.agent.onChange = tell }
