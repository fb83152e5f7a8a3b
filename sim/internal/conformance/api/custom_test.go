package api

import (
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
)

// Widget is a custom resource that the scheme knows.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              size `json:"spec,omitzero"`
	Status            size `json:"status,omitzero"`
}

type size struct {
	Size int `json:"size,omitempty"`
}

func (w *Widget) DeepCopyObject() runtime.Object {
	copied := *w
	w.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

func newScheme() *runtime.Scheme {
	scheme, version := apiserver.NewScheme(), schema.GroupVersion{Group: "example.com", Version: "v1"}
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	scheme.AddKnownTypes(version, &Widget{})
	metav1.AddToGroupVersion(scheme, version)
	return scheme
}

// define makes a kind, and waits until it is served.
func (s *session) define(kind, plural, scope, subresources string) {
	s.create(s.untyped(plural+".example.com", fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  spec: {group: example.com, scope: %s, names: {kind: %s, plural: %s}, versions: [{name: v1, served: true, storage: true,
    subresources: %s, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, scope, kind, plural, subresources)))
	s.soon(func() bool {
		return s.api.Create(s.ctx, s.untyped("probe", `{apiVersion: example.com/v1, kind: `+kind+`}`), client.DryRunAll) == nil
	})
}

func init() {
	clientBehaviours["a typed custom resource with a status subresource"] = func(s *session) {
		s.define("Widget", "widgets", "Namespaced", `{status: {}}`)
		widget := object[Widget](s, "a", `{spec: {size: 1}, status: {size: 1}}`)
		s.create(widget)
		stored := object[Widget](s, "a")
		s.refresh(stored)
		s.Zero(stored.Status)

		stored.Spec.Size, stored.Status.Size, stored.Annotations = 5, 2, map[string]string{"a": "b"}
		s.NoError(s.api.Status().Update(s.ctx, stored))
		untyped := s.untyped("a", `{apiVersion: example.com/v1, kind: Widget}`)
		s.refresh(untyped)
		s.Equal("map[size:1] map[size:2]", fmt.Sprint(untyped.Object["spec"], untyped.Object["status"]))
		s.Empty(untyped.GetAnnotations())
		s.EqualValues(1, untyped.GetGeneration())

		s.NoError(s.patch(untyped, types.MergePatchType, `{spec: {size: 3}, status: {size: 9}}`))
		s.refresh(widget)
		s.Equal([]int{3, 2, 2}, []int{widget.Spec.Size, widget.Status.Size, int(widget.Generation)})
		for _, manager := range []string{"first", "second"} {
			manifest := `{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, finalizers: [example.com/` + manager + `]}}`
			s.NoError(s.patch(widget, types.ApplyPatchType, manifest, client.FieldOwner(manager)))
		}
		s.ElementsMatch([]string{"example.com/first", "example.com/second"}, widget.Finalizers)
		s.refused(http.StatusUnsupportedMediaType, s.patch(widget, types.StrategicMergePatchType, `{}`))
		widget.ResourceVersion = ""
		s.refused(http.StatusUnprocessableEntity, s.api.Update(s.ctx, widget))
	}
	clientBehaviours["an unstructured, cluster-scoped custom resource without one"] = func(s *session) {
		s.define("Gadget", "gadgets", "Cluster", `{}`)
		gadget := s.untyped("a", `{apiVersion: example.com/v1, kind: Gadget, status: {size: 1}}`)
		gadget.Object["spec"] = map[string]int{"size": 1}
		s.create(gadget)
		s.Empty(gadget.GetNamespace())
		version := gadget.GetResourceVersion()
		s.NoError(s.api.Update(s.ctx, gadget))
		s.Equal(version, gadget.GetResourceVersion())
		s.refused(http.StatusNotFound, s.api.Status().Update(s.ctx, gadget))
		s.NoError(s.patch(gadget, types.MergePatchType, `{status: {size: 2}}`))
		s.EqualValues(2, gadget.GetGeneration())
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "GadgetList"}}
		s.NoError(s.api.List(s.ctx, list))
		s.Len(list.Items, 1)
		s.Equal(map[string]any{"size": int64(2)}, list.Items[0].Object["status"])
	}
}
