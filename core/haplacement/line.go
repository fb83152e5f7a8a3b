package haplacement

import (
	"slices"

	"github.com/fleetsim/fleetsim/core/tidbcluster/cache"
)

// line holds the pods that wait for one lock. Only one can have it, so they are
// retried one at a time: each attempt that does not end in line calls the next.
type line struct {
	order   []string
	waiting map[string]bool
}

func (p *plugin) joinLine(group cache.Group, pod string) {
	l, ok := p.lines[group]
	if !ok {
		l.waiting = map[string]bool{}
	}
	if !l.waiting[pod] {
		l.order, l.waiting[pod] = append(l.order, pod), true
	}
	p.lines[group] = l
}

func (p *plugin) leaveLine(group cache.Group, pod string) {
	if l := p.lines[group]; l.waiting[pod] {
		delete(l.waiting, pod)
		l.order = slices.DeleteFunc(l.order, func(other string) bool { return other == pod })
		p.lines[group] = l
	}
}

// callNext retries the first pod in line that still needs a node.
func (p *plugin) callNext(group cache.Group) {
	for len(p.lines[group].order) > 0 {
		name := p.lines[group].order[0]
		p.leaveLine(group, name)
		if pod := p.cache.Pod(group, name); pod != nil && pod.Spec.NodeName == "" {
			p.host.Requeue(pod.Namespace, pod.Name)
			return
		}
	}
}
