// Package gce is a fake Compute Engine project: managed instance groups, the
// machines in and outside them, and the bill. Controllers see it through Client;
// the simulator, which knows the truth, uses the Cloud itself.
package gce

import (
	"fmt"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// Project is the one project that all clusters share.
const Project = "fleetsim"

// Config holds the times and limits of the fake.
type Config struct {
	// BootTime runs from a VM's creation until its node is Ready.
	BootTime draw.Delay `json:"bootTime"`
	// DeleteTime is how long a VM deleted through the API takes to go.
	DeleteTime units.Duration `json:"deleteTime"`
	// SpotNotice runs from a preemption notice until the power goes.
	SpotNotice units.Duration `json:"spotNotice"`
	// Latency is that of a call, and ListLatency that of one page of a list.
	Latency     draw.Delay `json:"latency"`
	ListLatency draw.Delay `json:"listLatency"`
	// OperationTime is how long an operation takes to be done.
	OperationTime units.Duration `json:"operationTime"`
	// CallsPerMinute limits each of reads, lists, writes and operation reads. 0 is no limit.
	CallsPerMinute int `json:"callsPerMinute"`
	// CPUQuota limits the vCPUs in each region. 0 is no limit.
	CPUQuota int `json:"cpuQuota"`
	// Paginated makes groups list their instances in pages.
	Paginated bool `json:"paginated"`
}

// SetDefaults sets typical values.
func (c *Config) SetDefaults() {
	*c = Config{
		BootTime: draw.Fixed(90 * time.Second), DeleteTime: 30 * units.Second, SpotNotice: 30 * units.Second,
		Latency: draw.Fixed(50 * time.Millisecond), ListLatency: draw.Fixed(100 * time.Millisecond),
		OperationTime: units.Second, CallsPerMinute: 1500,
	}
}

// Cloud is the project.
type Cloud struct {
	// MachineLimit ends the run when there are more machines. 0 is no limit.
	MachineLimit int
	// MachineTypes are served beside the predefined ones.
	MachineTypes map[string]*compute.MachineType

	kernel *kernel.Kernel
	draws  *draw.Source
	config Config

	zones     map[string]*zone
	groups    map[compute.Ref]*Group
	templates map[compute.TemplateRef]*Template
	// Names are unique in the whole project, as with global DNS.
	machines  map[string]*Machine
	cpusInUse map[string]int64 // by region
	waiting   roster
	lastID    uint64
}

// New returns an empty project.
func New(k *kernel.Kernel, draws *draw.Source, config Config) *Cloud {
	return &Cloud{
		MachineTypes: map[string]*compute.MachineType{}, kernel: k, draws: draws, config: config,
		zones: map[string]*zone{}, groups: map[compute.Ref]*Group{}, templates: map[compute.TemplateRef]*Template{},
		machines: map[string]*Machine{}, cpusInUse: map[string]int64{},
	}
}

// zone keeps its listings until something in them changes.
type zone struct {
	groups    []*Group
	machines  roster
	managers  []*compute.InstanceGroupManager
	instances []*compute.Instance
}

func (c *Cloud) zone(name string) *zone {
	if c.zones[name] == nil {
		c.zones[name] = &zone{}
	}
	return c.zones[name]
}

// Machine finds a machine by name, or returns nil.
func (c *Cloud) Machine(name string) *Machine { return c.machines[name] }

// Room refuses to have count more machines if that would pass MachineLimit.
func (c *Cloud) Room(count int) error {
	if c.MachineLimit > 0 && count > c.MachineLimit-len(c.machines) {
		return fmt.Errorf("%d nodes are over the limit of %d; raise limits.nodes if that is meant",
			uint64(len(c.machines))+uint64(count), c.MachineLimit)
	}
	return nil
}

// Template is a kind of machine, with what the API does not show of it.
type Template struct {
	// Properties is called only if the API is asked for them.
	Properties func() *compute.InstanceProperties
	CPUs       int64
	// Price is nil if it is not known.
	Price *compute.Price
	// BootTime replaces the configured one unless it is nil.
	BootTime *draw.Delay

	ref compute.TemplateRef
}

// publish gives a template its name at its first use by a group.
func (c *Cloud) publish(t *Template, baseName string) {
	if t.ref.Name == "" {
		t.ref = compute.TemplateRef{Project: Project, Name: fmt.Sprintf("%s-v%d", baseName, len(c.templates)+1)}
		c.templates[t.ref] = t
	}
}

// Stockout refuses VMs to those of the account's machines that hits picks, until
// end is called. They wait, and are made once nothing refuses them.
func (c *Cloud) Stockout(account *Account, hits func(*Machine) bool) (end func()) {
	account.stockouts = append(account.stockouts, &hits)
	return func() {
		account.stockouts = slices.DeleteFunc(account.stockouts, func(s *stockout) bool { return s == &hits })
		c.retryWaiting()
	}
}
