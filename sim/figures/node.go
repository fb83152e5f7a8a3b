package figures

import (
	"maps"
	"slices"

	"github.com/fleetsim/fleetsim/sim/record"
)

// Node is a figure or a group of them, as readers see it.
type Node struct {
	members  map[string]*Node
	template *Node // the shape of a keyed group's entries
	kind     leafKind
	sources  []source
	quantile float64

	onChange []func()
	onMember []func(name string)
}

type leafKind uint8

const (
	group leafKind = iota
	countLeaf
	flagLeaf
	sumLeaf
	maxLeaf
	quantileLeaf
)

type source struct {
	owner   string
	count   *Count
	read    func() (float64, error)
	samples *Samples
}

func (n *Node) member(name string) *Node {
	member, ok := n.members[name]
	if !ok {
		if n.members == nil {
			n.members = map[string]*Node{}
		}
		member = &Node{}
		n.members[name] = member
		n.memberChanged(name)
	}
	return member
}

// withdraw removes an owner's sources, and tells whether any others are left.
func (n *Node) withdraw(owner string) bool {
	n.sources = slices.DeleteFunc(n.sources, func(s source) bool { return s.owner == owner })
	fed := len(n.sources) > 0
	for _, member := range n.members {
		fed = member.withdraw(owner) || fed
	}
	n.changed()
	return fed
}

func (n *Node) changed() {
	for _, tell := range n.onChange {
		tell()
	}
}

func (n *Node) memberChanged(name string) {
	n.changed()
	for _, tell := range n.onMember {
		tell(name)
	}
}

// OnChange calls tell whenever a count or flag changes, or a group gains or loses
// a member. It must only take note, and not read.
func (n *Node) OnChange(tell func()) {
	n.onChange = append(n.onChange, tell)
	for _, src := range n.sources {
		if src.count != nil {
			src.count.watched = true
		}
	}
}

// OnMember calls tell with each name that a group gains or loses.
func (n *Node) OnMember(tell func(name string)) { n.onMember = append(n.onMember, tell) }

// IsGroup tells whether the node has members rather than a value.
func (n *Node) IsGroup() bool { return n.kind == group }

// IsCount tells whether the value is always whole.
func (n *Node) IsCount() bool { return n.kind == countLeaf }

// IsPolled tells whether the value can change without OnChange hearing of it.
func (n *Node) IsPolled() bool { return n.kind >= sumLeaf }

// Template is the shape of a keyed group's entries, or nil for any other node.
func (n *Node) Template() *Node { return n.template }

// Member returns a member of a group, or nil.
func (n *Node) Member(name string) *Node { return n.members[name] }

// Names lists a group's members in order.
func (n *Node) Names() []string { return slices.Sorted(maps.Keys(n.members)) }

// Value reads a figure. An error says why it has no value now.
func (n *Node) Value() (record.Value, error) {
	switch n.kind {
	case countLeaf:
		var total int64
		for _, s := range n.sources {
			total += s.count.value
		}
		return record.Int(total), nil
	case flagLeaf:
		return record.Bool(!slices.ContainsFunc(n.sources, func(s source) bool { return s.count.value == 0 })), nil
	case quantileLeaf:
		return n.readQuantile()
	default:
		return n.readMeasures()
	}
}

func (n *Node) readMeasures() (record.Value, error) {
	var total float64
	for i, s := range n.sources {
		value, err := s.read()
		switch {
		case err != nil:
			return record.Value{}, err
		case n.kind == sumLeaf:
			total += value
		case i == 0 || value > total:
			total = value
		}
	}
	return record.Float(total), nil
}

// Summary reads everything below the node.
func (n *Node) Summary() record.Summary {
	if !n.IsGroup() {
		value, _ := n.Value() // one that has no answer is reported as missing
		return record.Summary{Value: value}
	}
	members := make(map[string]record.Summary, len(n.members))
	for _, name := range n.Names() {
		members[name] = n.members[name].Summary()
	}
	return record.Summary{Members: members}
}
