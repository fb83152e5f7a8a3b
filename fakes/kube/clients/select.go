package clients

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// query picks objects of one kind. Its zero fields pick everything.
type query struct {
	kind      *store.Kind
	namespace string
	labels    labels.Selector
	fields    []fieldTest
}

type fieldKey struct {
	kind  *store.Kind
	field string
}

// fieldValues reads a field that can be selected on, and names its index in the store.
type fieldValues struct {
	index string
	read  func(obj store.Object) []string
}

type fieldTest struct {
	fieldValues
	value string
	equal bool
}

// newQuery resolves field names, first among indexes and then among those that the server knows.
func (c *Clients) newQuery(kind *store.Kind, namespace string, byLabel labels.Selector, byField fields.Selector, indexes map[fieldKey]fieldValues) (query, error) {
	q := query{kind: kind, namespace: c.server.Key(kind, namespace, "").Namespace, labels: byLabel}
	if byField == nil {
		return q, nil
	}
	for _, wanted := range byField.Requirements() {
		values, ok := indexes[fieldKey{kind, wanted.Field}]
		if !ok {
			values, ok = serverField(c.server.Empty(kind), wanted.Field)
		}
		if !ok {
			return q, apierrors.NewBadRequest(fmt.Sprintf("field label not supported: %s; a %s needs a field index for that", wanted.Field, kind.GVK.Kind))
		}
		q.fields = append(q.fields, fieldTest{values, wanted.Value, wanted.Operator != selection.NotEquals})
	}
	return q, nil
}

func (q query) matches(obj store.Object) bool {
	if obj == nil || q.namespace != "" && obj.GetNamespace() != q.namespace {
		return false
	}
	if q.labels != nil && !q.labels.Matches(labels.Set(obj.GetLabels())) {
		return false
	}
	return !slices.ContainsFunc(q.fields, func(test fieldTest) bool { return slices.Contains(test.read(obj), test.value) != test.equal })
}

// run returns the shared objects that match, by key.
func (q query) run(v view) []store.Object {
	found := slices.DeleteFunc(v.correct(q.kind, q.candidates()), func(obj store.Object) bool { return !q.matches(obj) })
	slices.SortFunc(found, func(a, b store.Object) int { return store.CompareKeys(store.KeyOf(a), store.KeyOf(b)) })
	return found
}

// candidates reads the index that leaves the fewest objects to test.
func (q query) candidates() []store.Object {
	list, fewest := q.kind.List, q.kind.Len()
	consider := func(index *store.Index, value string) {
		if count := index.Count(value); count < fewest {
			list, fewest = func() []store.Object { return index.List(value) }, count
		}
	}
	if q.namespace != "" {
		consider(q.kind.ByNamespace(), q.namespace)
	}
	for _, test := range q.fields {
		if test.equal {
			consider(q.kind.Index(test.index, test.read), test.value)
		}
	}
	if q.labels != nil {
		requirements, _ := q.labels.Requirements()
		for _, requirement := range requirements {
			if value, ok := q.labels.RequiresExactMatch(requirement.Key()); ok {
				consider(q.kind.ByLabel(requirement.Key()), value)
			}
		}
	}
	return list()
}

// serverField gives a field that kube-apiserver can select objects like example by.
func serverField(example store.Object, name string) (fieldValues, bool) {
	_, ok := fieldOf(example, name)
	return fieldValues{index: "field " + name, read: func(obj store.Object) []string {
		value, _ := fieldOf(obj, name)
		return []string{value}
	}}, ok
}

func fieldOf(obj store.Object, name string) (string, bool) {
	switch name {
	case "metadata.name":
		return obj.GetName(), true
	case "metadata.namespace":
		return obj.GetNamespace(), true
	}
	switch obj := obj.(type) {
	case *corev1.Pod:
		return podField(obj, name)
	case *corev1.Event:
		return eventField(obj, name)
	case *corev1.Node:
		return strconv.FormatBool(obj.Spec.Unschedulable), name == "spec.unschedulable"
	case *corev1.Namespace:
		return string(obj.Status.Phase), name == "status.phase"
	case *corev1.Secret:
		return string(obj.Type), name == "type"
	case *corev1.Service:
		if name == "spec.clusterIP" {
			return obj.Spec.ClusterIP, true
		}
		return string(obj.Spec.Type), name == "spec.type"
	}
	return "", false
}

func podField(pod *corev1.Pod, name string) (string, bool) {
	switch name {
	case "spec.nodeName":
		return pod.Spec.NodeName, true
	case "spec.schedulerName":
		return pod.Spec.SchedulerName, true
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, true
	case "spec.restartPolicy":
		return string(pod.Spec.RestartPolicy), true
	case "spec.hostNetwork":
		return strconv.FormatBool(pod.Spec.HostNetwork), true
	case "status.phase":
		return string(pod.Status.Phase), true
	case "status.podIP":
		return pod.Status.PodIP, true
	}
	return pod.Status.NominatedNodeName, name == "status.nominatedNodeName"
}

func eventField(event *corev1.Event, name string) (string, bool) {
	switch about := event.InvolvedObject; name {
	case "involvedObject.kind":
		return about.Kind, true
	case "involvedObject.namespace":
		return about.Namespace, true
	case "involvedObject.name":
		return about.Name, true
	case "involvedObject.uid":
		return string(about.UID), true
	case "reason":
		return event.Reason, true
	}
	return event.Type, name == "type"
}
