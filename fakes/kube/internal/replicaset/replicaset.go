// Package replicaset keeps the number of pods that ReplicaSets and
// ReplicationControllers ask for.
package replicaset

import (
	"cmp"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Controller is the ReplicaSet controller.
type Controller struct {
	*owned.Controller[*appsv1.ReplicaSet, struct{}]
}

type family = owned.Family[*appsv1.ReplicaSet, struct{}]

// Start starts both controllers.
func Start(env *owned.Env) *Controller {
	c := &Controller{}
	c.Controller = owned.Start(env, store.Of[appsv1.ReplicaSet](env.Store), owned.Rules[*appsv1.ReplicaSet, struct{}]{
		Spec: func(rs *appsv1.ReplicaSet) owned.Spec {
			return owned.Spec{Selector: rs.Spec.Selector, Template: &rs.Spec.Template, MinReadySeconds: rs.Spec.MinReadySeconds}
		},
		Sync: c.sync,
	})
	startReplicationControllers(env)
	return c
}

func (c *Controller) sync(f *family) {
	rs := f.Owner
	refusal := resize(c.Controller, f, &rs.Spec.Template, ptr.Deref(rs.Spec.Replicas, 1), func() []*corev1.Pod { return c.relatives(f) })
	status := rs.Status
	failure := slices.IndexFunc(status.Conditions, func(c appsv1.ReplicaSetCondition) bool { return c.Type == appsv1.ReplicaSetReplicaFailure })
	counts := owned.Counts{Active: status.Replicas, Ready: status.ReadyReplicas, Available: status.AvailableReplicas, Terminating: f.Terminating}
	if (counts == f.Counts || counts.Active == f.Active && f.WithinLeeway()) && status.ObservedGeneration == rs.Generation && (failure >= 0) == (refusal != nil) {
		return
	}
	status.Replicas, status.FullyLabeledReplicas, status.ReadyReplicas, status.AvailableReplicas = f.Active, f.Active, f.Ready, f.Available
	status.ObservedGeneration = rs.Generation
	if refusal == nil {
		status.Conditions = nil
	} else if failure < 0 {
		status.Conditions = []appsv1.ReplicaSetCondition{{
			Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Reason: "FailedCreate", Message: refusal.Error(),
			LastTransitionTime: c.Store.Timestamp(),
		}}
	}
	f.Leeway = owned.Leeway{}
	c.SetStatus(f, func(rs *appsv1.ReplicaSet) { rs.Status = status })
}

// CatchUp ends a ReplicaSet's leeway, and returns it with the counts that were held back.
func (c *Controller) CatchUp(rs *appsv1.ReplicaSet) *appsv1.ReplicaSet {
	f := c.Family(rs)
	if f.Leeway.Granted && (rs.Status.ReadyReplicas != f.Ready || rs.Status.AvailableReplicas != f.Available) {
		c.SetStatus(f, func(rs *appsv1.ReplicaSet) {
			rs.Status.ReadyReplicas, rs.Status.AvailableReplicas = f.Ready, f.Available
		})
	}
	f.Leeway = owned.Leeway{}
	return f.Owner
}

// relatives lists the pods of every ReplicaSet of the same Deployment.
func (c *Controller) relatives(f *family) (pods []*corev1.Pod) {
	if owner := metav1.GetControllerOfNoCopy(f.Owner); owner != nil {
		for _, rs := range store.Typed[*appsv1.ReplicaSet](c.Owners.ByOwner().List(string(owner.UID))) {
			pods = append(pods, c.Family(rs).Pods()...)
		}
	}
	return pods
}

// resize makes or deletes pods until the right number are active, or says why it cannot.
func resize[P store.Object](
	c *owned.Controller[P, struct{}], f *owned.Family[P, struct{}], template *corev1.PodTemplateSpec, replicas int32, relatives func() []*corev1.Pod,
) error {
	if f.Owner.GetDeletionTimestamp() != nil {
		return nil
	}
	for range replicas - f.Active {
		pod, err := c.Cast(f, &f.Mold, template, nil)
		if err == nil {
			err = c.Pods.Create(pod)
		}
		if err != nil {
			return err
		}
	}
	for _, pod := range f.Surplus(int(max(0, f.Active-replicas)), relatives, c.Loop.Now()) {
		c.Delete(pod)
	}
	return nil
}

func startReplicationControllers(env *owned.Env) {
	type owner = *corev1.ReplicationController
	var c *owned.Controller[owner, struct{}]
	template := func(rc owner) *corev1.PodTemplateSpec { return cmp.Or(rc.Spec.Template, &corev1.PodTemplateSpec{}) }
	c = owned.Start(env, store.Of[corev1.ReplicationController](env.Store), owned.Rules[owner, struct{}]{
		Spec: func(rc owner) owned.Spec {
			return owned.Spec{Selector: &metav1.LabelSelector{MatchLabels: rc.Spec.Selector}, Template: template(rc), MinReadySeconds: rc.Spec.MinReadySeconds}
		},
		Sync: func(f *owned.Family[owner, struct{}]) {
			rc := f.Owner
			status := corev1.ReplicationControllerStatus{ObservedGeneration: rc.Generation}
			if refusal := resize(c, f, template(rc), ptr.Deref(rc.Spec.Replicas, 1), nil); refusal != nil {
				status.Conditions = []corev1.ReplicationControllerCondition{{
					Type: corev1.ReplicationControllerReplicaFailure, Status: corev1.ConditionTrue, Reason: "FailedCreate", Message: refusal.Error(),
				}}
			}
			status.Replicas, status.FullyLabeledReplicas, status.ReadyReplicas, status.AvailableReplicas = f.Active, f.Active, f.Ready, f.Available
			if !reflect.DeepEqual(status, rc.Status) {
				c.SetStatus(f, func(rc owner) { rc.Status = status })
			}
		},
	})
}
