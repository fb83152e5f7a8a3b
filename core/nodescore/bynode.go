package nodescore

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/fleetsim/fleetsim/core/unchanged"
)

// none stands for no score, and no listing.
const none = math.MinInt32

// ByNode is a map by node name, and JSON holds it as one. Its slices are never
// changed, so that rounds and copies of the object can share them.
type ByNode[T int32 | Number] struct {
	roster
	values []T // by seat
	count  int
}

// roster gives each node a seat, which it keeps while others come and go.
type roster struct {
	names  []string // by seat; a free one has none
	byName []int32  // the seats that are taken
}

func (r roster) find(name string) (at int, found bool) {
	return slices.BinarySearchFunc(r.byName, name, func(seat int32, name string) int { return cmp.Compare(r.names[seat], name) })
}

// IsZero tells whether there are no entries.
func (b ByNode[T]) IsZero() bool { return b.count == 0 }

// Len counts the entries.
func (b ByNode[T]) Len() int { return b.count }

// Get returns a node's value.
func (b ByNode[T]) Get(node string) (T, bool) {
	if at, found := b.find(node); found && b.values[b.byName[at]] != none {
		return b.values[b.byName[at]], true
	}
	return 0, false
}

// All yields the entries by name.
func (b ByNode[T]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		if b.count == 0 {
			return
		}
		for _, seat := range b.byName {
			if value := b.values[seat]; value != none && !yield(b.names[seat], value) {
				return
			}
		}
	}
}

// changesFrom calls changed, perhaps twice, for each node whose entry may differ
// from an earlier one. The last call has its value, which may be none.
func (b ByNode[T]) changesFrom(earlier ByNode[T], changed func(node string, value T)) {
	const block = 32
	sameNames := unchanged.List(b.names, earlier.names)
	if sameNames && unchanged.List(b.values, earlier.values) {
		return
	}
	moved := func(seat int) bool {
		return !sameNames && (seat >= min(len(b.names), len(earlier.names)) || b.names[seat] != earlier.names[seat])
	}
	for seat := 0; !sameNames && seat < len(earlier.names); seat++ {
		if moved(seat) && earlier.values[seat] != none {
			changed(earlier.names[seat], none)
		}
	}
	for seat := 0; seat < len(b.values); seat++ {
		// Whole blocks are compared in one instruction or two.
		if sameNames && seat%block == 0 && seat+block <= len(b.values) && [block]T(b.values[seat:]) == [block]T(earlier.values[seat:]) {
			seat += block - 1
		} else if value := b.values[seat]; (moved(seat) || value != earlier.values[seat]) && b.names[seat] != "" {
			changed(b.names[seat], value)
		}
	}
}

// MarshalJSON implements json.Marshaler.
func (b ByNode[T]) MarshalJSON() ([]byte, error) { return json.Marshal(maps.Collect(b.All())) }

// UnmarshalJSON implements json.Unmarshaler.
func (b *ByNode[T]) UnmarshalJSON(data []byte) error {
	var values map[string]T
	err := json.Unmarshal(data, &values)
	*b = ByNode[T]{roster: roster{names: slices.Sorted(maps.Keys(values))}, count: len(values)}
	for seat, name := range b.names {
		b.byName, b.values = append(b.byName, int32(seat)), append(b.values, values[name])
	}
	return err
}
