package control_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

func TestQueueMergesDelaysAndBacksOff(t *testing.T) {
	k := kernel.New(time.Unix(0, 0))
	defer k.Close()
	queue := control.NewQueue[string](k, control.Backoff{First: time.Second, Max: 3 * time.Second})
	queue.Add("twice")
	queue.Add("twice")
	queue.Add("failing")
	queue.AddAfter("later", time.Hour)
	queue.AddAfter("later", 5*time.Second)
	var worked []string
	k.Start("worker", func(ctx context.Context) {
		assert.Error(t, queue.Run(ctx, func(_ context.Context, key string) error {
			worked = append(worked, fmt.Sprint(k.Elapsed(), " ", key))
			if key == "failing" && k.Elapsed() < 9*time.Second {
				return errors.New("not yet")
			}
			return nil
		}))
	})
	require.NoError(t, k.RunFor(2*time.Hour))
	assert.Equal(t, []string{"0s twice", "0s failing", "1s failing", "3s failing", "5s later", "6s failing", "9s failing"}, worked)
}

func TestEveryFollowsAnOverrunAtOnce(t *testing.T) {
	k := kernel.New(time.Unix(0, 0))
	defer k.Close()
	var starts []time.Duration
	k.Start("rounds", func(ctx context.Context) {
		assert.Error(t, control.Every(ctx, k, 10*time.Second, func(ctx context.Context) {
			if starts = append(starts, k.Elapsed()); len(starts) == 2 {
				assert.NoError(t, k.Sleep(ctx, 25*time.Second))
			}
		}))
	})
	require.NoError(t, k.RunFor(50*time.Second))
	assert.Equal(t, []time.Duration{0, 10 * time.Second, 35 * time.Second, 45 * time.Second}, starts)
}
