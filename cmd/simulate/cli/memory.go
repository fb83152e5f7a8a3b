package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/fleetsim/fleetsim/sim/batch"
)

// A run keeps most of what it allocates, so Go's default of collecting at every
// doubling would spend a third of its CPU on marking. These trade memory for that.
const (
	leastHeadroomBytes = 128 << 20
	// Near this, collection gets more frequent, to keep a large run within 2 GB.
	comfortableBytes = 1600 << 20
	mostShares       = 8
)

// tuneMemory paces the collector, unless the user has.
func tuneMemory() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		preferHugePages(comfortableBytes)
		paceCollector(struct{}{})
	}
}

// paceCollector sets the next collection's goal after each one.
func paceCollector(struct{}) {
	live := liveBytes()
	// Each collection marks every run that is going on, so each gets its own share.
	least := leastHeadroomBytes * int64(min(mostShares, max(1, batch.Working())))
	headroom := max(least, live/2, min(3*live, comfortableBytes-live))
	// Go's smallest heap goal is 4 MiB at 100 percent, and grows with the percentage.
	debug.SetGCPercent(int(min(100*least/(4<<20), 100*headroom/live)))
	// With every core busy the next call can be late, and the percentage far too high by then.
	debug.SetMemoryLimit(live + 9*headroom/8 + leastHeadroomBytes/2)
	runtime.AddCleanup(new([64]byte), paceCollector, struct{}{})
}

func liveBytes() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return max(1, int64(sample[0].Value.Uint64()))
}
