package multicluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"
)

// plan is the writes that make a derived Service's slices hold a cluster's instances.
type plan struct {
	update, delete, create []*discoveryv1.EndpointSlice
}

// group is endpoints that may share a slice: one address family, one set of ports.
type group struct {
	family discoveryv1.AddressType
	ports  []port
	// unplaced holds the endpoints that no draft has yet, by address.
	unplaced map[string]endpoint
	drafts   []*draft
}

// draft is a slice as it will be.
type draft struct {
	existing  *discoveryv1.EndpointSlice // nil for a new one
	endpoints []endpoint
	changed   bool
}

// planSlices leaves endpoints where they are, and puts new ones where that takes
// the fewest writes. It never compacts slices.
func planSlices(derived *corev1.Service, existing []*discoveryv1.EndpointSlice, instances []*instance) plan {
	var p plan
	groups := groupsOf(instances)
	for _, slice := range existing {
		if g := groupFor(groups, slice.AddressType, portsOf(slice)); g == nil || !g.keep(slice, derived) {
			p.delete = append(p.delete, slice)
		}
	}
	for _, g := range groups {
		p.delete = g.place(p.delete)
		for _, d := range g.drafts {
			if d.existing == nil {
				p.create = append(p.create, g.render(d, derived))
			} else if d.changed {
				p.update = append(p.update, g.render(d, derived))
			}
		}
	}
	return p
}

func groupsOf(instances []*instance) []*group {
	byAddress := make(map[string][]*instance, len(instances))
	for _, one := range instances {
		byAddress[one.address] = append(byAddress[one.address], one)
	}
	var groups []*group
	for _, address := range slices.Sorted(maps.Keys(byAddress)) {
		first := byAddress[address][0]
		merged := first.endpoint
		var ports []port
		for _, one := range byAddress[address] {
			merged.ready = merged.ready && one.ready
			// While a port is being renumbered it has two instances, but a slice has a name once.
			if !slices.ContainsFunc(ports, func(held port) bool { return held.name == one.port.name }) {
				ports = append(ports, one.port)
			}
		}
		slices.SortFunc(ports, comparePorts)
		g := groupFor(groups, first.family, ports)
		if g == nil {
			g = &group{family: first.family, ports: ports, unplaced: map[string]endpoint{}}
			groups = append(groups, g)
		}
		g.unplaced[address] = merged
	}
	return groups
}

func groupFor(groups []*group, family discoveryv1.AddressType, ports []port) *group {
	for _, g := range groups {
		if g.family == family && slices.Equal(g.ports, ports) {
			return g
		}
	}
	return nil
}

// keep drafts a slice with those of its endpoints that are still wanted, as they
// are now. It is false if there are none.
func (g *group) keep(slice *discoveryv1.EndpointSlice, derived *corev1.Service) bool {
	d := &draft{existing: slice, changed: !metav1.IsControlledBy(slice, derived) || slice.Labels[discoveryv1.LabelServiceName] != derived.Name}
	for i := range slice.Endpoints {
		listed := &slice.Endpoints[i]
		if len(listed.Addresses) != 1 || len(d.endpoints) == MaxEndpointsPerSlice {
			continue
		}
		if wanted, ok := g.unplaced[listed.Addresses[0]]; ok {
			delete(g.unplaced, wanted.address)
			d.endpoints = append(d.endpoints, wanted)
			d.changed = d.changed || endpointOf(listed, wanted.address) != wanted
		}
	}
	if len(d.endpoints) == 0 {
		return false
	}
	d.changed = d.changed || len(d.endpoints) != len(slice.Endpoints)
	g.drafts = append(g.drafts, d)
	return true
}

// place finds room for the group's other endpoints, and returns the spare slices
// that it did not reuse.
func (g *group) place(spare []*discoveryv1.EndpointSlice) []*discoveryv1.EndpointSlice {
	for rest := slices.Sorted(maps.Keys(g.unplaced)); len(rest) > 0; {
		changedWithRoom := slices.IndexFunc(g.drafts, func(d *draft) bool { return d.changed && d.room() > 0 })
		reusable := slices.IndexFunc(spare, func(s *discoveryv1.EndpointSlice) bool { return s.AddressType == g.family })
		roomForAll := slices.IndexFunc(g.drafts, func(d *draft) bool { return d.room() >= len(rest) })
		d := &draft{}
		switch {
		case changedWithRoom >= 0:
			d = g.drafts[changedWithRoom]
		case reusable >= 0:
			d.existing = spare[reusable]
			spare, g.drafts = slices.Delete(spare, reusable, reusable+1), append(g.drafts, d)
		case roomForAll >= 0:
			d = g.drafts[roomForAll]
		default:
			g.drafts = append(g.drafts, d)
		}
		taken := min(d.room(), len(rest))
		for _, address := range rest[:taken] {
			d.endpoints = append(d.endpoints, g.unplaced[address])
		}
		d.changed, rest = true, rest[taken:]
	}
	return spare
}

func (d *draft) room() int { return MaxEndpointsPerSlice - len(d.endpoints) }

func (g *group) render(d *draft, derived *corev1.Service) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{AddressType: g.family, Endpoints: make([]discoveryv1.Endpoint, len(d.endpoints))}
	if d.existing != nil {
		d.existing.ObjectMeta.DeepCopyInto(&slice.ObjectMeta)
	} else {
		slice.Namespace, slice.GenerateName = derived.Namespace, derived.Name+"-"
	}
	for _, label := range []string{mcs.LabelServiceName, mcs.LabelSourceCluster} {
		metav1.SetMetaDataLabel(&slice.ObjectMeta, label, derived.Labels[label])
	}
	slice.Labels[discoveryv1.LabelServiceName], slice.Labels[discoveryv1.LabelManagedBy] = derived.Name, controllerName
	slice.OwnerReferences = ownedByService(derived)
	for _, p := range g.ports {
		slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{Name: &p.name, Protocol: &p.protocol, Port: &p.number})
	}
	for i, e := range d.endpoints {
		slice.Endpoints[i] = discoveryv1.Endpoint{
			Addresses: []string{e.address}, Conditions: discoveryv1.EndpointConditions{Ready: new(e.ready)},
			Hostname: unlessEmpty(e.hostname), NodeName: unlessEmpty(e.node),
			TargetRef: &corev1.ObjectReference{Kind: "Service", Namespace: derived.Namespace, Name: derived.Name, UID: derived.UID},
		}
	}
	return slice
}

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
