package placement

import "slices"

// probe tries the attempt's pod on one node while other pods are put on it or taken
// off. Most of those matter only by their size, and are merely added up; the others
// are really moved, until restore.
type probe struct {
	*Attempt
	node *Node
	// extra is what has been added up, for each of the shape's needs.
	extra          []int64
	added, removed []*Pod
	// known says that neighbourly still holds: the result of all but the resource filter.
	known       bool
	neighbourly []objection
}

// probe starts with the nominees that the pod must leave room for. If passed is
// set, the node is known to pass without them. It ends any earlier probe.
func (a *Attempt) probe(n *Node, passed bool) *probe {
	p := &a.prober
	*p = probe{Attempt: a, node: n, extra: append(p.extra[:0], make([]int64, len(a.pod.template.shape.needs))...), known: passed}
	for _, nominee := range n.nominees {
		if nominee.node == nil && nominee.Priority() >= a.pod.Priority() && nominee != a.pod {
			p.add(nominee)
		}
	}
	return p
}

func (p *probe) add(other *Pod) {
	if !p.senses(other) {
		p.addSize(other, 1)
		return
	}
	p.attach(other, p.node)
	p.added, p.removed = moved(other, p.added, p.removed)
	p.known = false
}

func (p *probe) remove(other *Pod) {
	if !p.senses(other) {
		p.addSize(other, -1)
		return
	}
	p.detach(other)
	p.removed, p.added = moved(other, p.removed, p.added)
	p.known = false
}

// moved notes a move, which may only undo an opposite one.
func moved(pod *Pod, same, opposite []*Pod) ([]*Pod, []*Pod) {
	if slices.Contains(opposite, pod) {
		return same, without(opposite, pod)
	}
	return append(same, pod), opposite
}

func (p *probe) addSize(other *Pod, sign int64) {
	for i, n := range p.pod.template.shape.needs {
		p.extra[i] += sign * other.template.request.of(n.resource)
	}
}

func (p *probe) restore() {
	for _, other := range p.added {
		p.detach(other)
	}
	for _, other := range p.removed {
		p.attach(other, p.node)
	}
}

func (p *probe) fits() bool {
	for i, n := range p.pod.template.shape.needs {
		if n.missing(p.node.slot)+p.extra[i] > 0 {
			return false
		}
	}
	return len(p.neighbours()) == 0
}

func (p *probe) objections() []objection {
	var short []objection
	for i, n := range p.pod.template.shape.needs {
		if n.missing(p.node.slot)+p.extra[i] > 0 {
			short = append(short, objection{stageResources, n.shortage})
		}
	}
	if others := p.neighbours(); len(short) == 0 || len(others) > 0 && others[0].stage < stageResources {
		return others
	}
	return short
}

func (p *probe) neighbours() []objection {
	if !p.known {
		defer p.arena.Release(p.arena.Mark())
		s := sieve{arena: &p.arena, open: p.arena.New()}
		s.open.Add(p.node.slot)
		p.filterPorts(&s)
		p.filterByNeighbours(&s)
		p.known, p.neighbourly = true, nil
		for _, r := range s.rejections {
			p.neighbourly = append(p.neighbourly, r.objection)
		}
	}
	return p.neighbourly
}
