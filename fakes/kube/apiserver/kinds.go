package apiserver

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

type scope uint8

const (
	// unknownScope is that of a custom kind with no definition and no object yet.
	unknownScope scope = iota
	namespaceScope
	clusterScope
)

// traits says how the server treats a kind.
type traits struct {
	scope  scope
	custom bool
	// statusApart makes status a subresource, which only its own verbs write.
	statusApart bool
	generations bool
}

// builtInGroups lists, for each group that Kubernetes serves, its cluster-scoped kinds.
var builtInGroups = map[string][]string{
	"":     {"Node", "Namespace", "PersistentVolume", "ComponentStatus"},
	"apps": nil, "batch": nil, "policy": nil, "autoscaling": nil,
	"discovery.k8s.io": nil, "coordination.k8s.io": nil, "events.k8s.io": nil,
	"storage.k8s.io":               {"StorageClass", "CSINode", "CSIDriver", "VolumeAttachment", "VolumeAttributesClass"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"node.k8s.io":                  {"RuntimeClass"},
	"networking.k8s.io":            {"IngressClass", "IPAddress", "ServiceCIDR"},
	"rbac.authorization.k8s.io":    {"ClusterRole", "ClusterRoleBinding"},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"certificates.k8s.io":          {"CertificateSigningRequest", "ClusterTrustBundle"},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"resource.k8s.io":              {"DeviceClass", "ResourceSlice"},
	"admissionregistration.k8s.io": {
		"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy",
		"ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	},
}

var builtInWithGenerations = []string{
	"Pod", "PodTemplate", "ReplicationController", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob",
	"PodDisruptionBudget", "PriorityClass", "EndpointSlice", "Ingress", "IngressClass", "NetworkPolicy", "CustomResourceDefinition",
}

var definitionKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// clusterPropertyKind is cluster-scoped, though its definition is seldom given with it.
var clusterPropertyKind = schema.GroupKind{Group: "about.k8s.io", Kind: "ClusterProperty"}

// Table returns the table of a kind. Its version is the scheme's, whichever is asked for.
func (s *Server) Table(gvk schema.GroupVersionKind) *store.Kind {
	if kind := s.store.Existing(gvk.GroupKind()); kind != nil {
		return kind
	}
	if versions := s.store.Scheme().VersionsForGroupKind(gvk.GroupKind()); len(versions) > 0 {
		gvk.Version = versions[0].Version
	}
	return s.store.Kind(gvk)
}

// Namespaced tells whether objects of a kind live in a namespace. A custom kind
// does, unless its definition or its first object says otherwise.
func (s *Server) Namespaced(gvk schema.GroupVersionKind) bool {
	return s.traitsOf(s.Table(gvk)).scope != clusterScope
}

// Key is the key under which a request finds an object. As in a real request's
// path, the namespace of a cluster-scoped kind is dropped.
func (s *Server) Key(kind *store.Kind, namespace, name string) store.Key {
	if s.traitsOf(kind).scope == clusterScope {
		namespace = ""
	}
	return store.Key{Namespace: namespace, Name: name}
}

// Custom tells whether a kind is a custom resource.
func (s *Server) Custom(kind *store.Kind) bool { return s.traitsOf(kind).custom }

func (s *Server) traitsOf(kind *store.Kind) *traits {
	t, ok := s.traits[kind]
	if !ok {
		t = s.newTraits(kind)
		s.traits[kind] = t
	}
	return t
}

func (s *Server) newTraits(kind *store.Kind) *traits {
	clusterScoped, builtIn := builtInGroups[kind.GVK.Group]
	t := &traits{custom: !builtIn, generations: !builtIn || slices.Contains(builtInWithGenerations, kind.GVK.Kind), statusApart: true}
	if example, typed := s.typedExample(kind); typed {
		t.statusApart = reflect.ValueOf(example).Elem().FieldByName("Status").IsValid()
	}
	switch {
	case slices.Contains(clusterScoped, kind.GVK.Kind), kind.GVK.GroupKind() == clusterPropertyKind:
		t.scope = clusterScope
	case builtIn:
		t.scope = namespaceScope
	}
	return t
}

// place settles the namespace of obj as kubectl would.
func (s *Server) place(kind *store.Kind, obj store.Object) {
	switch t := s.traitsOf(kind); {
	case t.scope == clusterScope:
		obj.SetNamespace("")
	case t.scope == namespaceScope && obj.GetNamespace() == "":
		obj.SetNamespace("default")
	}
}

// learn notes what a newly stored object says about kinds.
func (s *Server) learn(kind *store.Kind, obj store.Object) {
	if t := s.traitsOf(kind); t.scope == unknownScope {
		t.scope = namespaceScope
		if obj.GetNamespace() == "" {
			t.scope = clusterScope
		}
	}
	if kind.GVK.GroupKind() == definitionKind {
		if content, err := contentOf(obj); err == nil {
			s.define(content)
		}
	}
}

// define reads a CustomResourceDefinition's scope, plural and status subresource.
func (s *Server) define(definition map[string]any) {
	text := func(path ...string) string {
		value, _, _ := unstructured.NestedString(definition, path...)
		return value
	}
	nested, _, _ := unstructured.NestedFieldNoCopy(definition, "spec", "versions")
	versions, _ := nested.([]any)
	for _, item := range versions {
		version, _ := item.(map[string]any)
		name, _ := version["name"].(string)
		if stored, _ := version["storage"].(bool); !stored {
			continue
		}
		kind := s.Table(schema.GroupVersionKind{Group: text("spec", "group"), Version: name, Kind: text("spec", "names", "kind")})
		t := s.traitsOf(kind)
		if !t.custom {
			return
		}
		kind.Resource.Resource = text("spec", "names", "plural")
		_, t.statusApart, _ = unstructured.NestedFieldNoCopy(version, "subresources", "status")
		t.scope = namespaceScope
		if strings.EqualFold(text("spec", "scope"), "Cluster") {
			t.scope = clusterScope
		}
	}
}
