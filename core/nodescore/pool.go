package nodescore

import (
	"slices"

	"github.com/fleetsim/fleetsim/core/load"
)

// pool is the nodes that are scored, and what is to be published of them.
type pool struct {
	roster
	// lent says that a status shares the roster, which must be copied before it changes.
	lent bool
	free []int32

	resourceScores, schedulerScores column[int32]
	listings                        [load.Resources]column[Number]
}

func (p *pool) takeBack() {
	if p.lent {
		p.roster, p.lent = roster{slices.Clone(p.names), slices.Clone(p.byName)}, false
	}
}

func (p *pool) add(name string) (seat int32) {
	p.takeBack()
	if last := len(p.free) - 1; last >= 0 {
		seat, p.free = p.free[last], p.free[:last]
	} else {
		seat, p.names = int32(len(p.names)), append(p.names, "")
		p.blank(seat)
	}
	at, _ := p.find(name)
	p.names[seat], p.byName = name, slices.Insert(p.byName, at, seat)
	return seat
}

func (p *pool) remove(seat int32) {
	p.takeBack()
	p.blank(seat)
	at, _ := p.find(p.names[seat])
	p.names[seat], p.byName, p.free = "", slices.Delete(p.byName, at, at+1), append(p.free, seat)
}

func (p *pool) blank(seat int32) {
	p.resourceScores.set(seat, none)
	p.schedulerScores.set(seat, none)
	for r := range load.Resources {
		p.listings[r].set(seat, none)
	}
}

// status shares with the last one whatever has not changed.
func (p *pool) status() Status {
	p.lent = true
	status := Status{ResourceNodeScore: p.resourceScores.publish(p.roster), SchedulerNodeScore: p.schedulerScores.publish(p.roster)}
	for r := range load.Resources {
		*status.NodeNeedEvict.Of(r) = p.listings[r].publish(p.roster)
	}
	return status
}

// column holds a value, or none, for each seat.
type column[T int32 | Number] struct {
	values []T
	count  int
	// published is nil once values differs from it.
	published []T
}

func (c *column[T]) set(seat int32, value T) {
	if int(seat) == len(c.values) {
		c.values, c.published = append(c.values, none), nil
	}
	switch old := c.values[seat]; {
	case old == value:
		return
	case old == none:
		c.count++
	case value == none:
		c.count--
	}
	c.values[seat], c.published = value, nil
}

func (c *column[T]) publish(nodes roster) ByNode[T] {
	if c.count == 0 {
		return ByNode[T]{}
	}
	if c.published == nil {
		c.published = slices.Clone(c.values)
	}
	return ByNode[T]{nodes, c.published, c.count}
}
