package nodeset

import (
	"encoding/binary"
	"math/bits"
)

// Column holds a number for each slot, 0 unless set and never negative. Bit p of
// 64 slots' numbers makes one word, so sums and extremes take a few operations for
// all 64, and a column of small counts is hardly larger than a Set.
type Column struct {
	depth, words int
	bits         []uint64 // bit p of word w is at w*depth + p
}

// Get reads a slot's number.
func (c *Column) Get(slot int) int64 {
	if slot>>6 >= c.words {
		return 0
	}
	var value uint64
	for p, word := range c.row(slot >> 6) {
		value |= (word >> (slot & 63) & 1) << (p & 63)
	}
	return int64(value)
}

// Put writes a slot's number.
func (c *Column) Put(slot int, value int64) {
	if slot>>6 >= c.words || value>>c.depth != 0 {
		c.grow(max(c.words, slot>>6+1), max(c.depth, bits.Len64(uint64(value))))
	}
	row, bit := c.row(slot>>6), uint64(1)<<(slot&63)
	for p := range row {
		row[p] = row[p]&^bit | bit&-uint64(value&1)
		value >>= 1
	}
}

// PutBytes is Put for the slots of word w that mask has, eight at a time.
func (c *Column) PutBytes(w int, mask uint64, values *[64]uint8) {
	// Multiplying by gather moves the lowest bit of each byte into the top byte.
	const lowBits, gather = 0x0101010101010101, 0x0102040810204080
	if w >= c.words || c.depth < 8 {
		c.grow(max(c.words, w+1), max(c.depth, 8))
	}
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
	row := c.row(w)
	for p := range row {
		if row[p] &^= mask; p < len(planes) {
			row[p] |= planes[p] & mask
		}
	}
}

// Add changes a slot's number.
func (c *Column) Add(slot int, delta int64) { c.Put(slot, c.Get(slot)+delta) }

func (c *Column) row(w int) []uint64 { return c.bits[w*c.depth : (w+1)*c.depth] }

func (c *Column) grow(words, depth int) {
	if depth == c.depth {
		c.bits = append(c.bits, make([]uint64, (words-c.words)*depth)...)
		c.words = words
		return
	}
	grown := Column{depth: depth, words: words, bits: make([]uint64, words*depth)}
	for w := range c.words {
		copy(grown.row(w), c.row(w))
	}
	*c = grown
}

// Sum adds up the numbers of the slots that are in both sets.
func (c *Column) Sum(a, b Set) int64 {
	sum, n := 0, min(c.words, len(a), len(b))
	for p := range c.depth {
		ones := 0
		for w := range n {
			ones += bits.OnesCount64(c.bits[w*c.depth+p] & a[w] & b[w])
		}
		sum += ones << p
	}
	return int64(sum)
}

// JoinPositive adds to s the slots whose number is above 0, and returns s.
func (c *Column) JoinPositive(s Set) Set {
	for w := range c.words {
		for _, word := range c.row(w) {
			s[w] |= word
		}
	}
	return s
}

// KeepHighest narrows s to the slots with its highest number, and returns that.
func (c *Column) KeepHighest(s Set) int64 {
	var value int64
	for p := c.depth - 1; p >= 0; p-- {
		if c.anyOne(p, s) {
			c.keepOnes(p, s)
			value |= 1 << p
		}
	}
	return value
}

// KeepLowest narrows s to the slots with its lowest number, and returns that.
func (c *Column) KeepLowest(s Set) int64 {
	var value int64
	for p := c.depth - 1; p >= 0; p-- {
		if c.anyZero(p, s) {
			c.keepZeros(p, s)
		} else {
			value |= 1 << p
		}
	}
	return value
}

func (c *Column) anyOne(p int, s Set) bool {
	for w := range min(c.words, len(s)) {
		if s[w]&c.bits[w*c.depth+p] != 0 {
			return true
		}
	}
	return false
}

func (c *Column) anyZero(p int, s Set) bool {
	n := min(c.words, len(s))
	for w := range n {
		if s[w]&^c.bits[w*c.depth+p] != 0 {
			return true
		}
	}
	return !s[n:].Empty()
}

func (c *Column) keepOnes(p int, s Set) {
	n, words, depth := min(c.words, len(s)), c.bits, c.depth
	for w := range s[:n] {
		s[w] &= words[w*depth+p]
	}
	clear(s[n:])
}

func (c *Column) keepZeros(p int, s Set) {
	words, depth := c.bits, c.depth
	for w := range s[:min(c.words, len(s))] {
		s[w] &^= words[w*depth+p]
	}
}

// Plus returns the slot-by-slot sum of two columns.
func (a *Arena) Plus(x, y *Column) *Column {
	sum := &Column{depth: max(x.depth, y.depth) + 1, words: max(x.words, y.words)}
	sum.bits = a.take(sum.depth * sum.words)
	clear(sum.bits)
	for w := range x.words {
		copy(sum.row(w), x.row(w))
	}
	for w := range y.words {
		row, carry := sum.row(w), uint64(0)
		for p, word := range y.row(w) {
			row[p], carry = row[p]^word^carry, row[p]&word|carry&(row[p]^word)
		}
		for p := y.depth; carry != 0; p++ {
			row[p], carry = row[p]^carry, row[p]&carry
		}
	}
	return sum
}
