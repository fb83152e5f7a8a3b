package placement

import "github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"

// journal lists the slots of nodes as they change. A change then costs the same
// however many caches there are, and a cache pays only when it is used.
type journal struct {
	start int // the position of slots[0]
	slots []int32
}

func (j *journal) add(slot, nodes int) {
	if kept := max(2*nodes, 64); len(j.slots) >= 2*kept {
		j.start += len(j.slots) - kept
		j.slots = append(j.slots[:0], j.slots[len(j.slots)-kept:]...)
	}
	j.slots = append(j.slots, int32(slot))
}

// freshness is the nodes for which a cache is up to date. The zero value is none.
type freshness struct {
	nodes    nodeset.Set
	position int
}

// claimStale returns the wanted nodes that the cache must work out again, and counts them as done.
func (c *Cluster) claimStale(f *freshness, wanted nodeset.Set) nodeset.Set {
	j := &c.journal
	if f.position < j.start {
		clear(f.nodes)
	} else {
		for _, slot := range j.slots[f.position-j.start:] {
			f.nodes.Remove(int(slot))
		}
	}
	f.position = j.start + len(j.slots)
	stale := c.arena.Copy(wanted)
	f.nodes.Grow(len(stale))
	fresh := f.nodes[:len(stale)]
	for w, word := range stale {
		stale[w], fresh[w] = word&^fresh[w], word|fresh[w]
	}
	return stale
}
