package store

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Guard watches for code that writes into a shared object, and fails the run when
// it finds any. It fingerprints every write, which is too slow for anything but
// tests. Objects are checked as they are replaced; call check for the rest.
func (s *Store) Guard() (check func()) {
	prints := map[Object]uint64{}
	verify := func(kind *Kind, obj Object) {
		if stored, ok := prints[obj]; ok && stored != fingerprint(obj) {
			s.kernel.Fail(fmt.Errorf("%s %s was changed in place; objects from a watch are shared, so copy one before changing it",
				kind.GVK.Kind, strings.TrimPrefix(KeyOf(obj).String(), "/")))
		}
	}
	each := func(visit func(kind *Kind, obj Object)) {
		for _, kind := range s.Kinds() {
			for _, obj := range kind.List() {
				visit(kind, obj)
			}
		}
	}
	each(func(_ *Kind, obj Object) { prints[obj] = fingerprint(obj) })
	s.Observe(func(kind *Kind, old, current Object) {
		verify(kind, old)
		delete(prints, old)
		if current != nil {
			prints[current] = fingerprint(current)
		}
	})
	return func() { each(verify) }
}

func fingerprint(obj Object) uint64 {
	digest := xxhash.New()
	// An object that cannot be encoded fails in the same way each time.
	_ = json.NewEncoder(digest).Encode(obj)
	return digest.Sum64()
}
