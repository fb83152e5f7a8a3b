package world

import (
	"cmp"
	"slices"
)

// Backend is a target of apiFault.
type Backend struct {
	Name string
	// Cluster is empty if there is only one, or all share the back end.
	Cluster    string
	Operations []string
	// Called are the operations that have been called so far.
	Called []string
}

// Backends lists the targets of apiFault, by name and cluster.
func (w *World) Backends() []Backend {
	var all []Backend
	for key, b := range w.backends {
		one := Backend{Name: key.name, Operations: b.operations, Called: b.injector.Checked()}
		if key.cluster != nil {
			one.Cluster = key.cluster.Name
		}
		all = append(all, one)
	}
	slices.SortFunc(all, func(a, b Backend) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Cluster, b.Cluster)) })
	return all
}
