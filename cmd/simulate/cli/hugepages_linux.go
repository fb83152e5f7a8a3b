package cli

import (
	"math"
	"runtime/debug"
	"syscall"
)

// preferHugePages asks for huge pages where the heap will next grow. Without them,
// page faults are a third of a short run's CPU, and address translation a sixth of
// a long one's. The region is never touched, and goes back to the allocator with
// the advice still on it.
func preferHugePages(bytes int) {
	var addresses syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &addresses) != nil || addresses.Cur != math.MaxUint64 {
		return // under ulimit -v, even untouched memory counts
	}
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(math.MaxInt64)
	_ = syscall.Madvise(make([]byte, bytes), syscall.MADV_HUGEPAGE) // a refusal does no harm
	debug.FreeOSMemory()
}
