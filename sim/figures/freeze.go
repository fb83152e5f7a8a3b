package figures

// Freeze returns a copy of the tree that keeps its present values.
func (n *Node) Freeze() *Node {
	frozen := &Node{kind: n.kind, template: n.template}
	switch n.kind {
	case group:
		frozen.members = make(map[string]*Node, len(n.members))
		for name, member := range n.members {
			frozen.members[name] = member.Freeze()
		}
	case countLeaf, flagLeaf:
		for _, s := range n.sources {
			frozen.sources = append(frozen.sources, source{count: &Count{value: s.count.value}})
		}
	default:
		value, err := n.Value()
		number, _ := value.Number()
		frozen.kind = sumLeaf
		frozen.sources = []source{{read: func() (float64, error) { return number, err }}}
	}
	return frozen
}

// IsFlag tells whether the value is true or false.
func (n *Node) IsFlag() bool { return n.kind == flagLeaf }
