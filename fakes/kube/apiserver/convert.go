package apiserver

import (
	"fmt"
	"maps"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Stored returns the table of obj, and obj in the form that the table keeps: typed
// if the scheme knows the kind, else unstructured. That is obj itself, or shares
// parts with it. Versions of a kind convert field by field, as a custom resource's do.
func (s *Server) Stored(obj store.Object) (*store.Kind, store.Object, error) {
	gvk, err := s.store.GVK(obj)
	if err != nil {
		return nil, nil, err
	}
	kind := s.Table(gvk)
	_, untyped := obj.(*unstructured.Unstructured)
	if gvk == kind.GVK && untyped != s.store.Scheme().Recognizes(gvk) {
		return kind, obj, nil
	}
	content, err := contentOf(obj)
	if err != nil {
		return nil, nil, err
	}
	if gvk == autoscalerV1 && kind.GVK != gvk {
		spec, _ := content["spec"].(map[string]any)
		content, spec = maps.Clone(content), maps.Clone(spec)
		UpgradeCPUTarget(spec)
		content["spec"] = spec
	}
	converted := s.Empty(kind)
	return kind, converted, Fill(converted, content, kind.GVK)
}

// Empty returns a blank object in the form that the table keeps.
func (s *Server) Empty(kind *store.Kind) store.Object {
	if example, typed := s.typedExample(kind); typed {
		return example
	}
	blank := &unstructured.Unstructured{}
	blank.SetGroupVersionKind(kind.GVK)
	return blank
}

func (s *Server) typedExample(kind *store.Kind) (store.Object, bool) {
	blank, _ := s.store.Scheme().New(kind.GVK)
	example, ok := blank.(store.Object)
	_, untyped := blank.(*unstructured.Unstructured)
	return example, ok && !untyped
}

// contentOf gives obj as JSON values. Those of an Unstructured are its own.
func contentOf(obj runtime.Object) (map[string]any, error) {
	return runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
}

// Fill overwrites target with content, as an object of that kind and version. An
// unstructured target shares the values in content.
func Fill(target runtime.Object, content map[string]any, gvk schema.GroupVersionKind) error {
	if untyped, ok := target.(*unstructured.Unstructured); ok {
		untyped.Object = maps.Clone(content)
		untyped.SetGroupVersionKind(gvk)
		return nil
	}
	reflect.ValueOf(target).Elem().SetZero()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, target); err != nil {
		return apierrors.NewBadRequest(fmt.Sprintf("not a valid %s: %v", gvk.Kind, err))
	}
	target.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return nil
}

func (s *Server) decode(kind *store.Kind, data []byte) (store.Object, error) {
	var content map[string]any
	if err := json.Unmarshal(data, &content); err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("not a valid %s: %v", kind.GVK.Kind, err))
	}
	obj := s.Empty(kind)
	return obj, Fill(obj, content, kind.GVK)
}

var autoscalerV1 = schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "HorizontalPodAutoscaler"}

// UpgradeCPUTarget rewrites, in the spec of an autoscaling/v1 autoscaler, the CPU
// target as a metric of v2.
func UpgradeCPUTarget(spec map[string]any) {
	if percent := spec["targetCPUUtilizationPercentage"]; percent != nil {
		target := map[string]any{"type": "Utilization", "averageUtilization": percent}
		spec["metrics"] = []any{map[string]any{"type": "Resource", "resource": map[string]any{"name": "cpu", "target": target}}}
	}
	delete(spec, "targetCPUUtilizationPercentage")
}
