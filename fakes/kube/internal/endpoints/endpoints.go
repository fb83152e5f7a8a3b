// Package endpoints keeps the EndpointSlices of Services that have a selector.
package endpoints

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/selectors"
	"github.com/fleetsim/fleetsim/core/unchanged"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/selection"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

const (
	manager   = "endpointslice-controller.k8s.io"
	sliceSize = 100
)

type controller struct {
	*owned.Env
	services  store.Table[*corev1.Service]
	slices    store.Table[*discoveryv1.EndpointSlice]
	nodes     store.Table[*corev1.Node]
	selectors selectors.Index
	books     map[store.Key]*book // missing until the Service's first sync
	queue     *loop.Queue[store.Key]
	writing   bool
}

// book is the slices of one Service.
type book struct {
	selector labels.Selector
	pages    []*page
	pageOf   map[string]*page // by pod
	changed  []string         // pods
	spare    []*discoveryv1.EndpointSlice
}

// page is one slice in the making.
type page struct {
	stored    *discoveryv1.EndpointSlice
	ports     []discoveryv1.EndpointPort
	endpoints []discoveryv1.Endpoint
	changed   bool // endpoints is then a copy of its own
}

// Start starts the controller.
func Start(env *owned.Env) {
	s := env.Store
	c := &controller{
		Env: env, services: store.Of[corev1.Service](s), slices: store.Of[discoveryv1.EndpointSlice](s), nodes: store.Of[corev1.Node](s),
		books: map[store.Key]*book{},
	}
	c.queue = loop.NewQueue(env.Loop, c.sync)
	catchUp := func() {
		c.observe()
		for _, service := range c.services.List() {
			c.sync(store.KeyOf(service))
		}
	}
	if !c.slices.Defer(catchUp) {
		c.observe()
	}
}

func (c *controller) observe() {
	c.services.Observe(func(old, service *corev1.Service) { c.restart(store.KeyOf(cmp.Or(service, old))) })
	c.slices.Observe(func(old, slice *discoveryv1.EndpointSlice) {
		if slice = cmp.Or(slice, old); !c.writing && slice.Labels[discoveryv1.LabelManagedBy] == manager {
			c.restart(store.Key{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]})
		}
	})
	c.Pods.Observe(c.seePod)
}

func (c *controller) restart(key store.Key) {
	delete(c.books, key)
	c.selectors.Remove(key)
	c.queue.Add(key)
}

// isListed leaves IPv6 out, which pods have only in a dump.
func isListed(pod *corev1.Pod) bool {
	return pod != nil && pod.Status.PodIP != "" && !podkind.Finished(pod) && !strings.Contains(pod.Status.PodIP, ":")
}

func (c *controller) seePod(old, pod *corev1.Pod) {
	if len(c.books) == 0 {
		return
	}
	was, is := isListed(old), isListed(pod)
	sameLabels := was && is && unchanged.Labels(old.Labels, pod.Labels)
	if sameLabels && podkind.Ready(old) == podkind.Ready(pod) && podkind.Active(old) == podkind.Active(pod) && old.Status.PodIP == pod.Status.PodIP {
		return
	}
	if was && !sameLabels {
		c.touch(old)
	}
	if is {
		c.touch(pod)
	}
}

func (c *controller) touch(pod *corev1.Pod) {
	for _, key := range c.selectors.Matching(pod) {
		c.books[key].changed = append(c.books[key].changed, pod.Name)
		c.queue.Add(key)
	}
}

func (c *controller) sync(key store.Key) {
	service := c.services.Get(key.Namespace, key.Name)
	if service == nil || len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName ||
		service.DeletionTimestamp != nil || c.Closing(key.Namespace) {
		return
	}
	b := c.books[key]
	if b == nil {
		b = c.open(service)
	}
	for _, name := range b.changed {
		if pod := c.Pods.Get(key.Namespace, name); isListed(pod) && b.selector.Matches(labels.Set(pod.Labels)) {
			b.put(name, c.endpointOf(service, pod), func() []discoveryv1.EndpointPort { return portsOf(service, pod) })
		} else {
			b.drop(name)
		}
	}
	b.changed = nil
	c.writing = true
	c.publish(service, b)
	c.writing = false
}

// open starts a book afresh. Slices that exist are written over.
func (c *controller) open(service *corev1.Service) *book {
	key := store.KeyOf(service)
	b := &book{selector: labels.SelectorFromValidatedSet(service.Spec.Selector), pageOf: map[string]*page{}}
	b.spare = store.Typed[*discoveryv1.EndpointSlice](c.slices.Index("managed for", func(obj store.Object) []string {
		if obj.GetLabels()[discoveryv1.LabelManagedBy] != manager {
			return nil
		}
		return []string{store.Key{Namespace: obj.GetNamespace(), Name: obj.GetLabels()[discoveryv1.LabelServiceName]}.String()}
	}).List(key.String()))
	b.spare = slices.DeleteFunc(b.spare, func(slice *discoveryv1.EndpointSlice) bool { return slice.AddressType != discoveryv1.AddressTypeIPv4 })
	for _, pod := range selection.Select(c.Pods, key.Namespace, b.selector) {
		b.changed = append(b.changed, pod.Name)
	}
	c.books[key] = b
	c.selectors.Set(key, b.selector)
	return b
}

func (p *page) edit(pod string) (at int) {
	if !p.changed {
		p.endpoints, p.changed = append(make([]discoveryv1.Endpoint, 0, len(p.endpoints)+1), p.endpoints...), true
	}
	return slices.IndexFunc(p.endpoints, func(e discoveryv1.Endpoint) bool { return e.TargetRef.Name == pod })
}

func (b *book) drop(pod string) {
	if p := b.pageOf[pod]; p != nil {
		at := p.edit(pod)
		p.endpoints = slices.Delete(p.endpoints, at, at+1)
		delete(b.pageOf, pod)
	}
}

func (b *book) put(pod string, endpoint discoveryv1.Endpoint, portsOf func() []discoveryv1.EndpointPort) {
	if p := b.pageOf[pod]; p != nil {
		if at := p.edit(pod); p.endpoints[at].TargetRef.UID == endpoint.TargetRef.UID {
			p.endpoints[at] = endpoint
			return
		}
		b.drop(pod)
	}
	ports := portsOf()
	at := slices.IndexFunc(b.pages, func(p *page) bool {
		return len(p.endpoints) == 0 || len(p.endpoints) < sliceSize && slices.EqualFunc(p.ports, ports, samePort)
	})
	if at < 0 {
		at, b.pages = len(b.pages), append(b.pages, &page{})
	}
	p := b.pages[at]
	p.edit(pod)
	p.ports, p.endpoints, b.pageOf[pod] = ports, append(p.endpoints, endpoint), p
}
