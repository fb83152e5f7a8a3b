// Bench measures Fleetsim against its targets. Every result is a ratio of two
// measurements from this one run, so that it holds on any machine.
//
//	bench -simulate bin/simulate [NAME…]
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"

	"github.com/fleetsim/fleetsim/scenarios/source"
)

// benchmarks is filled by the init function of each benchmark's file.
var benchmarks = map[string]func(*bench) error{}

func main() {
	simulate := flag.String("simulate", "bin/simulate", "the binary to measure")
	keep := flag.String("keep", "", "leave the generated inputs in this folder, to profile them")
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(benchmarks))
	}
	b := &bench{binary: *simulate, dir: *keep}
	if len(names) > 1 {
		b.runApart(names)
	} else if err := b.run(names[0]); err != nil {
		fmt.Fprintf(os.Stderr, "bench: %s: %v\n", names[0], err)
		b.missed = true
	}
	if b.missed {
		os.Exit(1)
	}
}

// runApart gives each benchmark a process. Linux counts a parent's peak memory in
// that of its children, so one large benchmark would spoil all later ones.
func (b *bench) runApart(names []string) {
	for _, name := range names {
		one := exec.Command(os.Args[0], "-simulate", b.binary, "-keep", b.dir, name)
		one.Stdout, one.Stderr = os.Stdout, os.Stderr
		b.missed = one.Run() != nil || b.missed
	}
}

func (b *bench) run(name string) (err error) {
	measure, ok := benchmarks[name]
	if !ok {
		return source.Unknown("benchmark", name, slices.Collect(maps.Keys(benchmarks)))
	}
	if b.dir == "" {
		b.dir, err = os.MkdirTemp("", "fleetsim-bench-")
		defer os.RemoveAll(b.dir)
	} else {
		err = os.MkdirAll(b.dir, 0o755)
	}
	if err != nil {
		return err
	}
	fmt.Println(name)
	return measure(b)
}
