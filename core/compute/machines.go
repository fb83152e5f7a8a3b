package compute

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MiB is the unit of MachineType.MemoryMb, in bytes.
const MiB = 1 << 20

// IsCustom tells whether a machine type's name gives its size.
func IsCustom(machineType string) bool { return customAt(strings.Split(machineType, "-")) >= 0 }

func customAt(parts []string) int { return slices.Index(parts[:min(2, len(parts))], "custom") }

// ParseCustom reads a name such as custom-8-4096 or n2-custom-4-65536-ext.
func ParseCustom(name string) (*MachineType, error) {
	parts := strings.Split(name, "-")
	if at := customAt(parts); at >= 0 && len(parts) > at+2 {
		cpus := parts[at+1]
		shared := parts[0] == "e2" && slices.Contains([]string{"micro", "small", "medium"}, cpus)
		if shared {
			cpus = "2"
		}
		count, cpuErr := strconv.ParseInt(cpus, 10, 32)
		memory, memoryErr := strconv.ParseInt(parts[at+2], 10, 32)
		if cpuErr == nil && memoryErr == nil {
			return &MachineType{Name: name, GuestCpus: count, MemoryMb: memory, IsSharedCPU: shared}, nil
		}
	}
	return nil, fmt.Errorf("%q is not a custom machine type; write it like n2-custom-4-16384, with vCPUs and MiB", name)
}

// NodeMemory is the memory capacity, in bytes, that a node of this type reports
// under Container-Optimized OS on amd64: what the kernel leaves.
func (t *MachineType) NodeMemory() int64 {
	physical := t.MemoryMb * MiB
	reserved := physical/64 + 16*MiB + min(physical*175/100_000, 248*MiB)
	if physical > 3<<30 {
		reserved += 64 * MiB
	}
	if physical <= 8<<30 {
		reserved += 8 * MiB
	}
	return physical - reserved
}
