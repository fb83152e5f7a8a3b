package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/fakes/gce"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// hardware is the size of a node.
type hardware struct {
	machineType           string
	capacity, allocatable corev1.ResourceList
}

// hardwareOf sizes a machine type: the scenario's own, a predefined one or a custom one.
func (s *System) hardwareOf(name string) (hardware, error) {
	own, defined := s.world.Scenario.MachineTypes[name]
	offer, predefined := gce.Lookup(name)
	switch {
	case own.Allocatable != nil:
		return declaredHardware(name, own.Allocatable), nil
	case predefined:
		return gkeHardware(&offer.MachineType), nil
	case compute.IsCustom(name):
		size, err := compute.ParseCustom(name)
		if err != nil {
			return hardware{}, err
		}
		return gkeHardware(size), nil
	case defined:
		return hardware{}, fmt.Errorf("machineTypes.%s needs allocatable before machines can be made of it", name)
	default:
		unknown := source.Unknown("machine type", name, slices.AppendSeq(gce.MachineTypeNames(), maps.Keys(s.world.Scenario.MachineTypes)))
		return hardware{}, fmt.Errorf("%w (describe other types under machineTypes)", unknown)
	}
}

// priceOf returns nil if the price is not known.
func (s *System) priceOf(machineType string, spot bool) *compute.Price {
	own := s.world.Scenario.MachineTypes[machineType]
	var onDemand, spotPrice *compute.Price
	if offer, ok := gce.Lookup(machineType); ok {
		onDemand, spotPrice = &offer.OnDemand, &offer.Spot
	}
	if spot {
		return cmp.Or(own.SpotHourlyUSD, spotPrice)
	}
	return cmp.Or(own.HourlyUSD, onDemand)
}

func gkeHardware(size *compute.MachineType) hardware {
	list := func(cpuMillis, memoryBytes int64) corev1.ResourceList {
		return corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(cpuMillis, resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(memoryBytes, resource.BinarySI),
		}
	}
	return hardware{size.Name, list(gce.Capacity(size)), list(gce.Allocatable(size))}
}

// declaredHardware reserves nothing. Without a name it is a custom machine type.
func declaredHardware(name string, allocatable scenarios.Resources) hardware {
	list := corev1.ResourceList(allocatable)
	return hardware{cmp.Or(name, customName(list)), list, list}
}

func customName(capacity corev1.ResourceList) string {
	return fmt.Sprintf("custom-%d-%d", capacity.Cpu().Value(), capacity.Memory().Value()/compute.MiB)
}

// like fills in what does not come with a machine type, pod slots and disk, from
// the hardware that it replaces or else from GKE's defaults.
func (h hardware) like(former hardware) hardware {
	h.capacity, h.allocatable = maps.Clone(h.capacity), maps.Clone(h.allocatable)
	for name, fallback := range map[corev1.ResourceName]*resource.Quantity{
		corev1.ResourcePods:             resource.NewQuantity(110, resource.DecimalSI),
		corev1.ResourceEphemeralStorage: resource.NewQuantity(44<<30, resource.BinarySI),
	} {
		if _, given := h.allocatable[name]; given {
			continue
		}
		amount, inherited := former.allocatable[name]
		if !inherited {
			amount = *fallback
		}
		h.capacity[name], h.allocatable[name] = amount, amount
	}
	return h
}
