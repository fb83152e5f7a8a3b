package placement

import (
	"iter"
	"slices"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

// Nodes is a set of nodes that outlasts an attempt. The scheduler's Nodes interface
// describes its methods.
type Nodes struct {
	cluster *Cluster
	set     nodeset.Set
}

// AllNodes overwrites a set with every node, and returns it.
func (c *Cluster) AllNodes(into *Nodes) *Nodes {
	*into = Nodes{c, append(into.set[:0], c.present...)}
	return into
}

func (c *Cluster) nodesOf(set nodeset.Set) *Nodes { return &Nodes{c, slices.Clone(set)} }

// Copy returns a set that can be narrowed on its own.
func (n *Nodes) Copy() *Nodes { return n.cluster.nodesOf(n.set) }

// Len counts the nodes.
func (n *Nodes) Len() int { return n.set.Len() }

// Each yields the nodes.
func (n *Nodes) Each() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for slot := range n.set.All() {
			if n.cluster.present.Has(slot) && !yield(n.cluster.nodes[slot]) {
				return
			}
		}
	}
}

// Has tells whether a node is in the set.
func (n *Nodes) Has(name string) bool {
	node := n.cluster.Node(name)
	return node != nil && n.set.Has(node.slot)
}

// Keep drops all but the named nodes.
func (n *Nodes) Keep(names ...string) {
	kept := make([]int, 0, 8)
	for _, name := range names {
		if node := n.cluster.Node(name); node != nil && n.set.Has(node.slot) {
			kept = append(kept, node.slot)
		}
	}
	clear(n.set)
	for _, slot := range kept {
		n.set.Add(slot)
	}
}

// Drop drops the named nodes.
func (n *Nodes) Drop(names ...string) { n.set.Drop(n.cluster.withNames(nil, names)) }

// Remove drops one node.
func (n *Nodes) Remove(node *Node) { n.set.Remove(node.slot) }

// Domains lists the values that the nodes have for a label.
func (n *Nodes) Domains(key string) []string {
	var values []string
	t := n.cluster.topology(key)
	left := slices.Clone(n.set).Keep(t.labelled)
	for slot := range left.All() {
		if d := t.bySlot[slot]; left.Has(slot) {
			if values = append(values, d.value); d.size > 1 {
				left.Drop(d.nodes)
			}
		}
	}
	slices.Sort(values)
	return values
}

// HasDomain tells whether any of the nodes has a label's value.
func (n *Nodes) HasDomain(key, value string) bool {
	return n.set.Meets(n.cluster.topology(key).with(value))
}

// KeepDomains drops the nodes that have none of a label's values.
func (n *Nodes) KeepDomains(key string, values ...string) {
	others := n.Copy()
	others.DropDomains(key, values...)
	n.set.Drop(others.set)
}

// DropDomains drops the nodes that have one of a label's values.
func (n *Nodes) DropDomains(key string, values ...string) {
	for _, value := range values {
		n.set.Drop(n.cluster.topology(key).with(value))
	}
}

// KeepLabelled drops the nodes where a label is missing or empty.
func (n *Nodes) KeepLabelled(key string) {
	t := n.cluster.topology(key)
	n.set.Keep(t.labelled).Drop(t.with(""))
}
