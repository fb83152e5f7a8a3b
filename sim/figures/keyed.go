package figures

import (
	"iter"
	"maps"
	"slices"
)

// Keyed is a group whose names are data, such as workloads["shop/web"].
type Keyed[T any] struct {
	scope   Scope
	declare func(Scope) T
	entries map[string]T
}

// NewKeyed makes the scope a keyed group. declare sets up one entry's figures;
// it is also called once on a spare scope, to learn their names.
func NewKeyed[T any](s Scope, declare func(Scope) T) *Keyed[T] {
	template, spare := New()
	declare(spare)
	for _, node := range s.nodes {
		node.template = template
	}
	return &Keyed[T]{scope: s, declare: declare, entries: map[string]T{}}
}

// At returns the entry for key, declaring it at first use.
func (k *Keyed[T]) At(key string) T {
	entry, ok := k.entries[key]
	if !ok {
		entry = k.declare(k.scope.At(key))
		k.entries[key] = entry
	}
	return entry
}

// Lookup returns the entry for key if there is one.
func (k *Keyed[T]) Lookup(key string) (T, bool) {
	entry, ok := k.entries[key]
	return entry, ok
}

// All yields the entries by key.
func (k *Keyed[T]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, key := range slices.Sorted(maps.Keys(k.entries)) {
			if !yield(key, k.entries[key]) {
				return
			}
		}
	}
}

// Remove drops the entry for key.
func (k *Keyed[T]) Remove(key string) {
	if _, ok := k.entries[key]; !ok {
		return
	}
	delete(k.entries, key)
	for _, node := range k.scope.nodes {
		if fed := node.members[key].withdraw(k.scope.owner); !fed {
			delete(node.members, key)
			node.memberChanged(key)
		}
	}
}

// Calls counts the requests to one back end.
type Calls struct {
	total, throttled *Count
	byOperation      *Keyed[*Count]
	// Pollers repeat one operation millions of times, so the last is kept at hand.
	lastOperation string
	last          *Count
}

// NewCalls declares total, throttled and byOperation in s.
func NewCalls(s Scope) *Calls {
	return &Calls{
		total: s.At("total").Count(), throttled: s.At("throttled").Count(),
		byOperation: NewKeyed(s.At("byOperation"), Scope.Count),
	}
}

// Count notes one request.
func (c *Calls) Count(operation string, throttled bool) {
	c.total.Add(1)
	if c.last == nil || operation != c.lastOperation {
		c.lastOperation, c.last = operation, c.byOperation.At(operation)
	}
	c.last.Add(1)
	if throttled {
		c.throttled.Add(1)
	}
}
