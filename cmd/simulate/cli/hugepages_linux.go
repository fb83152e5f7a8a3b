package cli

import (
	"math"
	"runtime/debug"
	"syscall"
)

// preferHugePages asks for huge pages where the heap will grow. Without them, page
// faults are a third of a short run's CPU, and address translation a sixth of a long
// one's. The region is never touched, and goes back to the allocator with the advice
// still on it.
func preferHugePages(bytes int) {
	// Go clears the whole of a region that starts on a page which it has used before.
	// The plug is larger than the heap so far, so the region starts beyond them all.
	const plugBytes = 16 << 20
	var addresses syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &addresses) != nil || addresses.Cur != math.MaxUint64 {
		return // under ulimit -v, even untouched memory counts
	}
	for bytes > plugBytes && !canMap(2*bytes) {
		bytes /= 2
	}
	debug.SetGCPercent(-1)
	plug := make([]byte, plugBytes)
	for _, region := range [][]byte{plug, make([]byte, bytes)} {
		_ = syscall.Madvise(region, syscall.MADV_HUGEPAGE) // a refusal does no harm
	}
	debug.FreeOSMemory()
}

// canMap asks the kernel first, as Go would crash on its refusal. A small machine refuses.
func canMap(bytes int) bool {
	region, err := syscall.Mmap(-1, 0, bytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	return err == nil && syscall.Munmap(region) == nil
}
