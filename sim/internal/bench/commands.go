package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
)

func init() { benchmarks["commands"] = benchCommands }

type timing struct {
	name string
	cpu  time.Duration
}

// benchCommands shows how each command grows with its input. It has no target: the
// small runs end before the first garbage collection, so even linear work is over 10x.
func benchCommands(b *bench) error {
	small, err := b.timeCommands(200)
	if err != nil {
		return err
	}
	large, err := b.timeCommands(2000)
	for i := range large {
		b.note(large[i].name+", 2,000 nodes and 60,000 pods over a tenth", describeRatio(large[i].cpu, small[i].cpu))
	}
	return err
}

func (b *bench) timeCommands(nodes int) (timings []timing, err error) {
	name := fmt.Sprint("commands-", nodes)
	scenario, err := b.write(name+".yaml", churningFleet(nodes, "2h"))
	if err != nil {
		return nil, err
	}
	snapshot, err := b.simulate("snapshot", scenario, "-o", "json")
	if err != nil {
		return nil, err
	}
	dump, err := b.write(name+".json", string(snapshot.stdout))
	if err != nil {
		return nil, err
	}
	onDump, err := b.write(name+"-dump.yaml", fmt.Sprintf("{duration: 1h, manifests: [%s.json]}", name))
	if err != nil {
		return nil, err
	}
	timings = []timing{{"snapshot", snapshot.cpu}}
	folder := filepath.Join(b.dir, name)
	for _, args := range [][]string{
		{"run", scenario, "--out", folder},
		{"explain", folder, "workload/default/web-7"},
		{"diff", folder, folder},
		{"validate", onDump},
		{"import", dump},
		{"fit", scenario, "--workload", "web-7"},
		{"explore", scenario, "--set", "expect=null", "--runs", "2"},
	} {
		spent, err := b.simulate(args...)
		if err != nil {
			return nil, err
		}
		timings = append(timings, timing{args[0], spent.cpu})
	}
	fromGo, err := inProcess(func() error {
		loaded, err := scenarios.Load(scenario)
		if err == nil {
			_, err = sim.Run(context.Background(), loaded, sim.Options{})
		}
		return err
	})
	return append(timings, timing{"sim.Run", fromGo}), err
}
