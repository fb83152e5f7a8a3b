package cli

import (
	"errors"
	"os"
	"runtime/pprof"
)

// profiled runs work, and writes its CPU profile if FLEETSIM_PROFILE names a new file.
func profiled(work func() error) error {
	path := os.Getenv("FLEETSIM_PROFILE")
	if path == "" {
		return work()
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}
