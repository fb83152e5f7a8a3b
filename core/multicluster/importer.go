package multicluster

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"
)

// importer polls Cloud Map in rounds. It looks at a service's endpoints only when
// its listing or one of its objects in the cluster has changed.
type importer struct {
	*controller
	imports *mirror[*mcs.ServiceImport]
	slices  *mirror[*discoveryv1.EndpointSlice]
	// namespaces is in order. It is replaced, never changed, so a round can wait
	// while ranging over it.
	namespaces []string
	// unlisted holds, by namespace, imports to remove unless Cloud Map has them after all.
	unlisted map[string]sets.Set[string]
	// blocked holds the imports that wait for another's Service to give up its name.
	blocked map[Key]sets.Set[string]
}

func newImporter(c *controller) *importer {
	im := &importer{controller: c, unlisted: map[string]sets.Set[string]{}, blocked: map[Key]sets.Set[string]{}}
	im.imports = newMirror(c.env.Client, ungrouped, func(imported *mcs.ServiceImport) { im.revisit(keyOf(imported)) })
	im.slices = newMirror(c.env.Client, importOf, func(slice *discoveryv1.EndpointSlice) { im.revisitNamed(slice, importOf(slice)) })
	return im
}

func (im *importer) namespaceChanged(old, current *corev1.Namespace) {
	name := cmp.Or(current, old).Name
	at, listed := slices.BinarySearch(im.namespaces, name)
	switch usable := current != nil && current.DeletionTimestamp == nil; {
	case usable && !listed:
		im.namespaces = slices.Insert(slices.Clip(im.namespaces), at, name)
	case listed && !usable:
		im.namespaces = slices.Concat(im.namespaces[:at], im.namespaces[at+1:])
	}
}

func (im *importer) serviceChanged(service *corev1.Service) {
	im.revisitNamed(service, importOf(service))
	for name := range im.blocked[keyOf(service)] {
		im.revisitNamed(service, name)
	}
	delete(im.blocked, keyOf(service))
}

func (im *importer) revisitNamed(neighbour client.Object, name string) {
	if name != "" {
		im.revisit(Key{Namespace: neighbour.GetNamespace(), Name: name})
	}
}

// revisit has the next round compare an import with Cloud Map.
func (im *importer) revisit(key Key) {
	if s := im.directory.known(key); s != nil {
		s.imported = nil
	} else {
		addTo(im.unlisted, key.Namespace, key.Name)
	}
}

func addTo[K comparable](groups map[K]sets.Set[string], key K, name string) {
	if groups[key] == nil {
		groups[key] = sets.New[string]()
	}
	groups[key].Insert(name)
}

func (im *importer) round(ctx context.Context) {
	if im.properties.err != nil {
		im.report(ctx, NoProperties, Key{}, im.properties.err)
		return
	}
	started := im.env.Clock.Now()
	if err := im.directory.refreshNamespaces(ctx); err != nil {
		im.report(ctx, ImportFailed, Key{}, err)
		return
	}
	for _, name := range im.namespaces {
		im.report(ctx, ImportFailed, Key{Namespace: name}, im.importNamespace(ctx, name))
	}
	if ctx.Err() == nil {
		im.observer.RoundEnded(im.env.Clock.Now().Sub(started))
	}
}

func (im *importer) importNamespace(ctx context.Context, name string) error {
	services, err := im.directory.servicesIn(ctx, name)
	if err != nil {
		return err
	}
	now := im.env.Clock.Now()
	for _, s := range services {
		if s.imported == s.listing && im.directory.isCached(s, now) {
			continue
		}
		err := im.directory.refresh(ctx, s, now)
		if err == nil && s.imported != s.listing && im.directory.known(s.key) == s {
			imported := s.imported
			s.imported = s.listing
			if err = im.sync(ctx, s.key, s.listing, imported); err != nil {
				s.imported = nil
			}
		}
		if err != nil {
			if ctx.Err() != nil {
				return err
			}
			im.report(ctx, ImportFailed, s.key, err)
		}
		now = im.env.Clock.Now()
	}
	if len(im.unlisted) > 0 {
		im.removeUnlisted(ctx, name)
	}
	return nil
}

func (im *importer) removeUnlisted(ctx context.Context, namespace string) {
	names := im.unlisted[namespace]
	delete(im.unlisted, namespace)
	for _, name := range sets.List(names) {
		key := Key{Namespace: namespace, Name: name}
		if im.directory.known(key) != nil {
			continue
		}
		if !im.directory.hasListed(namespace) {
			im.revisit(key)
		} else if err := im.sync(ctx, key, &listing{}, nil); err != nil {
			im.report(ctx, ImportFailed, key, err)
			im.revisit(key)
		}
	}
}
