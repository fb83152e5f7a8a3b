package nodeset

// Level is the nodes that share a value. Values are whole numbers, except for the
// terms of the spread score, which Kubernetes defines in floating point.
type Level struct {
	Value float64
	Nodes Set
}

// Levels divides some nodes by a value that takes few forms, such as the number of
// a workload's pods in a node's zone. No level is empty.
type Levels []Level

// With adds nodes at a value, and takes ownership of the set.
func (l Levels) With(value float64, nodes Set) Levels {
	if nodes.Empty() {
		return l
	}
	for _, level := range l {
		if level.Value == value {
			level.Nodes.Join(nodes)
			return l
		}
	}
	return append(l, Level{value, nodes})
}

// Map changes each value in place, and returns the levels.
func (l Levels) Map(change func(float64) float64) Levels {
	mapped := l[:0]
	for _, level := range l {
		mapped = mapped.With(change(level.Value), level.Nodes)
	}
	return mapped
}

// Range gives the lowest and the highest value, or zeros if there is none.
func (l Levels) Range() (lowest, highest float64) {
	for i, level := range l {
		if i == 0 || level.Value < lowest {
			lowest = level.Value
		}
		if i == 0 || level.Value > highest {
			highest = level.Value
		}
	}
	return lowest, highest
}

// At gives a slot's value, or 0 if it is in no level.
func (l Levels) At(slot int) float64 {
	for _, level := range l {
		if level.Nodes.Has(slot) {
			return level.Value
		}
	}
	return 0
}

// Flat puts all the nodes at 0.
func (a *Arena) Flat(nodes Set) Levels { return a.NewLevels().With(0, a.Copy(nodes)) }

// Raise adds to the values of base those of more, where a node has one. It uses up base.
func (a *Arena) Raise(base Levels, more ...Level) Levels {
	raised := a.NewLevels()
	for _, level := range base {
		for _, step := range more {
			switch {
			case step.Value == 0 || !level.Nodes.Meets(step.Nodes):
			case level.Nodes.Within(step.Nodes):
				raised, level.Nodes = raised.With(level.Value+step.Value, level.Nodes), nil
			default:
				raised = raised.With(level.Value+step.Value, a.Extract(level.Nodes, step.Nodes))
			}
		}
		raised = raised.With(level.Value, level.Nodes)
	}
	return raised
}

// Sum is Raise for levels of some of base's nodes, and uses up both.
func (a *Arena) Sum(base, more Levels) Levels {
	if len(more) == 0 {
		return base
	}
	if len(base) != 1 {
		return a.Raise(base, more...)
	}
	// The sets of more serve as they are.
	rest := base[0]
	for i := range more {
		rest.Nodes.Drop(more[i].Nodes)
		more[i].Value += rest.Value
	}
	return more.With(rest.Value, rest.Nodes)
}

// Split divides nodes by their number in a column. It uses up the set.
func (a *Arena) Split(c *Column, nodes Set) Levels {
	levels := a.NewLevels().With(0, nodes)
	for p := range c.depth {
		for i := range len(levels) {
			switch level, ones := levels[i], c.plane(p); {
			case !level.Nodes.Meets(ones):
			case level.Nodes.Within(ones):
				levels[i].Value += float64(int64(1) << p)
			default:
				levels = append(levels, Level{level.Value + float64(int64(1)<<p), a.Extract(level.Nodes, ones)})
			}
		}
	}
	return levels
}
