//go:build !linux

package cli

// preferHugePages does nothing: only Linux takes the advice.
func preferHugePages(int) {}
