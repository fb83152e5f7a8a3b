package store

import (
	"context"
	"slices"
)

// Observe calls see inside every later write, so it always knows the truth. It is
// for fakes and checkers, and must not write. A nil old is a creation, a nil
// current a deletion.
func (k *Kind) Observe(see func(old, current Object)) { k.observers = append(k.observers, see) }

// Observe is Kind.Observe for every kind.
func (s *Store) Observe(see func(kind *Kind, old, current Object)) {
	s.observers = append(s.observers, see)
}

type watch struct {
	ctx    context.Context
	since  uint64
	handle func(old, current Object)
}

type change struct {
	kind         *Kind
	revision     uint64
	old, current Object
}

// Watch calls handle for every later write until ctx ends, in order, once the
// step that wrote has returned.
func (k *Kind) Watch(ctx context.Context, handle func(old, current Object)) {
	live := slices.DeleteFunc(slices.Clone(k.watches), func(w *watch) bool { return w.ctx.Err() != nil })
	live = append(live, &watch{ctx: ctx, since: k.store.revision, handle: handle})
	k.watches = live
}

func (k *Kind) announce(old, current Object) {
	s := k.store
	if len(k.watches) > 0 {
		if len(s.undelivered) == 0 {
			s.kernel.Flush(s.deliver)
		}
		s.undelivered = append(s.undelivered, change{kind: k, revision: s.revision, old: old, current: current})
	}
	for _, see := range k.observers {
		see(old, current)
	}
	for _, see := range s.observers {
		see(k, old, current)
	}
}

func (s *Store) deliver() {
	for i := 0; i < len(s.undelivered); i++ {
		c := s.undelivered[i]
		for _, w := range c.kind.watches {
			if c.revision > w.since && w.ctx.Err() == nil {
				w.handle(c.old, c.current)
			}
		}
	}
	clear(s.undelivered)
	s.undelivered = s.undelivered[:0]
}
