package placement

import (
	"math/bits"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

// luck holds a draw for each node's name: by slot, and bit by bit.
type luck struct {
	bySlot []uint64
	ones   [64]nodeset.Set
}

func (l *luck) set(slot int, drawn uint64) {
	if slot == len(l.bySlot) {
		l.bySlot = append(l.bySlot, 0)
	}
	l.bySlot[slot] = drawn
	for bit := range l.ones {
		l.ones[bit].Grow(slot>>6 + 1)
		l.ones[bit].Put(slot, drawn>>bit&1 == 1)
	}
}

// draw picks among so many tied nodes. It depends on the seed and the names alone.
func (c *Cluster) draw(pod *Pod, tied nodeset.Set, count int) *Node {
	// A crowd is first halved a few times, each time by a bit that the pod picks.
	const crowd, mostHalvings = 32, 10
	if count >= crowd {
		tied = c.arena.Copy(tied)
	}
	bit, stride, sides := pod.luck, pod.luck>>6|1, pod.luck>>12
	for range min(bits.Len(uint(count/crowd)), mostHalvings) {
		bit, sides = bit+stride, sides>>1
		if ones := c.luck.ones[bit%64]; sides&1 == 1 && tied.Meets(ones) {
			tied.Keep(ones)
		} else if sides&1 == 0 && !tied.Within(ones) {
			tied.Drop(ones)
		}
	}
	winner, best := 0, uint64(0)
	for slot := range tied.All() {
		if luck := draw.Mix(pod.luck ^ c.luck.bySlot[slot]); luck >= best {
			winner, best = slot, luck
		}
	}
	return c.nodes[winner]
}
