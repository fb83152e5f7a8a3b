package gce

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/compute"
)

// The prices are those published for each type; the sizes follow from GKE's documented reserves.
func TestCatalog(t *testing.T) {
	type row struct {
		name                                   string
		cpus, memoryMb                         int64
		onDemand, spot                         float64
		cpuMillis, capacityMiB, allocatableMiB int64
	}
	for _, want := range []row{
		{"e2-small", 2, 2048, 0.016753, 0.010053, 940, 1988, 1376},
		{"e2-medium", 2, 4096, 0.033506, 0.020106, 940, 3937, 2813},
		{"e2-standard-2", 2, 8192, 0.067011, 0.040212, 1930, 7962, 6018},
		{"e2-standard-4", 4, 16384, 0.134023, 0.080424, 3920, 16019, 13257},
		{"e2-standard-8", 8, 32768, 0.268046, 0.160848, 7910, 32119, 28373},
		{"e2-standard-16", 16, 65536, 0.536091, 0.321696, 15890, 64317, 58606},
		{"e2-highmem-4", 4, 32768, 0.180799, 0.108488, 3920, 32119, 28373},
		{"e2-highcpu-8", 8, 8192, 0.197881, 0.118752, 7910, 7962, 6018},
		{"n1-standard-1", 1, 3840, 0.047500, 0.016753, 940, 3685, 2625},
		{"n1-standard-2", 2, 7680, 0.095000, 0.033505, 1930, 7459, 5618},
		{"n1-standard-4", 4, 15360, 0.189999, 0.067010, 3920, 15013, 12353},
		{"n1-standard-8", 8, 30720, 0.379998, 0.134020, 7910, 30106, 26484},
		{"n2-standard-2", 2, 8192, 0.097118, 0.046060, 1930, 7962, 6018},
		{"n2-standard-4", 4, 16384, 0.194236, 0.092120, 3920, 16019, 13257},
		{"n2-standard-8", 8, 32768, 0.388472, 0.184240, 7910, 32119, 28373},
		{"n2-standard-16", 16, 65536, 0.776944, 0.368480, 15890, 64317, 58606},
		{"n2-highmem-4", 4, 32768, 0.262028, 0.124280, 3920, 32119, 28373},
		{"n2d-standard-4", 4, 16384, 0.168984, 0.048912, 3920, 16019, 13257},
		{"n2d-standard-8", 8, 32768, 0.337968, 0.097824, 7910, 32119, 28373},
		{"c2-standard-4", 4, 16384, 0.208808, 0.099680, 3920, 16019, 13257},
		{"c2-standard-8", 8, 32768, 0.417616, 0.199360, 7910, 32119, 28373},
	} {
		offer, ok := Lookup(want.name)
		require.True(t, ok, want.name)
		_, capacity := Capacity(&offer.MachineType)
		cpu, memory := Allocatable(&offer.MachineType)
		assert.Equal(t, want, row{
			offer.Name, offer.GuestCpus, offer.MemoryMb, offer.OnDemand.USD(), offer.Spot.USD(),
			cpu, capacity / compute.MiB, memory / compute.MiB,
		})
		assert.Contains(t, MachineTypeNames(), want.name)
	}
	_, ok := Lookup("n2-standard-9")
	assert.False(t, ok)
}
