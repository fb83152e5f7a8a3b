package gce

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fleetsim/fleetsim/core/compute"
)

// Offer is a predefined machine type and what it costs.
type Offer struct {
	compute.MachineType
	OnDemand, Spot compute.Price
}

// series is the machine types whose size and price grow with their vCPUs.
type series struct {
	name string
	cpus []int64
	// The rest describe a machine of 8 vCPUs. Prices are millionths of a dollar an hour.
	memoryMb, onDemand, spot int64
}

// Prices are those of us-central1 on 2026-07-30, as collected by
// github.com/Cyclenerd/google-cloud-pricing-cost-calculator.
var allSeries = []series{
	{"e2-standard", []int64{2, 4, 8, 16, 32}, 32768, 268_046, 160_848},
	{"e2-highmem", []int64{2, 4, 8, 16}, 65536, 361_598, 216_976},
	{"e2-highcpu", []int64{2, 4, 8, 16, 32}, 8192, 197_881, 118_752},
	{"n1-standard", []int64{1, 2, 4, 8, 16, 32, 64, 96}, 30720, 379_998, 134_020},
	{"n2-standard", []int64{2, 4, 8, 16, 32, 48, 64, 80, 96, 128}, 32768, 388_472, 184_240},
	{"n2-highmem", []int64{2, 4, 8, 16, 32, 48, 64, 80}, 65536, 524_056, 248_560},
	{"n2d-standard", []int64{2, 4, 8, 16, 32, 48, 64, 80, 96, 128, 224}, 32768, 337_968, 97_824},
	{"c2-standard", []int64{4, 8, 16, 30, 60}, 32768, 417_616, 199_360},
}

const microDollar = compute.Dollar / 1_000_000

// irregular holds the types that scaling does not give, or misses in the last digit.
var irregular = []Offer{
	{compute.MachineType{Name: "e2-small", GuestCpus: 2, MemoryMb: 2048, IsSharedCPU: true}, 16_753 * microDollar, 10_053 * microDollar},
	{compute.MachineType{Name: "e2-medium", GuestCpus: 2, MemoryMb: 4096, IsSharedCPU: true}, 33_506 * microDollar, 20_106 * microDollar},
	{compute.MachineType{Name: "e2-standard-2", GuestCpus: 2, MemoryMb: 8192}, 67_011 * microDollar, 40_212 * microDollar},
	{compute.MachineType{Name: "e2-standard-16", GuestCpus: 16, MemoryMb: 65536}, 536_091 * microDollar, 321_696 * microDollar},
}

// Lookup finds a predefined machine type.
func Lookup(name string) (Offer, bool) {
	if at := slices.IndexFunc(irregular, func(o Offer) bool { return o.Name == name }); at >= 0 {
		return irregular[at], true
	}
	for _, s := range allSeries {
		for _, cpus := range s.cpus {
			if strings.HasPrefix(name, s.name) && name == s.typeName(cpus) {
				scaled := func(price int64) compute.Price { return compute.Price((price*cpus+4)/8) * microDollar }
				size := compute.MachineType{Name: name, GuestCpus: cpus, MemoryMb: s.memoryMb * cpus / 8}
				return Offer{size, scaled(s.onDemand), scaled(s.spot)}, true
			}
		}
	}
	return Offer{}, false
}

func (s series) typeName(cpus int64) string { return s.name + "-" + strconv.FormatInt(cpus, 10) }

// MachineTypeNames lists the predefined machine types.
func MachineTypeNames() []string {
	var names []string
	for _, offer := range irregular {
		names = append(names, offer.Name)
	}
	for _, s := range allSeries {
		for _, cpus := range s.cpus {
			names = append(names, s.typeName(cpus))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Capacity is what a node of a type has: millicores, and bytes to the nearest MiB.
func Capacity(t *compute.MachineType) (cpuMillis, memoryBytes int64) {
	return t.GuestCpus * 1000, nearestMiB(t.NodeMemory())
}

// Allocatable is what GKE leaves of that to pods.
func Allocatable(t *compute.MachineType) (cpuMillis, memoryBytes int64) {
	const eviction = 100 * compute.MiB
	return max(0, t.GuestCpus*1000-reservedMillis(t)), nearestMiB(t.NodeMemory() - reservedBytes(t.MemoryMb) - eviction)
}

func nearestMiB(bytes int64) int64 { return max(0, bytes+compute.MiB/2) / compute.MiB * compute.MiB }

func reservedMillis(t *compute.MachineType) int64 {
	if t.IsSharedCPU {
		return 1060
	}
	return tiered(t.GuestCpus, []tier{{1, 600}, {1, 100}, {2, 50}, {1 << 20, 25}}) / 10
}

func reservedBytes(memoryMb int64) int64 {
	if memoryMb < 1024 {
		return 255 * compute.MiB
	}
	return tiered(memoryMb, []tier{{4096, 25}, {4096, 20}, {8192, 10}, {112 * 1024, 6}, {1 << 40, 2}}) * compute.MiB / 100
}

// tier charges its rate on the next so many units.
type tier struct{ units, rate int64 }

func tiered(amount int64, tiers []tier) (total int64) {
	for _, t := range tiers {
		total += min(amount, t.units) * t.rate
		amount -= min(amount, t.units)
	}
	return total
}
