// Package sharedtest finds the public data and recorded cases that some tests
// read. They are not part of the repository.
package sharedtest

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Path returns a path below $FLEETSIM_SHARED, or else below the folder named
// shared beside the checkout. It skips the test if nothing is there.
func Path(t testing.TB, below string) string {
	t.Helper()
	_, thisFile, _, _ := runtime.Caller(0)
	beside := filepath.Join(filepath.Dir(thisFile), "..", "..", "..", "shared")
	path := filepath.Join(cmp.Or(os.Getenv("FLEETSIM_SHARED"), beside), filepath.FromSlash(below))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("%s is outside data that this checkout lacks; set FLEETSIM_SHARED to the folder that holds it", below)
	}
	return path
}
