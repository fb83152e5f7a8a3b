package gce

import (
	"cmp"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/sim/figures"
)

// Change is a step in a machine's life.
type Change uint8

// The changes. A preempted machine of a group goes round again.
const (
	// Refused means that no VM could be had; see Machine.Refusal.
	Refused Change = iota
	// Started means that the VM exists and is billed.
	Started
	Booted
	// Noticed means that a preemption has been announced.
	Noticed
	// Stopped means that the VM is no more.
	Stopped
)

// Account owns machines: it pays for them, and hears what happens to them.
type Account struct {
	observe func(*Machine, Change)
	// One meter a price keeps the sums whole numbers.
	meters    []*meter
	stockouts []*stockout
}

type stockout = func(*Machine) bool

type meter struct {
	price    compute.Price
	machines figures.Integral
}

// NewAccount returns an account that has paid nothing.
func NewAccount(observe func(*Machine, Change)) *Account { return &Account{observe: observe} }

func (a *Account) charge(now time.Duration, price *compute.Price, machines int64) {
	if price == nil {
		return
	}
	at, found := slices.BinarySearchFunc(a.meters, *price, func(m *meter, p compute.Price) int { return cmp.Compare(m.price, p) })
	if !found {
		a.meters = slices.Insert(a.meters, at, &meter{price: *price})
	}
	a.meters[at].machines.Add(now, machines)
}

// USD is the bill until now, for the machines that have a price.
func (a *Account) USD(now time.Duration) (usd float64) {
	for _, m := range a.meters {
		usd += m.price.USD() * m.machines.Seconds(now) / time.Hour.Seconds()
	}
	return usd
}

// Hourly is the sum of the present machines' prices.
func (a *Account) Hourly() (sum compute.Price) {
	for _, m := range a.meters {
		sum += m.price * compute.Price(m.machines.Level())
	}
	return sum
}

func (a *Account) outOfStock(m *Machine) bool {
	return slices.ContainsFunc(a.stockouts, func(hits *stockout) bool { return (*hits)(m) })
}
