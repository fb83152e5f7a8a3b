package nodeset

// Arena hands out the short-lived sets of one decision, without garbage.
type Arena struct {
	words  int
	free   []uint64
	used   int
	levels []Level
	taken  int
}

// Reset takes back every set, and makes later ones long enough for so many slots.
func (a *Arena) Reset(slots int) { a.words, a.used, a.taken = (slots+63)>>6, 0, 0 }

// Mark is a point in an arena's use.
type Mark struct{ used, taken int }

// Mark notes the present point.
func (a *Arena) Mark() Mark { return Mark{a.used, a.taken} }

// Release takes back what was handed out since the mark.
func (a *Arena) Release(mark Mark) { a.used, a.taken = mark.used, mark.taken }

// New returns an empty set.
func (a *Arena) New() Set {
	s := a.take(a.words)
	clear(s)
	return s
}

// Copy returns a set with the same slots.
func (a *Arena) Copy(from Set) Set {
	s := a.take(a.words)
	clear(s[copy(s, from):])
	return s
}

// Both returns the slots that are in x and in y.
func (a *Arena) Both(x, y Set) Set {
	s := a.take(a.words)
	n := min(len(s), len(x), len(y))
	x, y = x[:n], y[:n]
	for i := range s[:n] {
		s[i] = x[i] & y[i]
	}
	clear(s[n:])
	return s
}

// Extract is Both, and takes those slots out of from.
func (a *Arena) Extract(from, wanted Set) Set {
	s := a.take(a.words)
	n := min(len(s), len(from), len(wanted))
	from, wanted = from[:n], wanted[:n]
	for i := range s[:n] {
		both := from[i] & wanted[i]
		s[i], from[i] = both, from[i]^both
	}
	clear(s[n:])
	return s
}

func (a *Arena) take(words int) Set {
	if a.used+words > len(a.free) {
		a.free = make([]uint64, 2*(a.used+words))
	}
	a.used += words
	return a.free[a.used-words : a.used : a.used]
}

// NewLevels returns no levels, with room for the usual few.
func (a *Arena) NewLevels() Levels {
	const usual = 12
	if a.taken+usual > len(a.levels) {
		a.levels = make([]Level, 2*(a.taken+usual))
	}
	a.taken += usual
	return a.levels[a.taken-usual : a.taken-usual : a.taken]
}
