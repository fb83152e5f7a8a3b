package api

import (
	"fmt"
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func images(web *appsv1.Deployment) []string {
	var all []string
	for _, container := range web.Spec.Template.Spec.Containers {
		all = append(all, container.Image)
	}
	return all
}

func init() {
	const sidecar = `{spec: {template: {spec: {containers: [{name: proxy, image: "proxy:1"}]}}}}`
	behaviours["a strategic patch merges lists, and a merge patch replaces them"] = func(s *session) {
		web := object[appsv1.Deployment](s, "web", workloadSpec)
		s.create(web)
		s.NoError(s.patch(web, types.StrategicMergePatchType, sidecar))
		s.Equal([]string{"proxy:1", "app:1"}, images(web))
		s.NoError(s.patch(web, types.MergePatchType, sidecar))
		s.Equal([]string{"proxy:1"}, images(web))
	}
	behaviours["null removes a field"] = func(s *session) {
		pod := s.pod("a", `{metadata: {labels: {a: b, c: d}}}`)
		s.create(pod)
		s.NoError(s.patch(pod, types.MergePatchType, `{metadata: {labels: {a: null}}}`))
		s.Equal(map[string]string{"c": "d"}, pod.Labels)
	}
	behaviours["a JSON patch is all or nothing"] = func(s *session) {
		pod := s.pod("a", `{metadata: {labels: {a: b}}}`)
		s.create(pod)
		const swap = `[{op: add, path: /metadata/labels/c, value: d}, {op: test, path: /metadata/labels/a, value: %s}]`
		s.refused(http.StatusUnprocessableEntity, s.patch(pod, types.JSONPatchType, fmt.Sprintf(swap, "wrong")))
		s.Empty(s.podNames(client.HasLabels{"c"}))
		s.NoError(s.patch(pod, types.JSONPatchType, fmt.Sprintf(swap, "b")))
		s.Equal("d", pod.Labels["c"])
		s.refused(http.StatusBadRequest, s.patch(pod, types.JSONPatchType, `{not: a list}`))
	}
	behaviours["a patch cannot rename"] = func(s *session) {
		pod := s.pod("a")
		s.create(pod)
		s.refused(http.StatusBadRequest, s.patch(pod, types.MergePatchType, `{metadata: {name: b}}`))
	}
	behaviours["apply creates, and removes only what its manager dropped"] = func(s *session) {
		settings := object[corev1.ConfigMap](s, "settings")
		apply := func(manager, rest string) {
			s.NoError(s.patch(settings, types.ApplyPatchType, `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}`+rest+`}`, client.FieldOwner(manager)))
		}
		apply("first", `, data: {a: "1", b: "2"}`)
		apply("second", `, data: {c: "3"}`)
		apply("first", `, data: {a: "4"}`)
		s.Equal(map[string]string{"a": "4", "c": "3"}, settings.Data)
		version := settings.ResourceVersion
		apply("first", `, data: {a: "4"}`)
		s.Equal(version, settings.ResourceVersion)
		apply("first", "")
		s.Equal(map[string]string{"c": "3"}, settings.Data)
	}
	behaviours["apply keeps the labels and finalizers of others"] = func(s *session) {
		settings := object[corev1.ConfigMap](s, "settings", `{metadata: {labels: {theirs: a}, finalizers: [example.com/theirs]}}`)
		s.create(settings)
		for _, metadata := range []string{`, labels: {mine: a}, finalizers: [example.com/mine]`, ""} {
			s.NoError(s.patch(settings, types.ApplyPatchType, `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings`+metadata+`}}`, client.FieldOwner("me")))
		}
		s.Equal(map[string]string{"theirs": "a"}, settings.Labels)
		s.Equal([]string{"example.com/theirs"}, settings.Finalizers)
	}
	clientBehaviours["apply configurations"] = func(s *session) {
		settings := coreapply.ConfigMap("settings", s.ns).WithData(map[string]string{"a": "1"})
		s.NoError(s.api.Apply(s.ctx, settings, client.FieldOwner("me")))
		s.NotEmpty(*settings.UID)

		web := object[appsv1.Deployment](s, "web", workloadSpec)
		s.create(web)
		status := appsapply.Deployment("web", s.ns).WithStatus(appsapply.DeploymentStatus().WithReplicas(3))
		s.NoError(s.api.Status().Apply(s.ctx, status, client.FieldOwner("me")))
		s.refresh(web)
		s.EqualValues(3, web.Status.Replicas)
		s.Equal([]string{"app:1"}, images(web))
	}
	clientBehaviours["typed, unstructured and metadata are one object"] = func(s *session) {
		untyped := s.untyped("a", `{apiVersion: v1, kind: Pod, spec: {containers: [{name: app, image: "app:1"}]}}`)
		s.create(untyped)
		s.Equal(map[string]any{"phase": "Pending", "qosClass": "BestEffort"}, untyped.Object["status"])
		partial := object[metav1.PartialObjectMetadata](s, "a", `{apiVersion: v1, kind: Pod}`)
		s.NoError(s.patch(partial, types.MergePatchType, `{metadata: {labels: {a: b}}}`))
		s.Equal(untyped.GetUID(), partial.UID)
		typed := s.pod("a")
		s.refresh(typed)
		s.Equal("b", typed.Labels["a"])
		partials := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
		s.NoError(s.api.List(s.ctx, partials, client.InNamespace(s.ns)))
		s.Len(partials.Items, 1)
		s.Equal(typed.ResourceVersion, partials.Items[0].ResourceVersion)
	}
}
