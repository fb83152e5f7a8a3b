package cloudmap

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/servicediscovery"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/fakes/faults"
)

// Meter hears what one client uses.
type Meter interface {
	// Request is called for every attempt, so a call that is retried counts again.
	Request(operation string, throttled bool)
	// Instances is called when the number that the client has registered changes.
	Instances(delta int)
}

// Client stands in for one program's *servicediscovery.Client, retries included.
// Its methods must be called from a kernel process, and ignore their options.
type Client struct {
	cloud       *Cloud
	meter       Meter
	luck        *draw.Stream
	instant     bool // calls take no time
	retryTokens int
	discovered  *service // the latest
}

type option = func(*servicediscovery.Options)

// The SDK's standard retryer. Retries draw on a stock of tokens that successes
// refill, so in a long outage calls fail at their first attempt.
const (
	maxAttempts     = 3
	maxRetryTokens  = 500
	errorTokens     = 14
	throttleTokens  = 5
	errorBackoff    = 50 * time.Millisecond
	throttleBackoff = time.Second
)

// Client returns a client whose draws are keyed by name.
func (c *Cloud) Client(name string, meter Meter) *Client {
	return &Client{
		cloud: c, meter: meter, luck: c.draws.Stream("cloudmap client", name),
		instant: c.config.CallLatency.IsZero(), retryTokens: maxRetryTokens, discovered: &service{},
	}
}

// send gets a request past latency, faults and throttling, or fails it.
func (c *Client) send(ctx context.Context, v verb) error {
	refund := 1
	for attempt := 1; ; attempt++ {
		if !c.instant {
			if err := c.cloud.kernel.Sleep(ctx, c.cloud.config.CallLatency.Draw(c.luck)); err != nil {
				return err
			}
		} else if err := ctx.Err(); err != nil {
			return err
		}
		outcome := c.cloud.admit(v)
		c.meter.Request(operationNames[v], outcome == faults.Throttle)
		if outcome == faults.Pass {
			c.retryTokens = min(c.retryTokens+refund, maxRetryTokens)
			return nil
		}
		price, backoff := errorTokens, errorBackoff
		if outcome == faults.Throttle {
			price, backoff = throttleTokens, throttleBackoff
		}
		if attempt == maxAttempts || c.retryTokens < price {
			return refusal(v, outcome)
		}
		c.retryTokens, refund = c.retryTokens-price, price
		jittered := time.Duration(c.luck.IntN(int(backoff.Milliseconds())<<(attempt-1))) * time.Millisecond
		if err := c.cloud.kernel.Sleep(ctx, jittered); err != nil {
			return err
		}
	}
}

func (c *Cloud) admit(v verb) faults.Outcome {
	outcome := c.faults.Check(operationNames[v])
	if outcome == faults.Pass && !c.quotas[v].Allow(c.kernel.Now()) {
		return faults.Throttle
	}
	return outcome
}
