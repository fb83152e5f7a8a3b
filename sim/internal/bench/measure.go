package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fleetsim/fleetsim/sim/record"
)

// bench is what one benchmark works with.
type bench struct {
	binary string
	// dir is a scratch folder.
	dir    string
	missed bool
	// environment is added to that of each process.
	environment []string
}

// cost is what a piece of work took. CPU is user plus system time.
type cost struct {
	cpu, wall time.Duration
	peakBytes int64
	stdout    []byte
}

func (c cost) megabytes() float64 { return float64(c.peakBytes) / 1e6 }

// write puts a file in the scratch folder and returns its path.
func (b *bench) write(name, content string) (string, error) {
	path := filepath.Join(b.dir, name)
	return path, os.WriteFile(path, []byte(content), 0o644)
}

// scenario writes a scenario and measures simulate run on it. Its expectations
// must hold: they are what shows that the work was done.
func (b *bench) scenario(name, text string, flags ...string) (cost, *record.Report, error) {
	path, err := b.write(name+".yaml", text)
	if err != nil {
		return cost{}, nil, err
	}
	spent, err := b.simulate(append([]string{"run", path, "-o", "json"}, flags...)...)
	if err != nil {
		return spent, nil, err
	}
	report := &record.Report{}
	return spent, report, json.Unmarshal(spent.stdout, report)
}

// simulate measures a whole process of the binary.
func (b *bench) simulate(args ...string) (cost, error) {
	return median(func() (cost, error) { return process(b.command(args...)) })
}

func (b *bench) command(args ...string) *exec.Cmd {
	command := exec.Command(b.binary, args...)
	command.Env = append(os.Environ(), b.environment...)
	return command
}

// median repeats a short measurement, as one alone is noisy.
func median(measure func() (cost, error)) (cost, error) {
	const mostRepeats, enough = 5, 3 * time.Second
	var costs []cost
	for total := time.Duration(0); len(costs) < mostRepeats && total < enough; {
		spent, err := measure()
		if err != nil {
			return spent, err
		}
		costs, total = append(costs, spent), total+spent.cpu
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.cpu, b.cpu) })
	return costs[len(costs)/2], nil
}

// process runs a command to its end and measures it.
func process(cmd *exec.Cmd) (cost, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return cost{}, fmt.Errorf("%s: %w\n%s%.2000s", strings.Join(cmd.Args, " "), err, &stderr, &stdout)
	}
	spent := cost{cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), wall: time.Since(start), stdout: stdout.Bytes()}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		if spent.peakBytes = usage.Maxrss; runtime.GOOS != "darwin" {
			spent.peakBytes *= 1024
		}
	}
	return spent, nil
}

// inProcess measures the CPU that work takes in this process. It may repeat work.
func inProcess(work func() error) (time.Duration, error) {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // cannot fail with these arguments
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	spent, err := median(func() (cost, error) {
		runtime.GC()
		before := used()
		err := work()
		return cost{cpu: used() - before}, err
	})
	return spent.cpu, err
}

// atMost reports the ratio of two times against a ceiling.
func (b *bench) atMost(what string, over, under time.Duration, ceiling float64) {
	ratio := over.Seconds() / under.Seconds()
	b.target(what, describeRatio(over, under), fmt.Sprintf("at most %gx", ceiling), ratio <= ceiling)
}

// growthUnderPlainGC repeats two scenarios that have been written, with Go's own pacing
// of the collector. By default a small run ends before its first collection, which
// makes a large one look worse than its work is.
func (b *bench) growthUnderPlainGC(small, large string) error {
	plain := *b
	plain.environment = []string{"GOGC=100"}
	under, err := plain.simulate("run", filepath.Join(b.dir, small+".yaml"))
	if err != nil {
		return err
	}
	over, err := plain.simulate("run", filepath.Join(b.dir, large+".yaml"))
	b.note("  the same with GOGC=100, so that both collect garbage", describeRatio(over.cpu, under.cpu))
	return err
}

// atLeast reports the ratio of two times against a floor.
func (b *bench) atLeast(what string, over, under time.Duration, floor float64) {
	ratio := over.Seconds() / under.Seconds()
	b.target(what, describeRatio(over, under), fmt.Sprintf("at least %gx", floor), ratio >= floor)
}

// within reports a size against a ceiling.
func (b *bench) within(what string, megabytes, ceiling float64) {
	b.target(what, fmt.Sprintf("%.1f MB", megabytes), fmt.Sprintf("at most %g MB", ceiling), megabytes <= ceiling)
}

func describeRatio(over, under time.Duration) string {
	return fmt.Sprintf("%.2fx (%.3fs / %.3fs)", over.Seconds()/under.Seconds(), over.Seconds(), under.Seconds())
}

func (b *bench) target(what, measured, target string, met bool) {
	verdict := "met"
	if !met {
		verdict, b.missed = "MISSED", true
	}
	b.note(what, fmt.Sprintf("%-32s %s: %s", measured, target, verdict))
}

// note reports a figure that has no target.
func (b *bench) note(what, measured string) { fmt.Printf("  %-60s %s\n", what, measured) }
