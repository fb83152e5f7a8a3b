package control_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fleetsim/fleetsim/core/control"
)

func TestBucketGivesItsBurstAndThenItsRate(t *testing.T) {
	now := time.Unix(1000, 0)
	bucket := control.NewBucket(control.Rate{PerSecond: 2, Burst: 3})
	for range 3 {
		assert.True(t, bucket.Allow(now))
	}
	assert.False(t, bucket.Allow(now))
	assert.False(t, bucket.Allow(now.Add(499*time.Millisecond)))
	assert.Equal(t, 500*time.Millisecond, bucket.Reserve(now), "a refusal takes no token")
	assert.Equal(t, time.Second, bucket.Reserve(now))

	later := now.Add(time.Hour)
	for range 3 {
		assert.Zero(t, bucket.Reserve(later))
	}
	assert.False(t, bucket.Allow(later), "tokens do not pile up beyond the burst")
	assert.True(t, control.NewBucket(control.Rate{}).Allow(now))
}
