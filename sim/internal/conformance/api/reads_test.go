package api

import (
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (s *session) threePods() {
	s.create(
		s.pod("c", `{metadata: {labels: {app: db}}}`),
		s.pod("a", `{metadata: {labels: {app: web, tier: front}}, spec: {nodeName: n1}}`),
		s.pod("b", `{metadata: {labels: {app: web}}, spec: {nodeName: n2}}`),
	)
}

func (s *session) watchPods(options ...client.ListOption) watch.Interface {
	events, err := s.api.Watch(s.ctx, &corev1.PodList{}, append(options, client.InNamespace(s.ns))...)
	s.NoError(err)
	s.t.Cleanup(events.Stop)
	return events
}

func (s *session) next(events watch.Interface, eventType watch.EventType, name string) *corev1.Pod {
	s.t.Helper()
	select {
	case event := <-events.ResultChan():
		s.Equal(eventType, event.Type)
		pod, _ := event.Object.(*corev1.Pod)
		s.Equal(name, pod.Name)
		return pod
	case <-time.After(20 * time.Second):
		s.FailNow("no event came")
		return nil
	}
}

func init() {
	behaviours["label selectors"] = func(s *session) {
		s.threePods()
		for text, names := range map[string][]string{
			"": {"a", "b", "c"}, "app=web": {"a", "b"}, "app=web,!tier": {"b"}, "tier": {"a"},
			"app in (db,none)": {"c"}, "app in (db,web)": {"a", "b", "c"}, "tier!=front": {"b", "c"}, "app=none": nil,
		} {
			selector, err := labels.Parse(text)
			s.NoError(err)
			s.Equal(names, s.podNames(client.MatchingLabelsSelector{Selector: selector}), text)
		}
	}
	behaviours["field selectors"] = func(s *session) {
		s.threePods()
		for text, names := range map[string][]string{
			"spec.nodeName=n1": {"a"}, "spec.nodeName=": {"c"}, "spec.nodeName!=": {"a", "b"},
			"metadata.name=b": {"b"}, "status.phase=Pending,spec.nodeName!=n1": {"b", "c"},
		} {
			s.Equal(names, s.podNames(client.MatchingFieldsSelector{Selector: fields.ParseSelectorOrDie(text)}), text)
		}
		s.refused(http.StatusBadRequest, s.api.List(s.ctx, &corev1.PodList{}, client.MatchingFields{"spec.priority": "0"}))
	}
	behaviours["pages"] = func(s *session) {
		s.threePods()
		var first corev1.PodList
		s.NoError(s.api.List(s.ctx, &first, client.InNamespace(s.ns), client.Limit(2)))
		s.Len(first.Items, 2)
		s.Equal([]string{"c"}, s.podNames(client.Limit(2), client.Continue(first.Continue)))
	}
	behaviours["a read is the reader's own copy"] = func(s *session) {
		pod := s.pod("a", `{metadata: {labels: {app: web}}}`)
		s.create(pod)
		pod.Labels["app"] = "after create"
		s.refresh(pod)
		pod.Labels["app"] = "after get"
		s.Equal([]string{"a"}, s.podNames(client.MatchingLabels{"app": "web"}))
	}
	behaviours["a watch follows objects into and out of its selection"] = func(s *session) {
		s.threePods()
		events := s.watchPods(client.MatchingLabels{"app": "db"})
		s.next(events, watch.Added, "c")
		s.NoError(s.patch(s.pod("a"), types.MergePatchType, `{metadata: {labels: {app: db}}}`))
		s.NoError(s.patch(s.pod("b"), types.MergePatchType, `{metadata: {labels: {other: change}}}`))
		s.NoError(s.patch(s.pod("a"), types.MergePatchType, `{metadata: {labels: {other: change}}}`))
		s.NoError(s.patch(s.pod("c"), types.MergePatchType, `{metadata: {labels: {app: web}}}`))
		s.next(events, watch.Added, "a")
		s.next(events, watch.Modified, "a")
		s.Equal("db", s.next(events, watch.Deleted, "c").Labels["app"])
	}
	behaviours["a watch goes on from a list"] = func(s *session) {
		s.threePods()
		var pods corev1.PodList
		s.NoError(s.api.List(s.ctx, &pods, client.InNamespace(s.ns)))
		events := s.watchPods(&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: pods.ResourceVersion}})
		s.NoError(s.api.Delete(s.ctx, s.pod("c")))
		s.NotNil(s.next(events, watch.Modified, "c").DeletionTimestamp)
		s.next(events, watch.Deleted, "c")
	}
	behaviours["removing the last finalizer is one event"] = func(s *session) {
		pod := s.pod("a", `{metadata: {finalizers: [example.com/hold]}}`)
		s.create(pod)
		s.NoError(s.api.Delete(s.ctx, pod))
		events := s.watchPods()
		s.next(events, watch.Added, "a")
		s.NoError(s.patch(pod, types.MergePatchType, `{metadata: {finalizers: null}}`))
		s.next(events, watch.Deleted, "a")
	}
}
