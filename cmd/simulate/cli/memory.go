package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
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

// paceCollector sets the next collection's goal after each one, unless the user has.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(1, int64(sample[0].Value.Uint64()))
	headroom := max(leastHeadroomBytes, live/2, min(2*live, comfortableBytes-live))
	debug.SetGCPercent(int(min(mostPercent, 100*headroom/live)))
	runtime.AddCleanup(new([64]byte), func(struct{}) { paceCollector() }, struct{}{})
}
