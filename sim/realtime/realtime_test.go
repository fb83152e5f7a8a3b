package realtime_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/sim/realtime"
)

func TestRoundsFollowAMockClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mock, rounds := clock.NewMock(), make(chan time.Duration, 10)
		start := mock.Now()
		go func() {
			assert.NoError(t, realtime.Run(t.Context(), mock, nil, func(ctx context.Context, env control.Env) error {
				return control.Every(ctx, env.Clock, time.Minute, func(context.Context) { rounds <- env.Clock.Now().Sub(start) })
			}))
		}()
		for range 5 {
			synctest.Wait()
			mock.Add(30 * time.Second)
		}
		synctest.Wait()
		require.Len(t, rounds, 3)
		assert.Equal(t, []time.Duration{0, time.Minute, 2 * time.Minute}, []time.Duration{<-rounds, <-rounds, <-rounds})
	})
}

func TestASleepCountsFromTheEndOfSlowWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, stopped := time.Now(), errors.New("stopped")
		err := realtime.Run(t.Context(), clock.New(), nil, func(ctx context.Context, env control.Env) error {
			time.Sleep(7 * time.Second)
			return errors.Join(env.Clock.Sleep(ctx, 5*time.Second), stopped)
		})
		require.ErrorIs(t, err, stopped)
		assert.Equal(t, 12*time.Second, time.Since(start))
	})
}

func TestWatchGivesExistingObjectsAndThenChanges(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	synctest.Test(t, func(t *testing.T) {
		api := fake.NewClientBuilder().WithObjects(node).Build()
		var seen [][2]*corev1.Node
		require.NoError(t, realtime.Run(t.Context(), clock.New(), api, func(ctx context.Context, env control.Env) error {
			err := control.Watch(ctx, env.Watcher, func(old, current *corev1.Node) { seen = append(seen, [2]*corev1.Node{old, current}) })
			assert.Len(t, seen, 1)
			node.Spec.Unschedulable = true
			return errors.Join(err, env.Clock.Sleep(ctx, time.Second), api.Update(ctx, node), api.Delete(ctx, node), env.Clock.Sleep(ctx, time.Second))
		}))
		require.Len(t, seen, 3)
		assert.Nil(t, seen[0][0])
		assert.Same(t, seen[0][1], seen[1][0])
		assert.True(t, seen[1][1].Spec.Unschedulable)
		assert.Same(t, seen[1][1], seen[2][0])
		assert.Nil(t, seen[2][1])
	})
}
