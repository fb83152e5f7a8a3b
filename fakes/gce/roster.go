package gce

import (
	"cmp"
	"slices"
)

// roster holds machines in name order, which is how the API lists them.
type roster []*Machine

func (r roster) search(name string) (at int, found bool) {
	return slices.BinarySearchFunc(r, name, func(m *Machine, name string) int { return cmp.Compare(m.Name, name) })
}

// find returns nil for a name that is not there.
func (r roster) find(name string) *Machine {
	if at, found := r.search(name); found {
		return r[at]
	}
	return nil
}

func (r *roster) add(m *Machine) {
	if at, found := r.search(m.Name); !found {
		*r = slices.Insert(*r, at, m)
	}
}

func (r *roster) remove(m *Machine) {
	if at, found := r.search(m.Name); found {
		*r = slices.Delete(*r, at, at+1)
	}
}
