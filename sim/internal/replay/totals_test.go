package replay

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/sharedtest"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

func totalOf(h *history) (total size, count, withModels int) {
	for _, next := range h.steps {
		if !next.goes {
			total = size{total.cpuMillis + next.size.cpuMillis, total.memoryBytes + next.size.memoryBytes, total.gpus + next.size.gpus, ""}
			if count++; next.size.gpuModels != "" {
				withModels++
			}
		}
	}
	return total, count, withModels
}

// The totals were taken from the files with other tools.
func TestAlibabasListsGiveTheirTotals(t *testing.T) {
	s := &system{world: &world.World{Scenario: scenarios.Default[scenarios.Scenario]()}}
	file := func(name string) scenarios.History {
		return scenarios.History{File: scenarios.Path{Resolved: sharedtest.Path(t, "data/openb/openb_"+name+".csv")}}
	}
	nodes, err := s.nodeHistory(&scenarios.ReplayNodes{History: file("node_list_all_node")})
	require.NoError(t, err)
	total, count, _ := totalOf(nodes)
	assert.Equal(t, [3]int64{1523, 125_514_000, 6212}, [3]int64{int64(count), total.cpuMillis, total.gpus})

	for name, wantModels := range map[string]int{"default": 0, "gpuspec33": 2388} {
		pods, err := s.podHistory(&scenarios.ReplayPods{History: file("pod_list_" + name)})
		require.NoError(t, err)
		total, count, withModels := totalOf(pods)
		assert.Equal(t, [3]int64{8152, 85_436_012, 303_546_211 << 20}, [3]int64{int64(count), total.cpuMillis, total.memoryBytes})
		assert.Equal(t, wantModels, withModels)
		assert.InDelta(t, 12_902_960, pods.steps[len(pods.steps)-1].at.Sub(0).Seconds(), 0)
	}
}
