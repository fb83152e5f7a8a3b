package apiserver

import (
	"encoding/json"
	"maps"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// appliedBy holds what each manager last applied to one object, as JSON.
type appliedBy map[manager][]byte

type manager struct {
	name   string
	status bool
}

// Apply creates obj, or merges it into the stored object as kubectl apply does:
// what the last manifest had and this one lacks is removed, and what others set
// stays. Replicas that are left out always stay.
func (s *Server) Apply(obj store.Object) error {
	kind, obj, err := s.Stored(obj)
	if err != nil {
		return err
	}
	s.place(kind, obj)
	key, kubectl := store.KeyOf(obj), manager{name: "kubectl"}
	old := kind.Get(key)
	if old == nil {
		return s.Create(obj)
	}
	wanted, err := manifestOf(obj)
	if err != nil {
		return err
	}
	last, ok := s.applied[kind][key][kubectl]
	if !ok {
		if last, err = presumedManifest(old); err != nil {
			return err
		}
	}
	document, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	if _, err = s.merge(kind, old, last, document, false); err != nil {
		return err
	}
	unstructured.RemoveNestedField(wanted, "spec", "replicas")
	document, err = json.Marshal(wanted)
	s.remember(kind, key, kubectl, document)
	return err
}

// manifestOf gives the fields of obj that a manifest sets.
func manifestOf(obj store.Object) (map[string]any, error) {
	content, err := contentOf(obj.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	metadata, _ := content["metadata"].(map[string]any)
	maps.DeleteFunc(metadata, func(name string, _ any) bool {
		return name != "labels" && name != "annotations" && name != "finalizers" && name != "ownerReferences"
	})
	for _, name := range []string{"apiVersion", "kind", "status"} {
		delete(content, name)
	}
	dropNulls(content)
	return content, nil
}

// dropNulls removes what a typed object writes for an unset field, and a patch would read as a deletion.
func dropNulls(content map[string]any) {
	for name, value := range content {
		switch value := value.(type) {
		case nil:
			delete(content, name)
		case map[string]any:
			dropNulls(value)
		}
	}
}

// presumedManifest stands in for the last manifest of an object that was loaded
// or created, not applied: all of it but what others usually write.
func presumedManifest(obj store.Object) ([]byte, error) {
	switch obj.(type) {
	case *corev1.Pod, *corev1.Node, *corev1.PersistentVolume, *corev1.PersistentVolumeClaim, *corev1.ServiceAccount:
		return nil, nil
	}
	content, err := manifestOf(obj)
	if err != nil {
		return nil, err
	}
	delete(content, "metadata")
	unstructured.RemoveNestedField(content, "spec", "replicas")
	unstructured.RemoveNestedField(content, "spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
	if annotations, _, _ := unstructured.NestedMap(content, "spec", "template", "metadata", "annotations"); len(annotations) == 0 {
		unstructured.RemoveNestedField(content, "spec", "template", "metadata", "annotations")
	}
	if _, job := obj.(*batchv1.Job); job {
		unstructured.RemoveNestedField(content, "spec", "selector")
		unstructured.RemoveNestedField(content, "spec", "template", "metadata")
	}
	return json.Marshal(content)
}

// applyPatch is server-side apply.
func (s *Server) applyPatch(kind *store.Kind, key store.Key, patch Patch) (store.Object, error) {
	if patch.Manager == "" {
		return nil, apierrors.NewBadRequest("fieldManager is required for an apply patch")
	}
	document, err := yaml.YAMLToJSON(patch.Data)
	if err != nil {
		return nil, malformed(kind)
	}
	applier := manager{patch.Manager, patch.Status}
	var obj store.Object
	switch old := kind.Get(key); {
	case old != nil:
		obj, err = s.merge(kind, old, s.applied[kind][key][applier], document, patch.Status)
	case patch.Status:
		err = apierrors.NewNotFound(kind.Resource, key.Name)
	default:
		obj, err = s.createFrom(kind, key, document)
	}
	if err == nil {
		s.remember(kind, key, applier, document)
	}
	return obj, err
}

func (s *Server) createFrom(kind *store.Kind, key store.Key, document []byte) (store.Object, error) {
	if err := s.CheckNamespace(kind, key.Namespace); err != nil {
		return nil, err
	}
	obj, err := s.decode(kind, document)
	if err != nil {
		return nil, err
	}
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	return obj, s.Create(obj)
}

func (s *Server) remember(kind *store.Kind, key store.Key, applier manager, document []byte) {
	if s.dryRun || kind.Get(key) == nil {
		return
	}
	if s.applied[kind] == nil {
		s.applied[kind] = map[store.Key]appliedBy{}
		kind.Observe(func(old, current store.Object) {
			if current == nil {
				delete(s.applied[kind], store.KeyOf(old))
			}
		})
	}
	if s.applied[kind][key] == nil {
		s.applied[kind][key] = appliedBy{}
	}
	s.applied[kind][key][applier] = document
}
