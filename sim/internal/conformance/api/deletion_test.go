package api

import (
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const jobSpec = `{spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}}}}`

func init() {
	behaviours["finalizers hold an object"] = func(s *session) {
		web := object[appsv1.Deployment](s, "web", workloadSpec, `{metadata: {finalizers: [example.com/a, example.com/b]}}`)
		s.create(web)
		s.NoError(s.api.Delete(s.ctx, web))
		s.refresh(web)
		s.NotNil(web.DeletionTimestamp)
		s.EqualValues(2, web.Generation)
		version := web.ResourceVersion
		s.NoError(s.api.Delete(s.ctx, web))
		s.refresh(web)
		s.Equal(version, web.ResourceVersion)
		s.refused(http.StatusUnprocessableEntity, s.patch(web, types.MergePatchType, `{metadata: {finalizers: [example.com/c]}}`))
		s.NoError(s.patch(web, types.MergePatchType, `{metadata: {finalizers: [example.com/b], deletionTimestamp: null}}`))
		s.NotNil(web.DeletionTimestamp)
		web.Finalizers = nil
		s.NoError(s.api.Update(s.ctx, web))
		s.refused(http.StatusNotFound, s.get(web))
	}
	behaviours["a grace period can only shrink"] = func(s *session) {
		pod := s.pod("a", `{spec: {nodeName: n1}}`)
		s.create(pod)
		deleteWith := func(options ...client.DeleteOption) (int64, time.Time) {
			s.NoError(s.api.Delete(s.ctx, pod, options...))
			s.refresh(pod)
			return *pod.DeletionGracePeriodSeconds, pod.DeletionTimestamp.Time
		}
		grace, deadline := deleteWith()
		s.EqualValues(30, grace)
		s.WithinDuration(pod.CreationTimestamp.Add(30*time.Second), deadline, 5*time.Second)
		grace, _ = deleteWith(client.GracePeriodSeconds(60))
		s.EqualValues(30, grace)
		grace, sooner := deleteWith(client.GracePeriodSeconds(20))
		s.EqualValues(20, grace)
		s.Equal(10*time.Second, deadline.Sub(sooner))
		s.NoError(s.patch(pod, types.MergePatchType, `{metadata: {labels: {still: here}}}`))
		s.refresh(pod)
		s.NoError(s.api.Delete(s.ctx, pod, client.GracePeriodSeconds(0)))
		s.refused(http.StatusNotFound, s.get(pod))
	}
	behaviours["an unbound or finished pod has no grace period"] = func(s *session) {
		unbound, finished := s.pod("a"), s.pod("b", `{spec: {nodeName: n1}}`)
		s.create(unbound, finished)
		finished.Status.Phase = corev1.PodSucceeded
		s.NoError(s.api.Status().Update(s.ctx, finished))
		s.NoError(s.api.Delete(s.ctx, unbound))
		s.NoError(s.api.Delete(s.ctx, finished))
		s.Empty(s.podNames())
	}
	behaviours["propagation policies are finalizers"] = func(s *session) {
		for policy, finalizer := range map[metav1.DeletionPropagation]string{"Orphan": "orphan", "Foreground": "foregroundDeletion"} {
			web := object[appsv1.Deployment](s, "web", workloadSpec)
			s.create(web)
			s.NoError(s.api.Delete(s.ctx, web, client.PropagationPolicy(policy)))
			s.refresh(web)
			s.Equal([]string{finalizer}, web.Finalizers)
			s.NoError(s.api.Delete(s.ctx, web, client.PropagationPolicy(metav1.DeletePropagationBackground)))
			s.refused(http.StatusNotFound, s.get(web))
		}
	}
	behaviours["a Job orphans its pods by default"] = func(s *session) {
		job := object[batchv1.Job](s, "once", jobSpec)
		s.create(job)
		s.Equal(string(job.UID), job.Spec.Selector.MatchLabels[batchv1.ControllerUidLabel])
		s.Equal("once", job.Spec.Template.Labels[batchv1.JobNameLabel])
		s.NoError(s.api.Delete(s.ctx, job))
		s.refresh(job)
		s.Equal([]string{"orphan"}, job.Finalizers)
	}
	behaviours["a collection is deleted by selector"] = func(s *session) {
		s.create(s.pod("a", `{metadata: {labels: {app: web}}}`), s.pod("b"))
		s.NoError(s.api.DeleteAllOf(s.ctx, &corev1.Pod{}, client.InNamespace(s.ns), client.MatchingLabels{"app": "web"}))
		s.Equal([]string{"b"}, s.podNames())
	}
	behaviours["a terminating namespace takes nothing new"] = func(s *session) {
		namespace := object[corev1.Namespace](s, s.ns)
		s.NoError(s.api.Delete(s.ctx, namespace))
		s.refresh(namespace)
		s.Equal(corev1.NamespaceTerminating, namespace.Status.Phase)
		s.soon(func() bool { return s.api.Create(s.ctx, s.pod("a"), client.DryRunAll) != nil })
		s.refused(http.StatusForbidden, s.api.Create(s.ctx, s.pod("a")))
		s.refused(http.StatusForbidden, s.api.Delete(s.ctx, object[corev1.Namespace](s, "default")))
	}
}
