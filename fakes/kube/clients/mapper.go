package clients

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
)

// restMapper answers from the server as it is now, so it costs nothing until asked
// and knows kinds that were defined mid-run.
type restMapper struct{ server *apiserver.Server }

func (m restMapper) RESTMapping(gk schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	objects := m.server.Store()
	if objects.Existing(gk) == nil && len(objects.Scheme().VersionsForGroupKind(gk)) == 0 {
		return nil, &meta.NoKindMatchError{GroupKind: gk, SearchedVersions: versions}
	}
	kind := m.server.Table(gk.WithVersion(""))
	mapping := &meta.RESTMapping{GroupVersionKind: kind.GVK, Resource: kind.Resource.WithVersion(kind.GVK.Version), Scope: meta.RESTScopeRoot}
	if m.server.Namespaced(kind.GVK) {
		mapping.Scope = meta.RESTScopeNamespace
	}
	return mapping, nil
}

func (m restMapper) RESTMappings(gk schema.GroupKind, versions ...string) ([]*meta.RESTMapping, error) {
	mapping, err := m.RESTMapping(gk, versions...)
	if err != nil {
		return nil, err
	}
	return []*meta.RESTMapping{mapping}, nil
}

// byResource serves the rare questions that start from a resource's name, which have no use for scopes.
func (m restMapper) byResource() meta.RESTMapper {
	objects := m.server.Store()
	mapper := meta.NewDefaultRESTMapper(nil)
	for gvk := range objects.Scheme().AllKnownTypes() {
		blank, _ := objects.Scheme().New(gvk)
		if _, ok := blank.(metav1.Object); ok && objects.Existing(gvk.GroupKind()) == nil {
			mapper.Add(gvk, meta.RESTScopeNamespace)
		}
	}
	for _, kind := range objects.Kinds() {
		_, singular := meta.UnsafeGuessKindToResource(kind.GVK)
		mapper.AddSpecific(kind.GVK, kind.Resource.WithVersion(kind.GVK.Version), singular, meta.RESTScopeNamespace)
	}
	return mapper
}

func (m restMapper) KindFor(resource schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	return m.byResource().KindFor(resource)
}

func (m restMapper) KindsFor(resource schema.GroupVersionResource) ([]schema.GroupVersionKind, error) {
	return m.byResource().KindsFor(resource)
}

func (m restMapper) ResourceFor(resource schema.GroupVersionResource) (schema.GroupVersionResource, error) {
	return m.byResource().ResourceFor(resource)
}

func (m restMapper) ResourcesFor(resource schema.GroupVersionResource) ([]schema.GroupVersionResource, error) {
	return m.byResource().ResourcesFor(resource)
}

func (m restMapper) ResourceSingularizer(resource string) (string, error) {
	return m.byResource().ResourceSingularizer(resource)
}
