// Package metrics is the fake monitoring back end. It is told levels as they
// change, and works out a sample only when one is asked for, so it has no timer
// and costs nothing while nobody reads it.
package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/faults"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// Config says how usage is sampled.
type Config struct {
	Interval units.Period `json:"interval"`
	// Window is the time that a sample is averaged over.
	Window units.Period `json:"window"`
}

// SetDefaults samples every 15 s, over a minute.
func (c *Config) SetDefaults() {
	c.Interval, c.Window = units.Period(15*units.Second), units.Period(units.Minute)
}

// The operations that a fault can hit.
const (
	QueryNodes = "QueryNodes"
	QueryPods  = "QueryPods"
)

// errUnavailable is the answer to a query that a fault hits.
var errUnavailable = errors.New("the metrics back end is unavailable")

// Backend holds the meters of one cluster. It implements load.Metrics.
type Backend struct {
	kernel           *kernel.Kernel
	faults           *faults.Injector
	interval, window time.Duration
	latest           time.Duration

	nodes  []*Node
	byName map[string]*Node
	// settledAt tells, for each of nodes, from when its samples stay as they are.
	settledAt  []time.Duration
	allSettled time.Duration
	answer     []load.PodSample
	followed   bool // OnChange has been called
}

// New returns a back end with no nodes.
func New(k *kernel.Kernel, config Config, injector *faults.Injector) *Backend {
	return &Backend{kernel: k, faults: injector, interval: config.Interval.Std(), window: config.Window.Std(), byName: map[string]*Node{}}
}

// Node is the meters of one node name. It outlives the node.
type Node struct {
	meters  [load.Resources]Meter
	upSince time.Duration
	up      bool
	// frozen is the sample that stays, while freezes is above 0.
	freezes int
	frozen  load.Sample
	name    string
	index   int
	// pods lie side by side, as a query reads them all.
	pods []running
	// served is the share of its pods' CPU demand that it can meet.
	served units.Fraction
}

// Window implements load.Metrics.
func (b *Backend) Window() time.Duration { return b.window }

// ChangedSince tells whether any sample may differ from the one taken at that time.
func (b *Backend) ChangedSince(at time.Duration) bool { return b.allSettled > at }

// Latest is the time of the latest sample.
func (b *Backend) Latest() time.Duration {
	if now := b.kernel.Elapsed(); now-b.latest >= b.interval {
		b.latest = now.Truncate(b.interval)
	}
	return b.latest
}

// Set changes a meter's level from now on.
func (b *Backend) Set(m *Meter, level int64) {
	now := b.kernel.Elapsed()
	m.set(now, now-b.interval-b.window, level)
}

// Node returns the meters for a name. They start switched off.
func (b *Backend) Node(name string) *Node {
	n := b.byName[name]
	if n == nil {
		n = &Node{name: name, index: len(b.nodes), served: units.Whole}
		b.byName[name], b.nodes, b.settledAt = n, append(b.nodes, n), append(b.settledAt, 0)
	}
	return n
}

func (b *Backend) touch(n *Node) {
	b.allSettled = b.kernel.Elapsed() + b.window
	b.settledAt[n.index] = b.allSettled
}

// SetUp says whether a node reports. One that comes up has no past.
func (b *Backend) SetUp(n *Node, up bool) {
	if up && !n.up {
		n.meters, n.upSince = [load.Resources]Meter{}, b.kernel.Elapsed()
	}
	n.up = up
	b.podsChanged(n)
	b.touch(n)
}

// SetUsage says what a node uses from now on, and what share of its pods' CPU demand it meets.
func (b *Backend) SetUsage(n *Node, usage load.Amounts, served units.Fraction) {
	for r := range load.Resources {
		b.Set(&n.meters[r], usage[r])
	}
	if n.served == units.Whole && served != units.Whole {
		b.podsChanged(n)
	}
	n.served = served
	b.touch(n)
}

// Freeze keeps the latest samples of a node and its pods, until thaw is called.
func (b *Backend) Freeze(n *Node) (thaw func()) {
	if n.freezes == 0 {
		n.frozen = b.sampleOf(n, b.Latest())
		n.frozen.StalledAt = b.kernel.Epoch().Add(b.Latest())
		for i := range n.pods {
			p := &n.pods[i]
			usage, ok := b.usageOf(p, n, b.Latest())
			if p.frozen = nil; ok {
				p.frozen = &usage
			}
		}
	}
	n.freezes++
	b.podsChanged(n)
	b.touch(n)
	return func() {
		n.freezes--
		b.touch(n)
	}
}

func (b *Backend) sampleOf(n *Node, at time.Duration) (sample load.Sample) {
	switch {
	case n.freezes > 0:
		return n.frozen
	case !n.up || n.upSince > at:
		return load.Sample{Missing: true}
	}
	for r := range load.Resources {
		m := &n.meters[r]
		if m.since > at-b.window {
			m.forget(at - b.window)
		}
		sample.Usage[r] = m.mean(at-b.window, at)
	}
	return sample
}

// Nodes implements load.Metrics.
func (b *Backend) Nodes(_ context.Context, since time.Time, see func(string, load.Sample)) (time.Time, error) {
	if b.faults.Check(QueryNodes) != faults.Pass {
		return time.Time{}, errUnavailable
	}
	at, known := b.Latest(), time.Duration(-1)
	if !since.IsZero() {
		known = since.Sub(b.kernel.Epoch())
	}
	if b.ChangedSince(known) {
		for i, settledAt := range b.settledAt {
			if settledAt > known {
				see(b.nodes[i].name, b.sampleOf(b.nodes[i], at))
			}
		}
	}
	return b.kernel.Epoch().Add(at), nil
}
