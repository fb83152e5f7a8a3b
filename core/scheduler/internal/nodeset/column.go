package nodeset

import (
	"encoding/binary"
	"math/bits"
)

// Column holds a number for each slot, 0 unless set and never negative. Bit p of
// all the numbers makes one Set, so sums and extremes take a few operations for
// 64 slots, and a column of small counts is hardly larger than a Set.
type Column struct {
	depth, words int
	bits         []uint64 // bit p of word w is at p*words + w
}

func (c *Column) plane(p int) Set { return c.bits[p*c.words : (p+1)*c.words] }

// Get reads a slot's number.
func (c *Column) Get(slot int) int64 {
	if slot>>6 >= c.words {
		return 0
	}
	var value uint64
	for p := range c.depth {
		value |= (c.bits[p*c.words+slot>>6] >> (slot & 63) & 1) << (p & 63)
	}
	return int64(value)
}

// Put writes a slot's number.
func (c *Column) Put(slot int, value int64) {
	c.grow(slot>>6+1, bits.Len64(uint64(value)))
	bit := uint64(1) << (slot & 63)
	for at := slot >> 6; at < len(c.bits); at += c.words {
		c.bits[at] = c.bits[at]&^bit | bit&-uint64(value&1)
		value >>= 1
	}
}

// PutBytes is Put for the slots of word w that mask has, eight at a time.
func (c *Column) PutBytes(w int, mask uint64, values *[64]uint8) {
	// Multiplying by gather moves the lowest bit of each byte into the top byte.
	const lowBits, gather = 0x0101010101010101, 0x0102040810204080
	c.grow(w+1, 8)
	var planes [8]uint64
	for first := 0; first < 64; first += 8 {
		if uint8(mask>>first) == 0 {
			continue
		}
		eight := binary.LittleEndian.Uint64(values[first:])
		for p := range planes {
			planes[p] |= (eight >> p & lowBits) * gather >> 56 << first
		}
	}
	for p := range c.depth {
		word := &c.bits[p*c.words+w]
		if *word &^= mask; p < len(planes) {
			*word |= planes[p] & mask
		}
	}
}

// Add changes a slot's number.
func (c *Column) Add(slot int, delta int64) { c.Put(slot, c.Get(slot)+delta) }

func (c *Column) grow(words, depth int) {
	if words > c.words || depth > c.depth {
		c.resize(words, max(c.depth, depth))
	}
}

func (c *Column) resize(words, depth int) {
	grown := Column{depth: depth, words: c.words}
	if words > c.words {
		grown.words = max(words, c.words+c.words/4)
	}
	grown.bits = make([]uint64, grown.words*depth)
	for p := range c.depth {
		copy(grown.plane(p), c.plane(p))
	}
	*c = grown
}

// Sum adds up the numbers of the slots that are in both sets.
func (c *Column) Sum(a, b Set) int64 {
	sum, n := 0, min(c.words, len(a), len(b))
	a, b = a[:n], b[:n]
	for p := range c.depth {
		ones := 0
		for w, word := range c.plane(p)[:n] {
			ones += bits.OnesCount64(word & a[w] & b[w])
		}
		sum += ones << p
	}
	return int64(sum)
}

// JoinPositive adds to s the slots whose number is above 0, and returns s.
func (c *Column) JoinPositive(s Set) Set {
	for p := range c.depth {
		s.Join(c.plane(p)[:min(c.words, len(s))])
	}
	return s
}

// KeepHighest narrows s to the slots with its highest number, and returns that.
func (c *Column) KeepHighest(s Set) int64 {
	var value int64
	for p := c.depth - 1; p >= 0; p-- {
		if ones := c.plane(p); s.Meets(ones) {
			s.Keep(ones)
			value |= 1 << p
		}
	}
	return value
}

// KeepLowest narrows s to the slots with its lowest number, and returns that.
func (c *Column) KeepLowest(s Set) int64 {
	var value int64
	for p := c.depth - 1; p >= 0; p-- {
		if ones := c.plane(p); s.Within(ones) {
			value |= 1 << p
		} else {
			s.Drop(ones)
		}
	}
	return value
}

// AtLeast returns the slots whose number is least or more, which must be above 0.
func (a *Arena) AtLeast(c *Column, least int64) Set {
	// From the lowest bit up: a set bit of least must be matched, and a clear one may be beaten.
	first := bits.TrailingZeros64(uint64(least))
	enough := a.Copy(a.whole(c, first))
	for p := first + 1; p < max(c.depth, bits.Len64(uint64(least))); p++ {
		if ones := a.whole(c, p)[:len(enough)]; least>>p&1 == 1 {
			enough.Keep(ones)
		} else {
			enough.Join(ones)
		}
	}
	return enough
}

// Plus returns the slot-by-slot sum of two columns.
func (a *Arena) Plus(x, y *Column) *Column {
	sum := &Column{depth: max(x.depth, y.depth) + 1, words: a.words}
	sum.bits = a.take(sum.depth * sum.words)
	carries := sum.plane(sum.depth - 1)
	clear(carries)
	for p := range sum.depth - 1 {
		into, first, second := sum.plane(p)[:len(carries)], a.whole(x, p)[:len(carries)], a.whole(y, p)[:len(carries)]
		for w, carry := range carries {
			either := first[w] ^ second[w]
			into[w], carries[w] = either^carry, first[w]&second[w]|either&carry
		}
	}
	return sum
}

// whole is a plane of a column, at least as long as the arena's sets.
func (a *Arena) whole(c *Column, p int) Set {
	switch {
	case p >= c.depth:
		return a.New()
	case c.words < a.words:
		return a.Copy(c.plane(p))
	}
	return c.plane(p)
}
