package gce

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// State is where a machine is in its life.
type State uint8

// The states. From Booting to Deleting a machine has a VM, and is billed.
const (
	Waiting State = iota
	Booting
	Running
	Preempting
	Deleting
	Gone
)

// Order asks for one machine.
type Order struct {
	Name string
	// Template defaults to the group's.
	Template *Template
	// Booted skips the boot.
	Booted bool
	// Cause is kept for the owner. It is empty for an order made through the API.
	Cause string
}

// Machine is an instance, with or without a VM. Only the cloud changes its fields.
type Machine struct {
	Order
	Zone string
	// Group is nil for a machine that never had one, or was abandoned.
	Group *Group
	State State
	// Refusal is why a waiting machine has no VM.
	Refusal compute.ErrorDetail

	cloud     *Cloud
	account   *Account
	createdBy *Group
	id        uint64
	recreated bool
	timer     *kernel.Timer // its next step
	shortage  *kernel.Timer // active while it cannot be made again

	// What the API shows is kept until the state changes.
	managed  *compute.ManagedInstance
	instance *compute.Instance
}

// Launch starts a machine outside any group. The name must be free.
func (c *Cloud) Launch(account *Account, zone string, order Order) *Machine {
	return c.launch(&Machine{Order: order, Zone: zone, account: account})
}

func (c *Cloud) launch(m *Machine) *Machine {
	c.kernel.Fail(c.Room(1))
	m.cloud, m.createdBy = c, m.Group
	c.machines[m.Name] = m
	c.zone(m.Zone).machines.add(m)
	if m.Group != nil {
		m.Group.members.add(m)
	}
	m.provision()
	return m
}

// Ref names the machine in the API.
func (m *Machine) Ref() compute.Ref { return compute.Ref{Project: Project, Zone: m.Zone, Name: m.Name} }

// HasVM tells whether the machine exists physically.
func (m *Machine) HasVM() bool { return m.State != Waiting && m.State != Gone }

func (m *Machine) enter(state State) {
	m.timer.Stop()
	m.State, m.managed, m.instance = state, nil, nil
	m.cloud.zone(m.Zone).instances = nil
	m.Group.changed()
}

// provision gets the machine a VM, or leaves it waiting for one.
func (m *Machine) provision() {
	c := m.cloud
	if refusal := m.obstacle(); refusal.Code != "" {
		if m.Refusal != refusal {
			m.Refusal = refusal
			c.waiting.add(m)
			m.enter(Waiting)
			m.account.observe(m, Refused)
		}
		return
	}
	c.waiting.remove(m)
	c.lastID++
	m.id, m.Refusal = c.lastID, compute.ErrorDetail{}
	m.enter(Booting)
	m.use(1)
	m.account.observe(m, Started)
	if boot := m.bootTime(); boot > 0 {
		m.timer = c.kernel.After(boot, m.finishBoot)
	} else {
		m.finishBoot()
	}
}

func (m *Machine) obstacle() compute.ErrorDetail {
	c := m.cloud
	region, quota := compute.Region(m.Zone), int64(c.config.CPUQuota)
	switch {
	case c.kernel.Settling() || m.Group == nil && m.Booted: // it is there already
	case m.shortage.Active() || m.account.outOfStock(m):
		return compute.ErrorDetail{Code: "ZONE_RESOURCE_POOL_EXHAUSTED", Message: "zone " + m.Zone + " has no such machine to spare"}
	case quota > 0 && c.cpusInUse[region]+m.Template.CPUs > quota:
		return compute.ErrorDetail{Code: "QUOTA_EXCEEDED", Message: fmt.Sprintf("the region's quota of %d CPUs is used up", quota)}
	}
	return compute.ErrorDetail{}
}

func (m *Machine) bootTime() time.Duration {
	c := m.cloud
	if c.kernel.Settling() || m.Booted && !m.recreated {
		return 0
	}
	return cmp.Or(m.Template.BootTime, &c.config.BootTime).Draw(c.draws.Stream("boot", m.Name))
}

func (m *Machine) finishBoot() {
	m.enter(Running)
	m.account.observe(m, Booted)
}

// use starts or ends the machine's share of the bill and the quota.
func (m *Machine) use(machines int64) {
	m.account.charge(m.cloud.kernel.Elapsed(), m.Template.Price, machines)
	m.cloud.cpusInUse[compute.Region(m.Zone)] += machines * m.Template.CPUs
}

// stop ends the VM, if there is one, and leaves the machine in the given state.
func (m *Machine) stop(next State) {
	hadVM := m.HasVM()
	m.id = 0
	m.enter(next)
	if hadVM {
		m.use(-1)
		m.account.observe(m, Stopped)
		if m.cloud.config.CPUQuota > 0 {
			m.cloud.retryWaiting()
		}
	}
}

func (c *Cloud) retryWaiting() {
	for _, m := range slices.Clone(c.waiting) {
		m.retry()
	}
}

func (m *Machine) retry() {
	if m.State == Waiting {
		m.provision()
	}
}

// Delete removes the machine at once, and lowers its group's target.
func (m *Machine) Delete() {
	if m.State == Gone {
		return
	}
	delete(m.cloud.machines, m.Name)
	m.cloud.waiting.remove(m)
	m.cloud.zone(m.Zone).machines.remove(m)
	if m.Group != nil {
		m.Group.members.remove(m)
	}
	m.stop(Gone)
}

// deleteSlowly is a deletion through the API.
func (m *Machine) deleteSlowly() {
	if !m.HasVM() {
		m.Delete()
		return
	}
	m.enter(Deleting)
	m.timer = m.cloud.kernel.After(m.cloud.config.DeleteTime.Std(), m.Delete)
}

func (m *Machine) abandon() {
	if !m.HasVM() {
		m.Delete()
		return
	}
	m.Group.members.remove(m)
	m.Group.changed()
	m.Group = nil
}

// Preempt gives notice, and then takes the VM away. A group makes it again under
// the same name, which takes at least shortage; any other machine is gone.
func (m *Machine) Preempt(shortage time.Duration) {
	if m.State != Booting && m.State != Running {
		return
	}
	k := m.cloud.kernel
	m.enter(Preempting)
	m.account.observe(m, Noticed)
	m.timer = k.After(m.cloud.config.SpotNotice.Std(), func() {
		if m.Group == nil {
			m.Delete()
			return
		}
		m.recreated = true
		m.stop(Waiting)
		if shortage > 0 {
			m.shortage = k.After(shortage, m.retry)
		}
		m.provision()
	})
}
