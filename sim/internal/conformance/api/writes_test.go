package api

import (
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func init() {
	behaviours["create gives identity and drops status"] = func(s *session) {
		pod := s.pod("", `{metadata: {generateName: web-, uid: mine, generation: 7}, status: {phase: Running}}`)
		s.create(pod)
		s.Regexp(`^web-[a-z0-9]{5}$`, pod.Name)
		s.Len(pod.UID, 36)
		s.NotEmpty(pod.ResourceVersion)
		s.False(pod.CreationTimestamp.IsZero())
		s.EqualValues(1, pod.Generation)
		s.Equal(corev1.PodPending, pod.Status.Phase)
	}
	behaviours["create refuses a twin, a version and a missing namespace"] = func(s *session) {
		s.create(s.pod("a"))
		s.refused(http.StatusConflict, s.api.Create(s.ctx, s.pod("a")))
		s.refused(http.StatusInternalServerError, s.api.Create(s.ctx, s.pod("b", `{metadata: {resourceVersion: "5"}}`)))
		lost := s.pod("c")
		lost.Namespace = "nowhere"
		s.refused(http.StatusNotFound, s.api.Create(s.ctx, lost))
	}
	behaviours["a missing object is not found"] = func(s *session) {
		s.refused(http.StatusNotFound, s.get(s.pod("a")))
		s.refused(http.StatusNotFound, s.api.Update(s.ctx, s.pod("a")))
		s.refused(http.StatusNotFound, s.api.Status().Update(s.ctx, s.pod("a")))
		s.refused(http.StatusNotFound, s.patch(s.pod("a"), types.MergePatchType, `{}`))
		s.refused(http.StatusNotFound, s.api.Delete(s.ctx, s.pod("a")))
	}
	behaviours["a stale write conflicts"] = func(s *session) {
		web := object[appsv1.Deployment](s, "web", workloadSpec)
		s.create(web)
		stale := web.DeepCopy()
		web.Spec.Replicas = new(int32(2))
		s.NoError(s.api.Update(s.ctx, web))
		s.refused(http.StatusConflict, s.api.Update(s.ctx, stale))
		s.refused(http.StatusConflict, s.api.Status().Update(s.ctx, stale))
		locked := client.MergeFromWithOptions(stale.DeepCopy(), client.MergeFromWithOptimisticLock{})
		s.refused(http.StatusConflict, s.api.Patch(s.ctx, stale, locked))
		stale.ResourceVersion = ""
		s.NoError(s.api.Update(s.ctx, stale))
		s.EqualValues(1, *stale.Spec.Replicas)
	}
	behaviours["a name used again is a new object"] = func(s *session) {
		first, second := object[corev1.ConfigMap](s, "a"), object[corev1.ConfigMap](s, "a")
		s.create(first)
		s.NoError(s.api.Delete(s.ctx, first))
		s.create(second)
		s.NotEqual(first.UID, second.UID)
		first.ResourceVersion = ""
		s.refused(http.StatusConflict, s.api.Update(s.ctx, first))
		s.refused(http.StatusConflict, s.api.Delete(s.ctx, first, client.Preconditions{UID: &first.UID}))
	}
	behaviours["a write that changes nothing keeps the version"] = func(s *session) {
		web := object[appsv1.Deployment](s, "web", workloadSpec)
		s.create(web)
		version, undefaulted := web.ResourceVersion, object[appsv1.Deployment](s, "web", workloadSpec)
		s.NoError(s.api.Update(s.ctx, undefaulted))
		s.Equal(version, undefaulted.ResourceVersion)
		s.NoError(s.api.Status().Update(s.ctx, web))
		s.NoError(s.patch(web, types.StrategicMergePatchType, `{spec: {replicas: 1}}`))
		s.Equal(version, web.ResourceVersion)
	}
	behaviours["the generation follows the spec"] = func(s *session) {
		web := object[appsv1.Deployment](s, "web", workloadSpec)
		s.create(web)
		for _, step := range []struct {
			patch      string
			generation int64
		}{{`{metadata: {labels: {a: b}}}`, 1}, {`{spec: {replicas: 3}}`, 2}, {`{metadata: {annotations: {a: b}}}`, 3}} {
			s.NoError(s.patch(web, types.MergePatchType, step.patch))
			s.Equal(step.generation, web.Generation, step.patch)
		}
		plain := object[corev1.ConfigMap](s, "plain")
		s.create(plain)
		s.NoError(s.patch(plain, types.MergePatchType, `{data: {a: b}}`))
		s.Zero(plain.Generation)
	}
	behaviours["spec and status are written apart"] = func(s *session) {
		web := object[appsv1.Deployment](s, "web", workloadSpec)
		s.create(web)
		web.Spec.Replicas, web.Status.Replicas, web.Labels = new(int32(5)), 4, map[string]string{"a": "b"}
		s.NoError(s.api.Status().Update(s.ctx, web))
		s.Equal([]int32{1, 4}, []int32{*web.Spec.Replicas, web.Status.Replicas})
		s.Empty(web.Labels)
		s.EqualValues(1, web.Generation)
		web.Spec.Replicas, web.Status.Replicas = new(int32(6)), 9
		s.NoError(s.api.Update(s.ctx, web))
		s.Equal([]int32{6, 4}, []int32{*web.Spec.Replicas, web.Status.Replicas})
		s.NoError(s.api.Status().Patch(s.ctx, web, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":8},"status":{"replicas":7}}`))))
		s.Equal([]int32{6, 7}, []int32{*web.Spec.Replicas, web.Status.Replicas})
	}
	behaviours["a node is created with its status, and has no namespace"] = func(s *session) {
		node := object[corev1.Node](s, s.ns, `{status: {capacity: {cpu: "4"}}}`)
		s.create(node)
		s.Empty(node.Namespace)
		s.Equal("4", node.Status.Allocatable.Cpu().String())
	}
	behaviours["a dry run stores nothing"] = func(s *session) {
		pod := s.pod("a")
		s.NoError(s.api.Create(s.ctx, pod, client.DryRunAll))
		s.Len(pod.Spec.Tolerations, 2)
		s.Empty(s.podNames())
		s.create(s.pod("a"))
		s.refused(http.StatusConflict, s.api.Create(s.ctx, s.pod("a"), client.DryRunAll))
		s.NoError(s.patch(pod, types.MergePatchType, `{metadata: {labels: {a: b}}}`, client.DryRunAll))
		s.Equal("b", pod.Labels["a"])
		s.NoError(s.api.Update(s.ctx, pod, client.DryRunAll))
		s.NoError(s.api.Delete(s.ctx, pod, client.DryRunAll))
		s.Equal([]string{"a"}, s.podNames())
		s.Empty(s.podNames(client.HasLabels{"a"}))
	}
	behaviours["scale"] = func(s *session) {
		web, scale := object[appsv1.StatefulSet](s, "web", workloadSpec), &autoscalingv1.Scale{}
		s.create(web)
		s.NoError(s.api.SubResource("scale").Get(s.ctx, web, scale))
		s.Equal("app=web", scale.Status.Selector)
		scale.Spec.Replicas = 4
		stale := scale.DeepCopy()
		s.NoError(s.api.SubResource("scale").Update(s.ctx, web, client.WithSubResourceBody(scale)))
		s.refused(http.StatusConflict, s.api.SubResource("scale").Update(s.ctx, web, client.WithSubResourceBody(stale)))
		s.refresh(web)
		s.EqualValues(4, *web.Spec.Replicas)
		s.EqualValues(2, web.Generation)
	}
}
