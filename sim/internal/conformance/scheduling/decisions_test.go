//go:build conformance

// Package scheduling_test holds the scheduler to the real kube-scheduler and API server.
package scheduling_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/sim/internal/scheduling/schedtest"
)

var (
	decisions = flag.Int("decisions", 5000, "how many of kube-scheduler's decisions to compare")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first random cluster")
	keep      = flag.String("keep", "", "a folder for the cases that differ")
)

func TestSchedulerDecidesAsKubeScheduler(t *testing.T) {
	const steps = 40
	oracle, config := startOracle(t), schedtest.LoadConfig(t, schedtest.Profiles)
	var scored, refused, preempted, volumes, made, stalls int
	for seed := *firstSeed; made < *decisions; seed++ {
		g := schedtest.NewGenerator(seed)
		// Most are small enough to fill up. Some have more nodes than one word of a set holds.
		nodes := 3 + g.IntN(7)
		if seed%16 == 0 {
			nodes = 70
		}
		c := g.Case(nodes, steps)
		oracle.record(t, &c)
		if made += len(c.Steps); len(c.Steps) < steps {
			stalls++
			require.LessOrEqual(t, stalls, 2+made/1000, "kube-scheduler keeps stalling")
		}
		for _, obj := range schedtest.Common() {
			c.Objects = append([]schedtest.Object{{Object: obj}}, c.Objects...)
		}
		if !t.Run(c.Name, func(t *testing.T) { schedtest.Replay(t, c, config) }) && *keep != "" {
			text, err := json.Marshal(c)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(*keep, c.Name+".json"), text, 0o600))
		}
		for _, step := range c.Steps {
			scored, refused = scored+min(len(step.Scores), 1), refused+min(len(step.Message), 1)
			preempted, volumes = preempted+min(len(step.Evicted), 1), volumes+min(len(step.Volumes), 1)
		}
	}
	t.Logf("%d decisions: %d scored, %d refused, %d preempted, %d bound volumes; %d stalls", made, scored, refused, preempted, volumes, stalls)
	require.Positive(t, scored, "no scores were read from kube-scheduler's log")
}
