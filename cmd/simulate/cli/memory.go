package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// A run keeps most of what it allocates, so Go's default of collecting at every
// doubling would spend a third of its CPU on marking. These trade memory for that.
const (
	leastHeadroomBytes = 128 << 20
	// Near this, collection gets more frequent, to keep a large run within 2 GB.
	comfortableBytes = 1600 << 20
	// Go's smallest heap goal is 4 MiB at 100 percent, and grows with the percentage.
	mostPercent = 100 * leastHeadroomBytes / (4 << 20)
)

const mostShares = 8

// runsAtOnce is set by sweep and size to their number of workers.
var runsAtOnce atomic.Int64

// paceCollector sets the next collection's goal after each one, unless the user has.
func paceCollector() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(1, int64(sample[0].Value.Uint64()))
	// Each collection marks every run that is going on, so each gets its own share.
	least := leastHeadroomBytes * min(mostShares, max(1, runsAtOnce.Load()))
	headroom := max(least, live/2, min(2*live, comfortableBytes-live))
	debug.SetGCPercent(int(min(mostPercent*least/leastHeadroomBytes, 100*headroom/live)))
	// With every core busy the next call can be late, and the percentage far too high by then.
	debug.SetMemoryLimit(live + 3*headroom/2 + leastHeadroomBytes/2)
	runtime.AddCleanup(new([64]byte), func(struct{}) { paceCollector() }, struct{}{})
}
