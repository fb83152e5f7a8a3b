package fleet

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/figures"
)

// counts keeps the figures that follow from Node objects alone.
type counts struct {
	cluster      *Cluster
	ready        *figures.Count
	peaks        []*peak
	pools, zones *figures.Keyed[tally]
	// blackouts counts the failures of the whole cluster that are in force.
	blackouts int
	// plotted holds the zones that have a line.
	plotted map[string]bool
}

// tally is the figures of a pool or a zone. What is there at time 0 was not added.
type tally struct{ ready, added, removed *figures.Count }

// peak is the most nodes that there have been at once.
type peak struct {
	now  int64
	most *figures.Count
}

func newCounts(c *Cluster) *counts {
	declare := func(s figures.Scope) tally {
		return tally{s.At("ready").Count(), s.At("added").Count(), s.At("removed").Count()}
	}
	n := &counts{
		cluster: c, ready: c.Figures.At("nodes", "ready").Count(), peaks: []*peak{&c.system.peak},
		pools: figures.NewKeyed(c.Figures.At("pools"), declare), zones: figures.NewKeyed(c.Figures.At("zones"), declare),
		plotted: map[string]bool{},
	}
	if c.Name != "" {
		n.peaks = append(n.peaks, &peak{most: c.Figures.Own().At("nodes", "peak").Count()})
	}
	c.Plot("Nodes", "nodes", "ready", func() float64 { return float64(n.ready.Value()) })
	c.Plot("Nodes", "nodes", "machines", func() float64 { return float64(len(c.nodes)) })
	return n
}

func (n *counts) declarePool(name string) {
	const mostPlotted = 8
	pool := n.pools.At(name)
	if pools := len(n.cluster.Spec.NodePools); pools > 1 && pools <= mostPlotted {
		n.cluster.Plot("Ready nodes by pool", "nodes", name, func() float64 { return float64(pool.ready.Value()) })
	}
}

func (n *counts) see(old, current *corev1.Node) {
	if old != nil {
		n.count(old, -1, current == nil)
	}
	if current != nil {
		n.count(current, 1, old == nil)
	}
}

// blackOut begins, or with -1 ends, a time in which no node counts as ready: a failed
// cluster has no control plane left to mark them.
func (n *counts) blackOut(delta int) {
	nodes := n.cluster.objects.List()
	for _, node := range nodes {
		n.count(node, -1, false)
	}
	n.blackouts += delta
	for _, node := range nodes {
		n.count(node, 1, false)
	}
}

// count adds a version of a node, or with a sign of -1 takes one away. whole is
// true when the node itself comes or goes.
func (n *counts) count(node *corev1.Node, sign int64, whole bool) {
	settling := n.cluster.World.Kernel.Settling()
	var ready int64
	if n.blackouts == 0 && nodestate.Ready(node) {
		ready = sign
	}
	n.ready.Add(ready)
	update := func(group *figures.Keyed[tally], key string) {
		if key == "" {
			return
		}
		t := group.At(key)
		if group == n.zones && !n.plotted[key] {
			n.plotted[key] = true
			n.cluster.Plot("Ready nodes by zone", "nodes", key, func() float64 { return float64(t.ready.Value()) })
		}
		t.ready.Add(ready)
		switch {
		case !whole || settling:
		case sign > 0:
			t.added.Add(1)
		default:
			t.removed.Add(1)
		}
	}
	update(n.pools, node.Labels[scenarios.PoolLabel])
	update(n.zones, scenarios.ZoneOf(node.Labels))
	for _, p := range n.peaks {
		if whole {
			if p.now += sign; settling || p.now > p.most.Value() {
				p.most.Set(p.now)
			}
		}
	}
}
