package hpa

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// target is the scale subresource of a workload.
type target struct {
	object   store.Object
	replicas int32
	selector *metav1.LabelSelector
}

// Scalable are the kinds that an autoscaler can have as its target.
var Scalable = []string{"Deployment", "StatefulSet", "ReplicaSet"}

func targetOf(s *store.Store, hpa *Object) (target, bool) {
	ref := hpa.Spec.ScaleTargetRef
	var object store.Object
	if kind := s.Existing(appsv1.SchemeGroupVersion.WithKind(ref.Kind).GroupKind()); kind != nil {
		object = kind.Get(store.Key{Namespace: hpa.Namespace, Name: ref.Name})
	}
	replicas, selector := scaleOf(object)
	if replicas == nil {
		return target{}, false
	}
	return target{object, **replicas, selector}, true
}

func scaleOf(object store.Object) (replicas **int32, selector *metav1.LabelSelector) {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return &o.Spec.Replicas, o.Spec.Selector
	case *appsv1.StatefulSet:
		return &o.Spec.Replicas, o.Spec.Selector
	case *appsv1.ReplicaSet:
		return &o.Spec.Replicas, o.Spec.Selector
	}
	return nil, nil
}

func (t target) scale(api *apiserver.Server, to int32) error {
	edited, _ := t.object.DeepCopyObject().(store.Object)
	replicas, _ := scaleOf(edited)
	*replicas = &to
	return api.Update(edited)
}
