package control

import (
	"errors"
	"math"
	"time"
)

// Rate describes a token bucket.
type Rate struct {
	PerSecond float64 `json:"perSecond"`
	Burst     int     `json:"burst"`
}

// Validate refuses a rate that would never let a call through.
func (r Rate) Validate() error {
	if r.PerSecond < 0.001 || r.Burst < 1 || r.Burst > 1_000_000 {
		return errors.New("a rate needs a perSecond of at least 0.001 and a burst from 1 to 1000000")
	}
	return nil
}

// Bucket is a token bucket that starts full. Unlike golang.org/x/time/rate it
// counts in integers, so every CPU refuses the same calls. A nil one has no limit.
type Bucket struct {
	// In nanoseconds: the time that one token and all tokens take to come back,
	// and the Unix time at which all will have.
	token, capacity, fullAt int64
}

// NewBucket returns a full bucket, or nil for the zero Rate.
func NewBucket(rate Rate) *Bucket {
	if rate == (Rate{}) {
		return nil
	}
	token := int64(math.Round(float64(time.Second) / rate.PerSecond))
	return &Bucket{token: token, capacity: token * int64(rate.Burst), fullAt: math.MinInt64}
}

// Allow takes a token if there is one.
func (b *Bucket) Allow(now time.Time) bool {
	if b.Reserve(now) == 0 {
		return true
	}
	b.fullAt -= b.token
	return false
}

// Reserve takes the next token, and tells how long to wait before using it.
func (b *Bucket) Reserve(now time.Time) time.Duration {
	if b == nil {
		return 0
	}
	at := now.UnixNano()
	b.fullAt = max(b.fullAt, at) + b.token
	return time.Duration(max(0, b.fullAt-b.capacity-at))
}
