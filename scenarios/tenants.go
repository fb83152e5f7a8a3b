package scenarios

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetsim/fleetsim/core/tenantpool"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/supervisor"
	"github.com/fleetsim/fleetsim/scenarios/traces/table"
)

// Tenant is one customer of the tenant pool, or a population of them.
type Tenant struct {
	Pos     `json:"-"`
	Name    string `json:"name" required:"true"`
	MinPods int    `json:"minPods"`
	MaxPods int    `json:"maxPods"`
	// Isolated keeps it alone on its pods.
	Isolated bool `json:"isolated"`
	// Demand is in cores; a percentage is of one pod. Requests gives it by a log instead.
	Demand   *Trace      `json:"demand"`
	Requests *RequestLog `json:"requests"`
	// Memory is split over its pods as the demand is.
	Memory *Trace `json:"memory"`
	// Copies above 1 makes that many tenants: NAME-0, NAME-1 and so on. The size of
	// the nth is in proportion to n to the power of -Skew, and the mean size is 1.
	Copies int     `json:"copies"`
	Skew   float64 `json:"skew"`
	// PD and Version are passed to the supervisors. PD defaults to NAME-pd:2379.
	PD      string `json:"pd"`
	Version string `json:"version"`
}

// SetDefaults makes one tenant of one to four pods.
func (t *Tenant) SetDefaults() { t.MinPods, t.MaxPods, t.Copies = 1, 4, 1 }

// Validate refuses a tenant that could never be served.
func (t *Tenant) Validate() error {
	switch {
	case strings.TrimSpace(t.Name) == "":
		return errors.New("the name is empty")
	case t.MaxPods < 1:
		return fmt.Errorf("tenant %s: maxPods must be at least 1", t.Name)
	case t.MinPods > t.MaxPods:
		return fmt.Errorf("tenant %s: minPods (%d) is above maxPods (%d); lower the one or raise the other", t.Name, t.MinPods, t.MaxPods)
	case (t.Demand == nil) == (t.Requests == nil):
		return fmt.Errorf("tenant %s: give either demand, in cores, or a log under requests", t.Name)
	case t.Copies < 1:
		return fmt.Errorf("tenant %s: copies must be at least 1", t.Name)
	case t.Skew < 0:
		return fmt.Errorf("tenant %s: skew must not be negative", t.Name)
	}
	return nil
}

// RequestLog is a file with a row for each request.
type RequestLog struct {
	Pos  `json:"-"`
	File Path         `json:"file" required:"true"`
	Time table.Column `json:"time"`
	// Tenant is the column that says whose request it is. Each of its values is a tenant.
	Tenant   table.Column    `json:"tenant"`
	Duration RequestDuration `json:"duration" required:"true"`
	// CPU is what a request uses while it lasts.
	CPU resource.Quantity `json:"cpu"`
	// Start is the time in the file that is time 0.
	Start table.Moment `json:"start"`
	table.Format
}

// SetDefaults gives each request a core.
func (r *RequestLog) SetDefaults() { r.CPU = *resource.NewQuantity(1, resource.DecimalSI) }

// Validate refuses requests that would ask for nothing.
func (r *RequestLog) Validate() error {
	if r.CPU.IsZero() {
		return errors.New("cpu must be above 0")
	}
	return nil
}

// RequestDuration is a constant such as 2s, or a column's number times Scale.
type RequestDuration struct {
	Column table.Column   `json:"column" required:"true"`
	Scale  units.Duration `json:"scale" required:"true"`
}

// UnmarshalText reads a constant.
func (d *RequestDuration) UnmarshalText(text []byte) error {
	*d = RequestDuration{}
	if err := d.Scale.UnmarshalText(text); err != nil {
		return fmt.Errorf("%w, or name a column with {column: NAME, scale: 1ms}", err)
	}
	return nil
}

// Validate refuses requests that would take no time.
func (d *RequestDuration) Validate() error {
	if d.Scale == 0 {
		return errors.New("it must be above 0")
	}
	return nil
}

// TenantPool lends pods to the tenants.
type TenantPool struct {
	Switch
	tenantpool.Config
	Pod TenantPod `json:"pod"`
}

// TenantPoolKind is the kind that the pool's pods name as their owner. No such object is stored.
const TenantPoolKind = "TenantPool"

// HasTenantPool tells whether a cluster has the pool's section, or tenants.
func (c *Contents) HasTenantPool() bool { return c.Controllers.TenantPool != nil || len(c.Tenants) > 0 }

// TenantPod describes the pool's pods, as a Workload does its own.
type TenantPod struct {
	Pos         `json:"-"`
	Namespace   string             `json:"namespace"`
	CPU         resource.Quantity  `json:"cpu"`
	Memory      *resource.Quantity `json:"memory"`
	Pool        string             `json:"pool"`
	Labels      map[string]string  `json:"labels"`
	Annotations map[string]string  `json:"annotations"`
	PodSpec     Raw                `json:"podSpec"`
}

// SetDefaults makes pods of 8 cores in the default namespace.
func (p *TenantPod) SetDefaults() {
	p.Namespace, p.CPU = "default", *resource.NewQuantity(8, resource.DecimalSI)
}

// Validate refuses labels that the API server would, and a memory without its unit.
func (p *TenantPod) Validate() error {
	return errors.Join(validateLabels(p.Labels), checkPodMemory(p.Memory))
}

// SupervisorBackend holds the latencies of the agents in the pool's pods.
type SupervisorBackend struct {
	supervisor.Config
}
