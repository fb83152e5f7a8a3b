package nodescore

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
)

// ByNode is a map by node name, and JSON holds it as one. Its slices are never
// changed, so that rounds and copies of the object can share them.
type ByNode[T any] struct {
	// Names are sorted.
	Names  []string
	Values []T
}

// IsZero tells whether there are no entries.
func (b ByNode[T]) IsZero() bool { return len(b.Names) == 0 }

// Get returns a node's value.
func (b ByNode[T]) Get(node string) (value T, ok bool) {
	at, ok := slices.BinarySearch(b.Names, node)
	if ok {
		value = b.Values[at]
	}
	return value, ok
}

// All yields the entries by name.
func (b ByNode[T]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for i, name := range b.Names {
			if !yield(name, b.Values[i]) {
				return
			}
		}
	}
}

// MarshalJSON implements json.Marshaler.
func (b ByNode[T]) MarshalJSON() ([]byte, error) { return json.Marshal(maps.Collect(b.All())) }

// UnmarshalJSON implements json.Unmarshaler.
func (b *ByNode[T]) UnmarshalJSON(data []byte) error {
	var values map[string]T
	err := json.Unmarshal(data, &values)
	*b = ByNode[T]{Names: slices.Sorted(maps.Keys(values))}
	for _, name := range b.Names {
		b.Values = append(b.Values, values[name])
	}
	return err
}

// column holds a value, or none, for each node of the pool.
type column[T int32 | Number] struct {
	values []T
	// changed is set for any change, and renamed for one from or to none.
	changed, renamed bool
	published        ByNode[T]
	places           []int // of the published names
}

func (c *column[T]) reset(size int) {
	c.values, c.changed, c.renamed = slices.Repeat([]T{none}, size), true, true
}

func (c *column[T]) set(at int, value T) {
	if old := c.values[at]; old != value {
		c.values[at], c.changed, c.renamed = value, true, c.renamed || old == none || value == none
	}
}

// publish shares with its last answer whichever of the names and values have not changed.
func (c *column[T]) publish(pool []string) ByNode[T] {
	if c.renamed {
		c.places = c.places[:0]
		for at, value := range c.values {
			if value != none {
				c.places = append(c.places, at)
			}
		}
		c.published.Names = pick(pool, c.places)
	}
	if c.changed {
		c.published.Values = pick(c.values, c.places)
	}
	c.changed, c.renamed = false, false
	return c.published
}

func pick[T any](all []T, places []int) []T {
	if len(places) == len(all) {
		return slices.Clone(all)
	}
	picked := make([]T, len(places))
	for i, at := range places {
		picked[i] = all[at]
	}
	return picked
}
