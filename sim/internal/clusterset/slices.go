package clusterset

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	"github.com/fleetsim/fleetsim/core/multicluster"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// readSource takes in how a cluster's own slices list a service.
func (t *truth) readSource(m *member, key multicluster.Key) {
	for _, importer := range t.members {
		if importer.namespaces[key.Namespace] {
			importer.imports.At(key.String())
		}
	}
	before := m.listed[key]
	for _, a := range before {
		a.listed, a.offered = false, route{}
	}
	var listed []*address
	export := store.Of[mcs.ServiceExport](m.Store).Get(key.Namespace, key.Name)
	service := store.Of[corev1.Service](m.Store).Get(key.Namespace, key.Name)
	if service != nil && m.identity != (identity{}) && (export != nil || len(before) > 0) {
		listed = t.listAddresses(m, key)
	}
	for _, a := range listed {
		a.exported, a.vouched = export != nil && export.DeletionTimestamp == nil, service.Spec.PublishNotReadyAddresses
	}
	m.listed[key] = listed
	for _, a := range listed {
		t.judge(a)
	}
	for _, a := range before {
		if !a.listed {
			t.judge(a)
		}
	}
}

func (t *truth) listAddresses(m *member, key multicluster.Key) (listed []*address) {
	pods := store.Of[corev1.Pod](m.Store)
	for _, slice := range m.slicesOf(key, discoveryv1.LabelServiceName) {
		if len(slice.Ports) == 0 || slice.AddressType == discoveryv1.AddressTypeFQDN {
			continue
		}
		eachAddress(slice, func(ip string, offered route, target *corev1.ObjectReference) {
			a := t.address(addressKey{key, m.identity, ip})
			if !a.listed {
				listed = append(listed, a)
			} else if a.offered.ready {
				return
			}
			a.listed, a.offered = true, offered
			if target == nil || target.Kind != "Pod" {
				a.attach(m, nil)
			} else if a.pod == nil || a.pod.UID != target.UID {
				a.attach(m, pods.Get(key.Namespace, target.Name))
			}
		})
	}
	return listed
}

// shownSlice is one version of an imported slice, as read.
type shownSlice struct {
	slice   *discoveryv1.EndpointSlice
	entries []shownAddress
}

type shownAddress struct {
	*address
	route
}

// readImport takes in what a cluster's imported slices show of a service, and judges
// the addresses for which that is news.
func (t *truth) readImport(i int, key multicluster.Key) {
	m := t.members[i]
	before := m.shown[key]
	m.shown[key] = t.readShown(m, key, before)
	var news []*address
	var endpoints, ready int64
	for _, shown := range m.shown[key] {
		for _, entry := range shown.entries {
			seen := &entry.sights[i]
			if seen.review == t.reviews {
				continue
			}
			if t.everything || !seen.shown || seen.route != entry.route {
				news = append(news, entry.address)
			}
			seen.review, seen.shown, seen.route = t.reviews, true, entry.route
			if endpoints++; entry.ready {
				ready++
			}
		}
	}
	for _, shown := range before {
		for _, entry := range shown.entries {
			if seen := &entry.sights[i]; seen.review != t.reviews {
				seen.shown, seen.route, news = false, route{}, append(news, entry.address)
			}
		}
	}
	figures := m.imports.At(key.String())
	figures.endpoints.Set(endpoints)
	figures.ready.Set(ready)
	for _, a := range news {
		t.judge(a)
	}
}

// readShown reads only the slices that are not among those known.
func (t *truth) readShown(m *member, key multicluster.Key, known []shownSlice) (all []shownSlice) {
	for _, slice := range m.slicesOf(key, mcs.LabelServiceName) {
		if at := slices.IndexFunc(known, func(s shownSlice) bool { return s.slice == slice }); at >= 0 && !t.everything {
			all = append(all, known[at])
		} else if _, origin, ok := multicluster.ImportedFrom(slice); ok {
			read := shownSlice{slice: slice, entries: make([]shownAddress, 0, len(slice.Endpoints))}
			eachAddress(slice, func(ip string, r route, _ *corev1.ObjectReference) {
				read.entries = append(read.entries, shownAddress{t.address(addressKey{key, identity{m.identity.set, origin}, ip}), r})
			})
			all = append(all, read)
		}
	}
	return all
}

// slicesOf finds the slices whose label names the service.
func (m *member) slicesOf(service multicluster.Key, label string) []*discoveryv1.EndpointSlice {
	index := store.Of[discoveryv1.EndpointSlice](m.Store).Index("namespace and label "+label, func(obj store.Object) []string {
		return []string{obj.GetNamespace() + "/" + obj.GetLabels()[label]}
	})
	return store.Typed[*discoveryv1.EndpointSlice](index.List(service.String()))
}

func eachAddress(slice *discoveryv1.EndpointSlice, visit func(ip string, r route, target *corev1.ObjectReference)) {
	ports := make([]string, len(slice.Ports))
	for i, p := range slice.Ports {
		ports[i] = fmt.Sprint(ptr.Deref(p.Name, ""), " ", ptr.Deref(p.Protocol, corev1.ProtocolTCP), " ", ptr.Deref(p.Port, 0))
	}
	slices.Sort(ports)
	open := route{ready: true, ports: strings.Join(ports, ",")}
	for i := range slice.Endpoints {
		endpoint, r := &slice.Endpoints[i], open
		if !ptr.Deref(endpoint.Conditions.Ready, true) {
			r = route{}
		}
		for _, ip := range endpoint.Addresses {
			visit(ip, r, endpoint.TargetRef)
		}
	}
}
