// Package figures is the live summary of a run. Systems keep running counters in
// it; expectations read it, and hear when something that they read has changed.
package figures

// Scope is a place in the tree where a system declares figures. A cluster's
// scope feeds both its own figures and the totals of all clusters.
type Scope struct {
	nodes []*Node
	owner string
}

// New returns an empty tree and the scope of its root.
func New() (*Node, Scope) {
	root := &Node{}
	return root, Scope{nodes: []*Node{root}}
}

// Cluster returns a scope that feeds both s and s.clusters[name].
func (s Scope) Cluster(name string) Scope {
	own := s.At("clusters", name)
	return Scope{nodes: append(own.nodes, s.nodes...), owner: name}
}

// Own narrows a cluster's scope to its own figures, for one that does not add up.
func (s Scope) Own() Scope { return Scope{nodes: s.nodes[:1], owner: s.owner} }

// At returns the scope at a path below s.
func (s Scope) At(path ...string) Scope {
	below := Scope{nodes: make([]*Node, len(s.nodes)), owner: s.owner}
	for i, node := range s.nodes {
		for _, name := range path {
			node = node.member(name)
		}
		below.nodes[i] = node
	}
	return below
}

func (s Scope) feed(kind leafKind, src source) {
	src.owner = s.owner
	for _, node := range s.nodes {
		node.kind = kind
		node.sources = append(node.sources, src)
		if src.count != nil && len(node.onChange) > 0 {
			src.count.watched = true
		}
		node.changed()
	}
}

// Count makes the scope a whole number that its owner keeps up to date. Counts
// declared at one place add up.
func (s Scope) Count() *Count {
	count := &Count{nodes: s.nodes}
	s.feed(countLeaf, source{count: count})
	return count
}

// Flag makes the scope true or false. It is true where every cluster's is.
func (s Scope) Flag() Flag {
	count := &Count{nodes: s.nodes}
	s.feed(flagLeaf, source{count: count})
	return Flag{count}
}

// Measure makes the scope a number that is worked out when read, such as one that
// grows with time. Reading must not change results. An error says why there is
// no answer. Measures declared at one place add up.
func (s Scope) Measure(read func() (float64, error)) { s.feed(sumLeaf, source{read: read}) }

// Maximum is Measure for a figure whose total is its largest value.
func (s Scope) Maximum(read func() (float64, error)) { s.feed(maxLeaf, source{read: read}) }

// Count is a running counter.
type Count struct {
	value int64
	// watched says that one of nodes has a listener. Most have none, and are best left unread.
	watched bool
	nodes   []*Node
}

// Value is the present count.
func (c *Count) Value() int64 { return c.value }

// Add changes the count by delta.
func (c *Count) Add(delta int64) {
	if c.value += delta; delta != 0 && c.watched {
		for _, node := range c.nodes {
			node.changed()
		}
	}
}

// Set replaces the count.
func (c *Count) Set(value int64) { c.Add(value - c.value) }

// Flag is a running true or false. It starts false.
type Flag struct{ count *Count }

// Value is the present state.
func (f Flag) Value() bool { return f.count.value != 0 }

// Set replaces the state.
func (f Flag) Set(value bool) {
	if value {
		f.count.Set(1)
	} else {
		f.count.Set(0)
	}
}
