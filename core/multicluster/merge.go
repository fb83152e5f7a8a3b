package multicluster

import (
	"cmp"
	"fmt"
	"slices"

	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"
)

// source is one cluster's part of a service.
type source struct {
	cluster, derivedName string
	importType           mcs.ServiceImportType
	exportedAtMillis     int64
	ports                []servicePort
	instances            []*instance
	// settled says that the cluster already held just these instances.
	settled bool
}

// sourcesOf splits a listing by cluster, in the order of their ids. imported is the
// listing that the cluster's objects agree with, or nil.
func sourcesOf(key Key, l, imported *listing) []source {
	var sources []source
	for rest := l.instances; len(rest) > 0; {
		first := rest[0]
		own := l.from(first.cluster)
		sources = append(sources, source{
			cluster: first.cluster, derivedName: derivedName(key, first.cluster),
			importType: first.importType, exportedAtMillis: first.exportedAtMillis,
			ports: servicePortsOf(own), instances: own, settled: slices.Equal(own, imported.from(first.cluster)),
		})
		rest = rest[len(own):]
	}
	return sources
}

// servicePortsOf gives ports that are valid together in one Service, even while a
// change of ports has reached only some of the instances.
func servicePortsOf(instances []*instance) []servicePort {
	var ports []servicePort
	for i := range instances {
		p := instances[i].servicePort
		if !slices.ContainsFunc(ports, func(held servicePort) bool { return held.overlaps(p.port) || held.name == "" || p.name == "" }) {
			ports = append(ports, p)
		}
	}
	slices.SortFunc(ports, func(a, b servicePort) int { return comparePorts(a.port, b.port) })
	return ports
}

// overlaps tells whether two ports have the same name, or the same protocol and number.
func (p port) overlaps(other port) bool {
	return p.name == other.name || p.protocol == other.protocol && p.number == other.number
}

func (p port) String() string { return fmt.Sprintf("%q (%d/%s)", p.name, p.number, p.protocol) }

// merged is what the sources make together. Where they disagree, the oldest
// export wins and conflicts says so.
type merged struct {
	importType mcs.ServiceImportType
	ports      []port
	conflicts  []error
}

func merge(sources []source) merged {
	byAge := slices.SortedFunc(slices.Values(sources), func(a, b source) int {
		return cmp.Or(cmp.Compare(a.exportedAtMillis, b.exportedAtMillis), cmp.Compare(a.cluster, b.cluster))
	})
	m := merged{importType: byAge[0].importType}
	for _, s := range byAge {
		if s.importType != m.importType {
			m.conflicts = append(m.conflicts, fmt.Errorf("%s exports it as %s, but the older export from %s makes it %s",
				s.cluster, s.importType, byAge[0].cluster, m.importType))
		}
		for _, p := range s.ports {
			if at := slices.IndexFunc(m.ports, p.overlaps); at < 0 {
				m.ports = append(m.ports, p.port)
			} else if m.ports[at] != p.port {
				m.conflicts = append(m.conflicts, fmt.Errorf("port %v from %s gives way to port %v of an older export", p.port, s.cluster, m.ports[at]))
			}
		}
	}
	slices.SortFunc(m.ports, comparePorts)
	return m
}
