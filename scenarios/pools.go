package scenarios

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/gce"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// PoolLabel is the label that names a node's pool.
const PoolLabel = "fleetsim.io/pool"

// NodePool is a set of like nodes: one managed instance group in each of its zones.
type NodePool struct {
	Pos         `json:"-"`
	Name        string         `json:"name" required:"true"`
	MachineType string         `json:"machineType"`
	Allocatable Resources      `json:"allocatable"`
	HourlyUSD   *compute.Price `json:"hourlyUSD"`
	Zones       []string       `json:"zones"`
	// Count is the nodes in all, dealt over the zones in turn.
	Count     *int              `json:"count"`
	Autoscale *Autoscale        `json:"autoscale"`
	Spot      *bool             `json:"spot"`
	Labels    map[string]string `json:"labels"`
	Taints    []Taint           `json:"taints"`
	// Adopt takes over dumped nodes, and the pool's defaults from them.
	Adopt *NodeSelector `json:"adopt"`
	// BootTime replaces backends.gce.bootTime.
	BootTime *draw.Delay `json:"bootTime"`
	// NeverJoins makes machines started after time 0 run without becoming nodes.
	NeverJoins bool `json:"neverJoins"`
}

// Rebuilds tells whether the pool replaces the nodes that it adopts before time 0.
func (p *NodePool) Rebuilds() bool {
	return p.Adopt != nil && (p.Count != nil || p.MachineType != "" || p.Allocatable != nil)
}

// Autoscale hands a pool's groups to the autoscaler.
type Autoscale struct {
	MinPerZone int `json:"minPerZone"`
	MaxPerZone int `json:"maxPerZone" required:"true"`
	// Priority is for the priority expander, which prefers the highest.
	Priority *int32 `json:"priority"`
	// These replace the autoscaler's settings of the same names for this pool.
	ScaleDownUtilizationThreshold    *units.Share    `json:"scaleDownUtilizationThreshold"`
	ScaleDownGpuUtilizationThreshold *units.Share    `json:"scaleDownGpuUtilizationThreshold"`
	ScaleDownUnneededTime            *units.Duration `json:"scaleDownUnneededTime"`
	ScaleDownUnreadyTime             *units.Duration `json:"scaleDownUnreadyTime"`
	MaxNodeProvisionTime             *units.Duration `json:"maxNodeProvisionTime"`
}

// Validate wants the bounds in order.
func (a *Autoscale) Validate() error {
	if a.MinPerZone > a.MaxPerZone {
		return fmt.Errorf("minPerZone (%d) is above maxPerZone (%d)", a.MinPerZone, a.MaxPerZone)
	}
	return nil
}

// Validate refuses a pool whose nodes could not exist.
func (p *NodePool) Validate() error {
	const longestBaseName = 58
	problems := validation.IsDNS1123Label(p.Name)
	switch {
	case len(problems) > 0 || len(p.Name) > longestBaseName:
		return fmt.Errorf("pool name %q must be at most %d lower-case letters, digits and dashes, with no dash at either end", p.Name, longestBaseName)
	case p.MachineType == "" && p.Allocatable == nil && p.Adopt == nil:
		return fmt.Errorf("pool %s needs a machineType, such as e2-standard-4, or allocatable, such as {cpu: 4, memory: 16Gi}", p.Name)
	case p.MachineType != "" && p.Allocatable != nil:
		return fmt.Errorf("pool %s has both machineType and allocatable; keep one, or define the type under machineTypes", p.Name)
	case p.Adopt != nil && (p.Adopt.Count != nil || p.Adopt.Pool != ""):
		return errors.New("adopt picks dumped nodes by names, zone and labels only")
	}
	for i, zone := range p.Zones {
		if zone == "" || len(validation.IsValidLabelValue(zone)) > 0 {
			return fmt.Errorf("%q is not a zone; write it like us-central1-a", zone)
		}
		if slices.Contains(p.Zones[:i], zone) {
			return fmt.Errorf("pool %s lists zone %s twice", p.Name, zone)
		}
	}
	return errors.Join(p.validateLabels(), validateLabels(p.Labels))
}

func (p *NodePool) validateLabels() error {
	for _, key := range []string{corev1.LabelHostname, PoolLabel} {
		if _, given := p.Labels[key]; given {
			return fmt.Errorf("label %s is set for each node; leave it out", key)
		}
	}
	if zone, given := p.Labels[corev1.LabelTopologyZone]; given && len(p.Zones) > 0 && !slices.Equal(p.Zones, []string{zone}) {
		return fmt.Errorf("label %s contradicts zones; leave it out", corev1.LabelTopologyZone)
	}
	return nil
}

func validateLabels(labels map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(labels[key])...); len(problems) > 0 {
			return fmt.Errorf("%s=%s: %s", key, labels[key], problems[0])
		}
	}
	return nil
}

// Resources is what a node offers to pods.
type Resources corev1.ResourceList

// Validate wants CPU and memory, and no name that the scheduler would not know.
func (r Resources) Validate() error {
	native := []string{"cpu", "memory", "pods", "ephemeral-storage"}
	for _, key := range slices.Sorted(maps.Keys(r)) {
		name := string(key)
		extended := strings.Contains(name, "/") || strings.HasPrefix(name, corev1.ResourceHugePagesPrefix)
		if !slices.Contains(native, name) && (!extended || len(validation.IsQualifiedName(name)) > 0) {
			return source.Unknown("resource", name, append(native, "nvidia.com/gpu"))
		}
	}
	cpu, memory := r[corev1.ResourceCPU], r[corev1.ResourceMemory]
	switch {
	case r == nil:
	case cpu.IsZero() || memory.IsZero():
		return errors.New("give both cpu and memory, like {cpu: 4, memory: 16Gi}")
	case memory.Value() < compute.MiB:
		return fmt.Errorf("a memory of %s is in bytes; add a unit, like 16Gi", memory.String())
	}
	return nil
}

// Taint is written with keys, or as kubectl takes it: dedicated=db:NoSchedule.
type Taint struct {
	Key    string `json:"key" required:"true"`
	Value  string `json:"value"`
	Effect string `json:"effect" required:"true"`
}

// UnmarshalText reads KEY[=VALUE]:EFFECT.
func (t *Taint) UnmarshalText(text []byte) error {
	pair, effect, found := strings.Cut(string(text), ":")
	if !found {
		return fmt.Errorf("%q is not a taint; write it like dedicated=db:NoSchedule", text)
	}
	t.Key, t.Value, _ = strings.Cut(pair, "=")
	t.Effect = effect
	return nil
}

// Validate refuses what the API server would.
func (t *Taint) Validate() error {
	if effects := []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}; !slices.Contains(effects, t.Effect) {
		return source.Unknown("effect", t.Effect, effects)
	}
	return validateLabels(map[string]string{t.Key: t.Value})
}

// Core is the taint in Kubernetes' type.
func (t Taint) Core() corev1.Taint {
	return corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)}
}

// MachineType defines a type, or changes the price of a built-in one. Without
// allocatable it only prices the dumped nodes of that type.
type MachineType struct {
	Allocatable   Resources      `json:"allocatable"`
	HourlyUSD     *compute.Price `json:"hourlyUSD"`
	SpotHourlyUSD *compute.Price `json:"spotHourlyUSD"`
}

// GCEBackend holds the times and limits of the fake Compute Engine.
type GCEBackend struct{ gce.Config }
