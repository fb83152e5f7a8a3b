package clients

import (
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// scalable is the part of a workload that its scale subresource shows.
type scalable struct {
	wanted   **int32
	present  int32
	selector *metav1.LabelSelector
}

func scalableOf(obj store.Object) (scalable, bool) {
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		return scalable{&obj.Spec.Replicas, obj.Status.Replicas, obj.Spec.Selector}, true
	case *appsv1.ReplicaSet:
		return scalable{&obj.Spec.Replicas, obj.Status.Replicas, obj.Spec.Selector}, true
	case *appsv1.StatefulSet:
		return scalable{&obj.Spec.Replicas, obj.Status.Replicas, obj.Spec.Selector}, true
	}
	return scalable{}, false
}

func (r request) scaleOf(obj store.Object) (store.Object, error) {
	workload, ok := scalableOf(obj)
	if !ok {
		return nil, r.unsupported(opGet)
	}
	return &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(),
			ResourceVersion: obj.GetResourceVersion(), CreationTimestamp: obj.GetCreationTimestamp(),
		},
		Spec:   autoscalingv1.ScaleSpec{Replicas: ptr.Deref(*workload.wanted, 1)},
		Status: autoscalingv1.ScaleStatus{Replicas: workload.present, Selector: metav1.FormatLabelSelector(workload.selector)},
	}, nil
}

func (r request) updateScale(body runtime.Object) (store.Object, error) {
	scale, ok := body.(*autoscalingv1.Scale)
	if !ok {
		return nil, apierrors.NewBadRequest("the body of a request to scale must be an autoscaling/v1 Scale")
	}
	if _, err := r.get(liveView{}); err != nil {
		return nil, err
	}
	scaled := store.ShallowCopy(r.kind.Get(r.key))
	workload, _ := scalableOf(scaled)
	*workload.wanted = new(scale.Spec.Replicas)
	scaled.SetResourceVersion(scale.ResourceVersion)
	if err := r.server.Update(scaled); err != nil {
		return nil, err
	}
	return r.scaleOf(scaled)
}

func (r request) patchScale(patch apiserver.Patch) (store.Object, error) {
	old, err := r.get(liveView{})
	if err != nil {
		return nil, err
	}
	document, err := json.Marshal(old)
	if err != nil {
		return nil, err
	}
	// With one field to set and no ownership, applying it is merging it.
	if patch.Type == types.ApplyPatchType {
		patch.Type = types.MergePatchType
	}
	if document, err = r.server.Patched(r.kind, old, document, patch); err != nil {
		return nil, err
	}
	var scale autoscalingv1.Scale
	if err := json.Unmarshal(document, &scale); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return r.updateScale(&scale)
}
