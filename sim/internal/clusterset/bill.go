package clusterset

import (
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// AWS's list prices for HTTP namespaces, with its month of 730 hours.
const (
	instanceHourUSD = 0.10 / 730
	discoveryUSD    = 1.00 / 1_000_000
)

// bill is one cluster's use of Cloud Map. It is the fake's cloudmap.Meter.
type bill struct {
	kernel      *kernel.Kernel
	calls       *figures.Calls
	throttled   map[string]int64 // by operation
	discoveries int64
	instances   *figures.Count
	registered  figures.Integral
}

func newBill(c *world.Cluster) *bill {
	b := &bill{
		kernel: c.World.Kernel, calls: figures.NewCalls(c.Figures.At("calls", "cloudmap")),
		throttled: map[string]int64{}, instances: c.Figures.At("multicluster", "instances").Count(),
	}
	c.Figures.At("multicluster", "usd").Measure(b.usd)
	c.Figures.At("cost", "usd").Measure(b.usd)
	c.Figures.At("cost", "hourlyUSD").Measure(b.hourlyUSD)
	return b
}

func (b *bill) Request(operation string, throttled bool) {
	b.calls.Count(operation, throttled)
	if throttled {
		b.throttled[operation]++
	} else if operation == "DiscoverInstances" {
		b.discoveries++
	}
}

func (b *bill) Instances(delta int) {
	b.instances.Add(int64(delta))
	b.registered.Add(b.kernel.Elapsed(), int64(delta))
}

func (b *bill) usd() (float64, error) {
	return b.registered.Seconds(b.kernel.Elapsed())/3600*instanceHourUSD + float64(b.discoveries)*discoveryUSD, nil
}

// hourlyUSD takes the instances as they are now, and discovery at its mean rate so far.
func (b *bill) hourlyUSD() (float64, error) {
	rate := float64(b.instances.Value()) * instanceHourUSD
	if hours := b.kernel.Elapsed().Hours(); hours > 0 {
		rate += float64(b.discoveries) * discoveryUSD / hours
	}
	return rate, nil
}
