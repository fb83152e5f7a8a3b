package clusterset

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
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
	reviews          int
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
	if t.reviews++; t.everything {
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
		m.readNamespaces()
		for service := range t.exported {
			t.sources[place{i, service}] = true
		}
		for service := range m.shown {
			t.imports[place{i, service}] = true
		}
	}
	warnOfTwins(t.members)
}
