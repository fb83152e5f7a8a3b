package fleet

import (
	"errors"
	"fmt"
	"time"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// churn is one churn event under way.
type churn struct {
	*scenarios.Churn
	cluster *Cluster
	event   *world.Event
	// chosen names the nodes that it has taken up, and their replacements.
	chosen map[string]bool
}

func (c *Cluster) prepareChurn(e *world.Event, settings *scenarios.Churn) (world.Effect, error) {
	if e.Every != 0 {
		return nil, errors.New("it goes on by itself until the event's until; drop every")
	}
	if shortest := max(c.World.Scenario.Limits.MinPeriod, units.Millisecond); mean(settings.Lifetime) < shortest.Std()*9/10 {
		return nil, fmt.Errorf("the lifetime is under the limit of %v; lengthen it, or lower limits.minPeriod if that is meant", shortest)
	}
	pick, err := c.Targets(e, &settings.NodeSelector)
	return func() error {
		ch := &churn{Churn: settings, cluster: c, event: e, chosen: map[string]bool{}}
		if settings.Count == nil {
			// It takes the nodes that join later too, so it is too early to warn of none.
			pick = func() []*Node { return c.Pick(&settings.NodeSelector, "") }
			c.World.AtEnd(func() {
				if len(ch.chosen) == 0 {
					e.Warn("no node matched while it lasted")
				}
			})
		}
		for _, n := range pick() {
			ch.live(n)
		}
		c.onJoin = append(c.onJoin, func(n *Node) {
			if ch.chosen[n.Name] || ch.Count == nil && ch.Matches(n.Object) {
				ch.live(n)
			}
		})
		return nil
	}, err
}

// mean estimates a delay's mean from draws that are the same for every seed.
func mean(delay draw.Delay) (sum time.Duration) {
	const samples = 1000
	stream := draw.New(0).Fresh("mean", "")
	for range samples {
		sum += delay.Draw(stream) / samples
	}
	return sum
}

func (ch *churn) draw(delay *draw.Delay, purpose string, n *Node) time.Duration {
	return delay.Draw(ch.cluster.Draws.Stream(purpose+" "+string(ch.event.Ref()), n.Name))
}

// live starts one of the node's lifetimes.
func (ch *churn) live(n *Node) {
	k := ch.cluster.World.Kernel
	ch.chosen[n.Name] = true
	if lifetime := ch.draw(&ch.Lifetime, "lifetime", n); lifetime <= ch.event.End()-k.Elapsed() {
		k.After(lifetime, func() { ch.strike(n) })
	}
}

func (ch *churn) strike(n *Node) {
	if n.gone {
		return
	}
	cause, down := ch.event.Ref(), time.Duration(0)
	later := func(func()) {}
	if ch.DownFor != nil {
		down = ch.draw(ch.DownFor, "downFor", n)
		later = func(fn func()) { ch.cluster.World.Kernel.After(down, fn) }
	}
	switch ch.Kind {
	case scenarios.ChurnPreempt:
		n.preempt(cause, down)
	case scenarios.ChurnRemove:
		successor := n.successor(nil)
		n.remove(cause)
		later(func() { ch.chosen[ch.cluster.nodeName(successor(cause))] = true })
	default:
		release := n.fail(cause)
		later(func() {
			release()
			ch.live(n)
		})
	}
}
