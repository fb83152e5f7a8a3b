package cli

import (
	"runtime"
	"syscall"
)

// preferHugePages asks for huge pages where the heap will first grow. Without
// them, page faults are a third of a short run's CPU. The region is never touched,
// and goes back to the allocator with the advice still on it.
func preferHugePages() {
	_ = syscall.Madvise(make([]byte, leastHeadroomBytes), syscall.MADV_HUGEPAGE) // a refusal does no harm
	runtime.GC()
}
