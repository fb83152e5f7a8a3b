//go:build !linux

package cli

// useHugePages has nothing to ask of other systems.
func useHugePages() {}
