// Package sharedtest finds the public data and recorded cases that some tests
// read. They are not part of the repository.
package sharedtest

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// Path returns a path below $FLEETSIM_SHARED, or else below the folder named
// shared beside the checkout. It skips the test if nothing is there.
func Path(t testing.TB, below string) string {
	t.Helper()
	beside := filepath.Join(checkout(), "..", "shared")
	path := filepath.Join(cmp.Or(os.Getenv("FLEETSIM_SHARED"), beside), filepath.FromSlash(below))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("%s is outside data that this checkout lacks; set FLEETSIM_SHARED to the folder that holds it", below)
	}
	return path
}

// checkout is the nearest folder above the test's own that has a go.mod.
func checkout() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}
