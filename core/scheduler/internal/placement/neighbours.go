package placement

import (
	"slices"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

// senses tells whether another pod can matter by more than its size.
func (a *Attempt) senses(other *Pod) bool {
	own, theirs := a.pod.template, other.template
	if len(own.ports) > 0 && len(theirs.ports) > 0 || own.hasClaims && theirs.hasClaims || a.hasFilterExtension() {
		return true
	}
	for m := range own.watched {
		if m.has(theirs.identity) {
			return true
		}
	}
	for aimed := range own.forbiddenBy {
		if slices.Contains(theirs.terms, aimed) {
			return true
		}
	}
	return false
}

// nodesWithSensed returns at least the nodes with a pod or nominee that the attempt senses.
func (a *Attempt) nodesWithSensed() nodeset.Set {
	t := a.pod.template
	if a.hasFilterExtension() {
		return a.present
	}
	nodes := a.portsTaken(t.ports)
	if t.hasClaims {
		a.claimsOnNode.JoinPositive(nodes)
	}
	for m := range t.watched {
		m.counts.JoinPositive(nodes)
	}
	for aimed := range t.forbiddenBy {
		aimed.holders.JoinPositive(nodes)
	}
	if !t.needsOnlyRoom() {
		nodes.Join(a.nominated)
	}
	if own := a.pod.nominated; own != nil {
		nodes.Add(own.slot)
	}
	return nodes
}

// watched yields the matchers whose pods the template's own hard rules count.
func (t *template) watched(yield func(*matcher) bool) {
	if t.affinity != nil && !yield(t.affinity) {
		return
	}
	for _, c := range t.spread.hard {
		if !yield(c.pods) {
			return
		}
	}
	for _, own := range t.terms {
		if own.kind == forbids && !yield(own.targets) {
			return
		}
	}
}

// forbiddenBy yields the required anti-affinity terms that are aimed at the template's pods.
func (t *template) forbiddenBy(yield func(*term) bool) {
	for _, m := range t.identity.matchers {
		for _, aimed := range m.terms {
			if aimed.kind == forbids && !yield(aimed) {
				return
			}
		}
	}
}

// needsOnlyRoom tells whether no other pod can matter by more than its size.
func (t *template) needsOnlyRoom() bool {
	for range t.watched {
		return false
	}
	for range t.forbiddenBy {
		return false
	}
	return len(t.ports) == 0 && !t.hasClaims
}

func (a *Attempt) hasFilterExtension() bool {
	return slices.ContainsFunc(a.extensions, func(e *Extension) bool { return e.Filter != nil })
}

// SensesOtherNodes tells whether the pods on a node that is no candidate can matter to p.
func (p *Pod) SensesOtherNodes() bool {
	t := p.template
	return t.hasClaims || len(t.terms) > 0 || slices.ContainsFunc(t.identity.matchers, func(m *matcher) bool { return len(m.terms) > 0 })
}
