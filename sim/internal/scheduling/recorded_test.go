package scheduling_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/scheduler/profile"
	"github.com/fleetsim/fleetsim/scenarios/sharedtest"
	"github.com/fleetsim/fleetsim/sim/internal/scheduling/schedtest"
)

func TestAgreesWithRecordedDecisions(t *testing.T) {
	file, err := os.Open(sharedtest.Path(t, "cases/scheduler.jsonl"))
	require.NoError(t, err)
	defer file.Close()
	decisions := 0
	for lines := json.NewDecoder(file); lines.More(); {
		var c schedtest.Case
		require.NoError(t, lines.Decode(&c))
		decisions += len(c.Steps)
		t.Run(c.Name, func(t *testing.T) { schedtest.Replay(t, c, profile.Default()) })
	}
	require.Equal(t, 1200, decisions)
}
