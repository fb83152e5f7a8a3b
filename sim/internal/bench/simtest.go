package main

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

func init() { benchmarks["simtest"] = benchSimtest }

// benchSimtest measures whole test processes. That of envtest includes etcd and
// kube-apiserver, which it starts and waits for.
func benchSimtest(b *bench) error {
	const source = "./sim/internal/bench/converge"
	tests, err := filepath.Abs(filepath.Join(b.dir, "converge.test"))
	if err != nil {
		return err
	}
	if _, err := process(exec.Command("go", "test", "-c", "-tags", "bench", "-o", tests, source)); err != nil {
		return err
	}
	measure := func(test string, objects int) time.Duration {
		var spent cost
		if err == nil {
			command := exec.Command(tests, "-test.run", test, "-objects", strconv.Itoa(objects))
			command.Dir = source
			spent, err = process(command)
		}
		return spent.cpu
	}
	theirs, theirStart := measure("TestEnvtest", 1000), measure("TestEnvtest", 1)
	ours, ourStart, more := measure("TestSimtest", 1000), measure("TestSimtest", 1), measure("TestSimtest", 10_000)
	if err != nil {
		return err
	}
	b.atLeast("envtest over simtest, 1,000 objects reconciled", theirs, ours, 20)
	b.atLeast("  the same, without starting up", theirs-theirStart, ours-ourStart, 20)
	b.atMost("  10,000 objects over 1,000", more, ours, 12)
	return nil
}
