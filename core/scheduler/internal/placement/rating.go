package placement

import (
	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

// mostRaw bounds a plugin's scores, so that scaling them cannot overflow.
const mostRaw = 1 << 54

// rating is an extension's scores. Scaling depends on their range, which one pod on
// the best node can move, so only the nodes that could win are scaled.
type rating struct {
	scale func(raw, lowest, highest int64) int64
	raw   []int64
	// ranks is raw less floor, as a column holds nothing negative.
	ranks nodeset.Column
	floor int64

	lowest, highest int64
	// leader is a node that has the highest.
	leader int

	// scaled holds for the nodes in current. plain is the same, and quicker to read.
	scaled  nodeset.Column
	plain   []int64
	current nodeset.Set
}

// rate brings an extension's raw scores of the nodes, and their range, up to date.
func (a *Attempt) rate(e *Extension, nodes nodeset.Set) *rating {
	results := e.resultsFor(a.pod.object)
	r := &results.rating
	r.scale = e.Scale
	for slot := len(r.raw); slot < len(a.nodes); slot++ {
		r.raw, r.plain = append(r.raw, r.floor), append(r.plain, 0)
	}
	for slot := range a.claimStale(&results.rated, nodes).All() {
		r.set(slot, max(-mostRaw, min(e.Score(a.pod.object, a.nodes[slot]), mostRaw)))
	}
	leaders := a.arena.Copy(nodes)
	lowest, highest := r.floor+r.ranks.KeepLowest(a.arena.Copy(nodes)), r.floor+r.ranks.KeepHighest(leaders)
	if lowest != r.lowest || highest != r.highest {
		r.lowest, r.highest = lowest, highest
		clear(r.current)
	}
	r.leader = leaders.First()
	return r
}

func (r *rating) set(slot int, raw int64) {
	if raw == r.raw[slot] {
		return
	}
	if raw < r.floor {
		r.floor = 2 * raw
		for other, kept := range r.raw {
			r.ranks.Put(other, kept-r.floor)
		}
	}
	r.raw[slot] = raw
	r.ranks.Put(slot, raw-r.floor)
	r.current.Remove(slot)
}

func (r *rating) scaledOf(raw int64) int64 { return r.scale(raw, r.lowest, r.highest) }

// behind is how far a node's scaled score is from the highest.
func (r *rating) behind(slot int) int64 { return r.scaledOf(r.highest) - r.scaledOf(r.raw[slot]) }

// keepWithin narrows nodes to those that are at most so far behind.
func (r *rating) keepWithin(arena *nodeset.Arena, nodes nodeset.Set, gap int64) {
	least, short, enough := r.scaledOf(r.highest)-gap, r.lowest, r.highest
	if r.scaledOf(short) >= least {
		return
	}
	for enough-short > 1 {
		if middle := short + (enough-short)/2; r.scaledOf(middle) >= least {
			enough = middle
		} else {
			short = middle
		}
	}
	nodes.Keep(arena.AtLeast(&r.ranks, enough-r.floor))
}

// scores returns the scaled scores, up to date for nodes.
func (r *rating) scores(arena *nodeset.Arena, nodes nodeset.Set) *nodeset.Column {
	for slot := range arena.Copy(nodes).Drop(r.current).All() {
		if scaled := r.scaledOf(r.raw[slot]); scaled != r.plain[slot] {
			r.plain[slot] = scaled
			r.scaled.Put(slot, scaled)
		}
	}
	r.current.Grow(len(nodes))
	r.current.Join(nodes)
	return &r.scaled
}
