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
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// truth follows every exported address from its pod to each importer. It reads
// the stores and the census, and never asks a controller. Nothing in it depends on
// the order in which the changes of one instant are taken.
type truth struct {
	kernel    *kernel.Kernel
	members   []*member
	addresses map[addressKey]*address
	// exported has every service that has ever had an export.
	exported map[multicluster.Key]bool

	// These are read again once the writes of the moment are over.
	sources, imports map[place]bool
	everything       bool
	planned          bool
}

// place is a service in one cluster.
type place struct {
	member  int
	service multicluster.Key
}

func newTruth(k *kernel.Kernel, members []*member) *truth {
	t := &truth{
		kernel: k, members: members, addresses: map[addressKey]*address{},
		exported: map[multicluster.Key]bool{}, sources: map[place]bool{}, imports: map[place]bool{},
	}
	for i := range members {
		t.observe(i)
	}
	t.reviewEverything()
	return t
}

func (t *truth) observe(i int) {
	m := t.members[i]
	eitherVersion := func(kind *store.Kind, see func(obj store.Object)) {
		for _, obj := range kind.List() {
			see(obj)
		}
		kind.Observe(func(old, current store.Object) {
			for _, obj := range [...]store.Object{old, current} {
				if obj != nil {
					see(obj)
				}
			}
		})
	}
	eitherVersion(store.Of[mcs.ServiceExport](m.Store).Kind, func(export store.Object) {
		t.exported[store.KeyOf(export)] = true
		t.mark(t.sources, place{i, store.KeyOf(export)})
	})
	eitherVersion(store.Of[corev1.Service](m.Store).Kind, func(service store.Object) { t.markSource(i, store.KeyOf(service)) })
	eitherVersion(store.Of[discoveryv1.EndpointSlice](m.Store).Kind, func(obj store.Object) {
		slice, _ := obj.(*discoveryv1.EndpointSlice)
		if service, _, ok := multicluster.ImportedFrom(slice); ok {
			m.checkSize(slice)
			t.mark(t.imports, place{i, service})
		}
		t.markSource(i, store.Key{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]})
	})
	eitherVersion(store.Of[corev1.Namespace](m.Store).Kind, func(store.Object) { t.reviewEverything() })
	eitherVersion(m.Store.Kind(multicluster.PropertyKind), func(store.Object) { t.reviewEverything() })
	m.census.OnServing(func(pod *corev1.Pod, _ bool) {
		for _, a := range slices.Clone(m.byPod[pod.UID]) {
			t.judge(a)
		}
	})
}

func (m *member) checkSize(slice *discoveryv1.EndpointSlice) {
	if len(slice.Endpoints) > multicluster.MaxEndpointsPerSlice && m.World.Kernel.Running() == controllerName {
		if stored := store.Of[discoveryv1.EndpointSlice](m.Store).Get(slice.Namespace, slice.Name); stored == slice {
			m.World.Broken("an imported slice holds at most 100 endpoints", "%s has %d", store.KeyOf(slice), len(slice.Endpoints))
		}
	}
}

func (t *truth) markSource(member int, service multicluster.Key) {
	if t.exported[service] {
		t.mark(t.sources, place{member, service})
	}
}

func (t *truth) mark(places map[place]bool, p place) {
	places[p] = true
	t.plan()
}

// reviewEverything follows a change in who imports what.
func (t *truth) reviewEverything() {
	t.everything = true
	t.plan()
}

func (t *truth) plan() {
	if !t.planned {
		t.planned = true
		t.kernel.Soon(t.review)
	}
}

func (t *truth) review() {
	if t.everything {
		t.markEverything()
	}
	for p := range t.sources {
		t.readSource(t.members[p.member], p.service)
	}
	for p := range t.imports {
		t.readImport(p.member, p.service)
	}
	t.sources, t.imports, t.everything, t.planned = map[place]bool{}, map[place]bool{}, false, false
}

func (t *truth) markEverything() {
	for i, m := range t.members {
		m.readIdentity()
		for service := range t.exported {
			t.sources[place{i, service}] = true
		}
		for service := range m.shown {
			t.imports[place{i, service}] = true
		}
	}
	warnOfTwins(t.members)
}

// readSource takes in how a cluster's own slices list a service.
func (t *truth) readSource(m *member, key multicluster.Key) {
	for _, importer := range t.members {
		if importer.hasNamespace(key.Namespace) {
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
	t.judgeAll(before, listed)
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

// readImport takes in what a cluster's imported slices show of a service.
func (t *truth) readImport(i int, key multicluster.Key) {
	m := t.members[i]
	before := m.shown[key]
	for _, a := range before {
		a.sights[i].shown, a.sights[i].route = false, route{}
	}
	var shown []*address
	ready := 0
	for _, slice := range m.slicesOf(key, mcs.LabelServiceName) {
		if _, origin, ok := multicluster.ImportedFrom(slice); ok {
			eachAddress(slice, func(ip string, seen route, _ *corev1.ObjectReference) {
				if a := t.address(addressKey{key, identity{m.identity.set, origin}, ip}); !a.sights[i].shown {
					a.sights[i].shown, a.sights[i].route = true, seen
					if shown = append(shown, a); seen.ready {
						ready++
					}
				}
			})
		}
	}
	m.shown[key] = shown
	figures := m.imports.At(key.String())
	figures.endpoints.Set(int64(len(shown)))
	figures.ready.Set(int64(ready))
	t.judgeAll(before, shown)
}

func (t *truth) judgeAll(before, after []*address) {
	for _, a := range slices.Concat(after, before) {
		t.judge(a)
	}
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
