package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/fakes/gce"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/record"
)

// ledger notes each machine's lifetime. The cost figures come from the cloud's
// meters; the ledger itemises them for the report, and must agree.
type ledger struct {
	cluster  *Cluster
	machines figures.Integral
	// unpriced counts the machines without a price that have run, and unpricedNow those that still do.
	unpriced    *figures.Count
	unpricedNow int
	items       map[itemKey]*item
	refusals    map[refusalKey]int
}

type itemKey struct {
	pool, machineType string
	spot, priced      bool
	price             compute.Price
}

// item is the machines of one kind and price.
type item struct {
	itemKey
	machines int
	// endedSeconds sums the lifetimes that are over.
	endedSeconds float64
}

type refusalKey struct{ group, reason string }

func newLedger(c *Cluster) *ledger {
	k, cost := c.World.Kernel, c.Figures.At("cost")
	l := &ledger{cluster: c, unpriced: cost.At("unpricedNodes").Count(), items: map[itemKey]*item{}, refusals: map[refusalKey]int{}}
	c.Figures.At("nodes", "hours").Measure(func() (float64, error) { return l.machines.Seconds(k.Elapsed()) / time.Hour.Seconds(), nil })
	cost.At("usd").Measure(func() (float64, error) { return c.account.USD(k.Elapsed()), noPrice(int(l.unpriced.Value())) })
	cost.At("hourlyUSD").Measure(func() (float64, error) { return c.account.Hourly().USD(), noPrice(l.unpricedNow) })
	c.Plot("Cost", "USD an hour", "priced nodes", func() float64 { return c.account.Hourly().USD() })
	c.World.AtEnd(l.check)
	c.World.AtEnd(l.warn)
	c.Section(l.section)
	return l
}

func noPrice(nodes int) error {
	if nodes == 0 {
		return nil
	}
	return fmt.Errorf("there is no price for %s; give hourlyUSD to the pool, or to the type under machineTypes", record.Counted(nodes, "node"))
}

func (l *ledger) open(n *Node) {
	s := n.shape
	if s.item == nil {
		key := itemKey{machineType: s.machineType, spot: isSpot(s.labels), priced: s.price != nil, price: *cmp.Or(s.price, new(compute.Price))}
		if s.pool != nil {
			key.pool = s.pool.Spec.Name
		}
		l.items[key] = cmp.Or(l.items[key], &item{itemKey: key})
		s.item = l.items[key]
	}
	s.item.machines++
	l.machines.Add(n.started, 1)
	if s.price == nil {
		l.unpricedNow++
		l.unpriced.Add(1)
	}
}

func (l *ledger) close(n *Node) {
	now := l.cluster.World.Kernel.Elapsed()
	n.shape.item.endedSeconds += (now - n.started).Seconds()
	l.machines.Add(now, -1)
	if n.shape.price == nil {
		l.unpricedNow--
	}
}

func (l *ledger) refused(m *gce.Machine) {
	group := m.Zone
	if m.Group != nil {
		group = m.Group.String()
	}
	l.refusals[refusalKey{group, m.Refusal.Code}]++
}

// line is an item with its hours so far.
type line struct {
	*item
	hours float64
}

func (ln line) usd() float64 { return ln.price.USD() * ln.hours }

// lines lists the items, the dearest first.
func (l *ledger) lines() []line {
	running := map[*item]float64{}
	for _, n := range l.cluster.allNodes() {
		running[n.shape.item] += (l.cluster.World.Kernel.Elapsed() - n.started).Seconds()
	}
	var lines []line
	for it := range maps.Values(l.items) {
		lines = append(lines, line{it, (it.endedSeconds + running[it]) / time.Hour.Seconds()})
	}
	slices.SortFunc(lines, func(a, b line) int {
		return cmp.Or(cmp.Compare(b.usd(), a.usd()), cmp.Compare(a.pool, b.pool), cmp.Compare(fmt.Sprint(a.itemKey), fmt.Sprint(b.itemKey)))
	})
	return lines
}

func (l *ledger) check() {
	var sum float64
	for _, ln := range l.lines() {
		sum += ln.usd()
	}
	if bill := l.cluster.account.USD(l.cluster.World.Kernel.Elapsed()); math.Abs(bill-sum) > 1e-9*max(1, bill) {
		l.cluster.World.Broken("the bill is the sum of the machines' lifetimes", "the bill is $%.6f, the lifetimes come to $%.6f", bill, sum)
	}
}

func (l *ledger) warn() {
	if l.unpriced.Value() == 0 {
		return
	}
	// Nodes from a list come in many sizes, so they are counted by their remedy.
	remedies := map[string]int{}
	for _, it := range l.items {
		switch {
		case it.priced:
		case it.pool != "":
			remedies["of pool "+it.pool+"; give it an hourlyUSD"] += it.machines
		case it.machineType == "" || compute.IsCustom(it.machineType):
			remedies["of no known machine type; adopt them in a pool that has an hourlyUSD"] += it.machines
		case it.spot:
			remedies["of type "+it.machineType+"; give it a spotHourlyUSD under machineTypes"] += it.machines
		default:
			remedies["of type "+it.machineType+"; give it an hourlyUSD under machineTypes"] += it.machines
		}
	}
	for _, remedy := range slices.Sorted(maps.Keys(remedies)) {
		l.cluster.Warn("the cost is unknown: there is no price for %s %s", record.Counted(remedies[remedy], "node"), remedy)
	}
}
