package multicluster

import (
	"container/list"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sd "github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
)

// directory is Cloud Map as last seen, shared by the exporter and the importer.
// Empty answers are cached and errors are not. A failed call changes nothing here,
// so it can never read as "no endpoints".
type directory struct {
	*gateway
	cache CacheConfig
	// onListing hears that a service's instances have changed, onGone that the
	// service has left Cloud Map.
	onListing func(service Key, old, current *listing)
	onGone    func(Key)

	query      map[string]string
	namespaces map[string]*namespace // nil until they have been listed
	expires    time.Time
	asking     turn
	creating   map[string]*turn // by namespace
	// recent holds the services whose instances are cached, the last used first.
	recent list.List
}

type namespace struct {
	id, name, httpName string
	hasDNS             bool
	// services is replaced, never changed, so a round can wait while ranging over it.
	services []*service
	byName   map[string]*service // nil until they have been listed
	expires  time.Time
	asking   turn
}

type service struct {
	expires time.Time
	// listing is nil until discovery has answered, and is replaced only when the
	// revision moves. imported is the listing that the cluster's objects agree with.
	listing, imported *listing
	revision          int64

	parser parser
	key    Key
	id     string
	input  sd.DiscoverInstancesInput
	use    *list.Element
}

func newDirectory(g *gateway, config Config, onListing func(Key, *listing, *listing), onGone func(Key)) *directory {
	return &directory{gateway: g, cache: config.Cache, onListing: onListing, onGone: onGone, creating: map[string]*turn{}}
}

// join starts afresh as a member of the given cluster set.
func (d *directory) join(set string) {
	d.query = map[string]string{attributeSet: set}
	d.keepNamespaces(nil)
	d.expires = time.Time{}
}

// known returns a service without calling Cloud Map, or nil.
func (d *directory) known(key Key) *service {
	if n := d.namespaces[key.Namespace]; n != nil {
		return n.byName[key.Name]
	}
	return nil
}

// hasListed tells whether a service of this namespace that is not known is really
// absent, rather than not asked after yet.
func (d *directory) hasListed(name string) bool {
	n := d.namespaces[name]
	return d.namespaces != nil && (n == nil || n.byName != nil)
}

// find returns a service, or nil if Cloud Map does not list it.
func (d *directory) find(ctx context.Context, key Key) (*service, error) {
	if err := d.refreshNamespaces(ctx); err != nil {
		return nil, err
	}
	if _, err := d.servicesIn(ctx, key.Namespace); err != nil {
		return nil, err
	}
	return d.known(key), nil
}

// ensure is find, but creates what is missing.
func (d *directory) ensure(ctx context.Context, key Key) (*service, error) {
	if s, err := d.find(ctx, key); s != nil || err != nil {
		return s, err
	}
	if err := d.addNamespace(ctx, key.Namespace); err != nil {
		return nil, err
	}
	n := d.namespaces[key.Namespace]
	if n == nil {
		return nil, fmt.Errorf("namespace %s is not listed in Cloud Map as an HTTP or private one", key.Namespace)
	}
	if err := d.ensureService(ctx, n, key.Name); err != nil {
		return nil, err
	}
	n.expires = time.Time{}
	s, err := d.find(ctx, key)
	if s == nil && err == nil {
		err = fmt.Errorf("service %s is not listed in Cloud Map yet", key)
	}
	return s, err
}

// addNamespace creates a namespace unless it is known.
func (d *directory) addNamespace(ctx context.Context, name string) error {
	if d.creating[name] == nil {
		d.creating[name] = &turn{}
	}
	return d.creating[name].do(ctx, d.clock, func() error {
		if d.namespaces[name] != nil {
			return nil
		}
		if err := d.ensureNamespace(ctx, name); err != nil {
			return err
		}
		d.expires = time.Time{}
		return d.refreshNamespaces(ctx)
	})
}

// renew calls list unless what it would replace has not expired, or no longer has
// once it is this caller's turn.
func (d *directory) renew(ctx context.Context, expires *time.Time, asking *turn, list func() error) error {
	if d.clock.Now().Before(*expires) {
		return nil
	}
	return asking.do(ctx, d.clock, func() error {
		if d.clock.Now().Before(*expires) {
			return nil
		}
		return list()
	})
}

func (d *directory) refreshNamespaces(ctx context.Context) error {
	return d.renew(ctx, &d.expires, &d.asking, func() error { return d.relistNamespaces(ctx) })
}

func (d *directory) relistNamespaces(ctx context.Context) error {
	pages, err := d.namespacePages(ctx)
	if err != nil {
		return err
	}
	listed := make(map[string]*namespace, len(d.namespaces))
	for _, page := range pages {
		for i := range page {
			if summary := &page[i]; summary.Type != types.NamespaceTypeDnsPublic {
				listed[aws.ToString(summary.Name)] = d.namespaceOf(summary)
			}
		}
	}
	d.keepNamespaces(listed)
	d.expires = d.clock.Now().Add(d.cache.Namespaces.Std())
	return nil
}

func (d *directory) namespaceOf(summary *types.NamespaceSummary) *namespace {
	id, name := aws.ToString(summary.Id), aws.ToString(summary.Name)
	if n := d.namespaces[name]; n != nil && n.id == id {
		return n
	}
	n := &namespace{id: id, name: name, httpName: name, hasDNS: summary.Type == types.NamespaceTypeDnsPrivate}
	if p := summary.Properties; p != nil && p.HttpProperties != nil && p.HttpProperties.HttpName != nil {
		n.httpName = *p.HttpProperties.HttpName
	}
	return n
}

func (d *directory) keepNamespaces(listed map[string]*namespace) {
	before := d.namespaces
	d.namespaces = listed
	for name, n := range before {
		if listed[name] != n {
			d.keepServices(n, nil)
		}
	}
}

// servicesIn lists a namespace, as far as the cached namespaces know of it.
func (d *directory) servicesIn(ctx context.Context, name string) ([]*service, error) {
	n := d.namespaces[name]
	if n == nil {
		return nil, nil
	}
	err := d.renew(ctx, &n.expires, &n.asking, func() error { return d.relistServices(ctx, n) })
	return n.services, err
}

func (d *directory) relistServices(ctx context.Context, n *namespace) error {
	pages, err := d.servicePages(ctx, n.id)
	if err != nil {
		return err
	}
	if d.namespaces[n.name] != n {
		return fmt.Errorf("namespace %s was replaced while it was listed", n.name)
	}
	if n.byName == nil || !n.lists(pages) {
		d.keepServices(n, pages)
	}
	n.expires = d.clock.Now().Add(d.cache.Services.Std())
	return nil
}

// lists tells whether the pages hold just the services that n has.
func (n *namespace) lists(pages [][]types.ServiceSummary) bool {
	rest := n.services
	for _, page := range pages {
		for i := range page {
			if len(rest) == 0 || rest[0].id != aws.ToString(page[i].Id) {
				return false
			}
			rest = rest[1:]
		}
	}
	return len(rest) == 0
}

func (d *directory) keepServices(n *namespace, pages [][]types.ServiceSummary) {
	before, beforeByName := n.services, n.byName
	n.services, n.byName = make([]*service, 0, len(before)+1), make(map[string]*service, len(before)+1)
	for _, page := range pages {
		for i := range page {
			id, name := aws.ToString(page[i].Id), aws.ToString(page[i].Name)
			s := beforeByName[name]
			if s == nil || s.id != id {
				s = d.newService(n, id, name)
			}
			n.services, n.byName[name] = append(n.services, s), s
		}
	}
	for _, s := range before {
		if n.byName[s.key.Name] != s {
			d.evict(s)
			d.onGone(s.key)
		}
	}
}
