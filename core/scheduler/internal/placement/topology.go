package placement

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

// topology indexes the nodes by one label. It is built when a rule first names the key.
type topology struct {
	key      string
	labelled nodeset.Set
	nodes    int
	domains  []*domain
	byValue  map[string]*domain
	bySlot   []*domain
}

type domain struct {
	value    string
	nodes    nodeset.Set
	size, at int
	sum      int64 // scratch space of byDomain
}

func (c *Cluster) topology(key string) *topology {
	t := c.topologies[key]
	if t == nil {
		t = &topology{key: key, byValue: map[string]*domain{}}
		c.topologies[key] = t
		for _, n := range c.nodes {
			if n != nil && n.object != nil { // hidden ones too
				t.index(n, true)
			}
		}
	}
	return t
}

func (t *topology) index(n *Node, in bool) {
	value, labelled := n.object.Labels[t.key]
	if !labelled {
		return
	}
	d := t.byValue[value]
	if d == nil {
		d = &domain{value: value, at: len(t.domains)}
		t.byValue[value], t.domains = d, append(t.domains, d)
	}
	t.labelled.Put(n.slot, in)
	d.nodes.Put(n.slot, in)
	if in {
		t.bySlot = append(t.bySlot, make([]*domain, max(0, n.slot+1-len(t.bySlot)))...)
		t.bySlot[n.slot] = d
		t.nodes, d.size = t.nodes+1, d.size+1
		return
	}
	t.bySlot[n.slot] = nil
	if t.nodes, d.size = t.nodes-1, d.size-1; d.size == 0 {
		delete(t.byValue, value)
		t.domains = swapOut(t.domains, d.at, func(moved *domain) { moved.at = d.at })
	}
}

// swapOut removes an item by moving the last into its place.
func swapOut[T any](items []*T, at int, moved func(*T)) []*T {
	last := len(items) - 1
	items[at] = items[last]
	moved(items[at])
	items[last] = nil
	return items[:last]
}

// perNode tells whether each node is a domain of its own, as with hostnames.
func (t *topology) perNode() bool { return t.nodes == len(t.domains) }

// with returns the nodes that have a value. The set must not be changed.
func (t *topology) with(value string) nodeset.Set {
	if d := t.byValue[value]; d != nil {
		return d.nodes
	}
	return nil
}

func (c *Cluster) withAny(t *topology, values []string) nodeset.Set {
	nodes := c.arena.New()
	for _, value := range values {
		nodes.Join(t.with(value))
	}
	return nodes
}

func (c *Cluster) countDomains(t *topology, nodes nodeset.Set) int {
	if t.perNode() {
		return c.arena.Both(nodes, t.labelled).Len()
	}
	count := 0
	for _, d := range t.domains {
		if d.nodes.Meets(nodes) {
			count++
		}
	}
	return count
}

// byDomain divides those of nodes that have the label by the sum of counts over
// the counted nodes of their domain.
func (c *Cluster) byDomain(t *topology, counts *nodeset.Column, counted, nodes nodeset.Set) nodeset.Levels {
	const fewDomains = 16
	arena := &c.arena
	nodes = arena.Both(nodes, t.labelled)
	if t.perNode() {
		return arena.Split(counts, arena.Both(nodes, counted)).With(0, nodes.Drop(counted))
	}
	levels := arena.NewLevels()
	if len(t.domains) <= fewDomains {
		for _, d := range t.domains {
			if d.nodes.Meets(nodes) {
				levels = levels.With(float64(counts.Sum(d.nodes, counted)), arena.Both(nodes, d.nodes))
			}
		}
		return levels
	}
	occupied := counts.JoinPositive(arena.New()).Keep(counted).Keep(t.labelled)
	for slot := range occupied.All() {
		t.bySlot[slot].sum += counts.Get(slot)
	}
	for slot := range occupied.All() {
		if d := t.bySlot[slot]; d.sum > 0 {
			levels = levels.With(float64(d.sum), arena.Both(nodes, d.nodes))
			nodes.Drop(d.nodes)
			d.sum = 0
		}
	}
	return levels.With(0, nodes)
}

// occupiedDomains returns the nodes that share a domain with one whose count is above 0.
func (c *Cluster) occupiedDomains(t *topology, counts *nodeset.Column) nodeset.Set {
	occupied := counts.JoinPositive(c.arena.New()).Keep(t.labelled)
	if t.perNode() {
		return occupied
	}
	nodes := c.arena.New()
	for slot := range occupied.All() {
		if !nodes.Has(slot) {
			nodes.Join(t.bySlot[slot].nodes)
		}
	}
	return nodes
}

// selected returns the nodes that match any of the terms.
func (c *Cluster) selected(terms []corev1.NodeSelectorTerm) nodeset.Set {
	nodes := c.arena.New()
	for _, term := range terms {
		nodes.Join(c.selectedByTerm(term))
	}
	return nodes
}

func (c *Cluster) selectedByTerm(term corev1.NodeSelectorTerm) nodeset.Set {
	if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
		return nil
	}
	nodes := c.arena.Copy(c.present)
	for _, r := range term.MatchExpressions {
		t := c.topology(r.Key)
		switch r.Operator {
		case corev1.NodeSelectorOpIn:
			nodes.Keep(c.withAny(t, r.Values))
		case corev1.NodeSelectorOpNotIn:
			nodes.Drop(c.withAny(t, r.Values))
		case corev1.NodeSelectorOpExists:
			nodes.Keep(t.labelled)
		case corev1.NodeSelectorOpDoesNotExist:
			nodes.Drop(t.labelled)
		default:
			nodes.Keep(c.compared(t, r))
		}
	}
	for _, r := range term.MatchFields {
		var named nodeset.Set
		if r.Key == metav1.ObjectNameField {
			named = c.withNames(c.arena.New(), r.Values)
		}
		if r.Operator == corev1.NodeSelectorOpNotIn {
			nodes.Drop(named)
		} else {
			nodes.Keep(named)
		}
	}
	return nodes
}

func (c *Cluster) compared(t *topology, r corev1.NodeSelectorRequirement) nodeset.Set {
	if len(r.Values) != 1 {
		return nil
	}
	bound, err := strconv.ParseInt(r.Values[0], 10, 64)
	if err != nil {
		return nil
	}
	nodes := c.arena.New()
	for _, d := range t.domains {
		value, err := strconv.ParseInt(d.value, 10, 64)
		if err == nil && (r.Operator == corev1.NodeSelectorOpGt && value > bound || r.Operator == corev1.NodeSelectorOpLt && value < bound) {
			nodes.Join(d.nodes)
		}
	}
	return nodes
}

func (c *Cluster) withNames(nodes nodeset.Set, names []string) nodeset.Set {
	for _, name := range names {
		if n := c.Node(name); n != nil {
			nodes.Add(n.slot)
		}
	}
	return nodes
}

// namesIn returns the only node names that the terms can match, if every term names some.
func namesIn(terms []corev1.NodeSelectorTerm) (names []string, limited bool) {
	for _, term := range terms {
		var ofTerm []string
		limited = false
		for _, r := range term.MatchFields {
			switch {
			case r.Key != metav1.ObjectNameField || r.Operator != corev1.NodeSelectorOpIn:
			case limited:
				ofTerm = slices.DeleteFunc(ofTerm, func(name string) bool { return !slices.Contains(r.Values, name) })
			default:
				ofTerm, limited = slices.Clone(r.Values), true
			}
		}
		if !limited {
			return nil, false
		}
		names = append(names, ofTerm...)
	}
	return names, limited
}
