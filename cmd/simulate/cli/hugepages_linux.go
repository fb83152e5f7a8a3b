package cli

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// useHugePages asks the kernel to back the heap with huge pages, which most
// distributions do only on request. A large run reads all over its heap, and would
// spend a sixth of its CPU on translating addresses. A refusal does no harm.
func useHugePages() {
	const leastBytes, collapse = 32 << 20, 25 // MADV_COLLAPSE, since Linux 6.1
	mappings, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(mappings)) {
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x rw-p 00000000 00:00 0", &start, &end); err != nil || end-start < leastBytes {
			continue
		}
		if strings.Contains(line, "[") && !strings.Contains(line, "heap]") {
			continue
		}
		for _, advice := range []uintptr{syscall.MADV_HUGEPAGE, collapse} {
			_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, advice)
		}
	}
}
