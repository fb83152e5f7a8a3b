// Package nodeset computes on 64 nodes at a time. A node is a slot number, a Set
// has a bit for each, and a Column has a number for each, stored bit by bit.
package nodeset

import (
	"iter"
	"math/bits"
	"slices"
)

// Set is a set of slots. Words beyond its length count as empty.
type Set []uint64

// Has tells whether slot is in the set.
func (s Set) Has(slot int) bool { return slot>>6 < len(s) && s[slot>>6]&(1<<(slot&63)) != 0 }

// Add puts slot in the set.
func (s *Set) Add(slot int) {
	s.Grow(slot>>6 + 1)
	(*s)[slot>>6] |= 1 << (slot & 63)
}

// Remove takes slot out of the set.
func (s Set) Remove(slot int) {
	if slot>>6 < len(s) {
		s[slot>>6] &^= 1 << (slot & 63)
	}
}

// Put adds or removes slot.
func (s *Set) Put(slot int, in bool) {
	if in {
		s.Add(slot)
	} else {
		s.Remove(slot)
	}
}

// Grow makes the set at least so many words long.
func (s *Set) Grow(words int) {
	if len(*s) < words {
		*s = append(slices.Clip(*s), make(Set, words-len(*s))...)
	}
}

// Len counts the slots.
func (s Set) Len() int {
	n := 0
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// Empty tells whether there are none.
func (s Set) Empty() bool {
	for _, word := range s {
		if word != 0 {
			return false
		}
	}
	return true
}

// All yields the slots in rising order. The one just yielded may be removed.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 | bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// First is the lowest slot, or -1.
func (s Set) First() int {
	for slot := range s.All() {
		return slot
	}
	return -1
}

// common cuts two sets to one length, which frees a loop over them of bounds checks.
func common(a, b Set) (Set, Set) {
	n := min(len(a), len(b))
	return a[:n], b[:n]
}

// Meets tells whether the two sets have a slot in common.
func (s Set) Meets(other Set) bool {
	s, other = common(s, other)
	for i, word := range s {
		if word&other[i] != 0 {
			return true
		}
	}
	return false
}

// Within tells whether other has all of s.
func (s Set) Within(other Set) bool {
	head, other := common(s, other)
	for i, word := range head {
		if word&^other[i] != 0 {
			return false
		}
	}
	return s[len(head):].Empty()
}

// Keep narrows s to the slots that other has too, and returns s.
func (s Set) Keep(other Set) Set {
	head, other := common(s, other)
	for i := range head {
		head[i] &= other[i]
	}
	clear(s[len(head):])
	return s
}

// Drop takes the slots of other out of s, and returns s.
func (s Set) Drop(other Set) Set {
	head, other := common(s, other)
	for i := range head {
		head[i] &^= other[i]
	}
	return s
}

// Join adds the slots of other to s, which must be long enough, and returns s.
func (s Set) Join(other Set) Set {
	for i, word := range other {
		s[i] |= word
	}
	return s
}
