//go:build !linux

package realkube

import (
	"errors"
	"os/exec"
	"time"
)

// endWithParent does nothing: only Linux can tie a process to its parent.
func endWithParent(*exec.Cmd) {}

func runningCPU(int) (time.Duration, error) {
	return 0, errors.New("only Linux tells the CPU time of a running process")
}
