package usage

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/load"
)

// Demand sets what a pod wants from now on, in millicores and bytes, in place of
// any rule. It holds through restarts of the pod's containers, and memory beyond
// the pod's limit kills them. It returns false, and does nothing, for a pod that is
// not in the Running phase. An observer of the store may call it.
func (l *Ledger) Demand(object *corev1.Pod, demand load.Amounts) bool {
	p := l.pods.Get(object)
	if p == nil {
		return false
	}
	if !p.driven {
		l.Model()
		l.releaseLanes(p)
		for r := range load.Resources {
			p.wanted[r] = l.newClass(classKey{resource: r, limit: p.shape.limits[r]})
		}
		p.driven = true
		l.place(p)
	}
	for r, c := range p.wanted {
		l.setDemand(c, demand[r])
	}
	l.settleSoon()
	return true
}

// Served is the millicores that a pod gets at present: its demand, cut to its
// limit, and cut again in proportion if its node has too little for all its pods.
// It is 0 while the pod's containers do not run.
func (l *Ledger) Served(object *corev1.Pod) int64 {
	p := l.pods.Get(object)
	if p == nil || p.members[load.CPU].class == nil {
		return 0
	}
	level, all, most := p.members[load.CPU].class.level, l.sums[load.CPU][p.node.index], p.node.allocatable[load.CPU]
	if all <= most {
		return level
	}
	return int64(float64(level) * float64(most) / float64(all))
}

// OnServed calls tell for a pod that has had a Demand whenever its node's share
// changes, which may change what it is served. tell may call Demand and Served.
func (l *Ledger) OnServed(tell func(*corev1.Pod)) { l.onServed = append(l.onServed, tell) }

func (l *Ledger) tellServed(n *node) {
	for _, p := range n.pods {
		if p.driven {
			for _, tell := range l.onServed {
				tell(p.object)
			}
		}
	}
}
