package scheduler

import (
	"context"
	"errors"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/podkind"
)

func (s *Scheduler) watch(ctx context.Context) error {
	w := s.env.Watcher
	return errors.Join(
		watchNamed(ctx, w, s.onNamespace),
		watchNamed(ctx, w, s.onNode),
		watchNamed(ctx, w, s.onService),
		watchOwners(ctx, s, "ReplicaSet", func(owner *appsv1.ReplicaSet) *metav1.LabelSelector { return owner.Spec.Selector }),
		watchOwners(ctx, s, "StatefulSet", func(owner *appsv1.StatefulSet) *metav1.LabelSelector { return owner.Spec.Selector }),
		watchOwners(ctx, s, "ReplicationController", func(owner *corev1.ReplicationController) *metav1.LabelSelector {
			return &metav1.LabelSelector{MatchLabels: owner.Spec.Selector}
		}),
		watchNamed(ctx, w, func(key types.NamespacedName, _, budget *policyv1.PodDisruptionBudget) {
			s.cluster.SetBudget(key.Namespace, key.Name, budget)
		}),
		watchNamed(ctx, w, func(key types.NamespacedName, _, class *storagev1.StorageClass) {
			s.cluster.SetClass(key.Name, class)
			s.queue.retryIf((*entry).HasClaims)
		}),
		watchNamed(ctx, w, func(key types.NamespacedName, _, node *storagev1.CSINode) {
			s.cluster.SetAttachLimits(key.Name, node)
			s.queue.retryIf((*entry).HasClaims)
		}),
		watchNamed(ctx, w, s.onVolume),
		watchNamed(ctx, w, s.onClaim),
		watchNamed(ctx, w, s.onPod),
	)
}

// watchNamed is control.Watch for a handler that wants the name of a deleted object too.
func watchNamed[T any, P interface {
	*T
	client.Object
}](ctx context.Context, w control.Watcher, handle func(key types.NamespacedName, old, current P)) error {
	return control.Watch(ctx, w, func(old, current P) {
		named := current
		if named == nil {
			named = old
		}
		handle(client.ObjectKeyFromObject(named), old, current)
	})
}

// watchOwners follows the selectors of one kind of owner, which never change.
func watchOwners[T any, P interface {
	*T
	client.Object
}](ctx context.Context, s *Scheduler, kind string, selectorOf func(P) *metav1.LabelSelector) error {
	return watchNamed(control.SpecOnly(ctx), s.env.Watcher, func(key types.NamespacedName, old, owner P) {
		if owner == nil {
			s.cluster.SetOwner(kind, key.Namespace, key.Name, nil)
			s.queue.noteNeighbours()
		} else if old == nil || old.GetUID() != owner.GetUID() {
			s.cluster.SetOwner(kind, key.Namespace, key.Name, selectorOf(owner))
		}
	})
}

func (s *Scheduler) onNamespace(key types.NamespacedName, _, namespace *corev1.Namespace) {
	if namespace == nil {
		return
	}
	labels := map[string]string{corev1.LabelMetadataName: key.Name}
	if maps.Copy(labels, namespace.Labels); s.cluster.SetNamespace(key.Name, labels) {
		s.queue.noteNodes()
	}
}

func (s *Scheduler) onNode(key types.NamespacedName, old, node *corev1.Node) {
	if node != nil {
		// Only plugins read annotations.
		if s.cluster.SetNode(node) || len(s.rules.plugins) > 0 && old != nil && !maps.Equal(old.Annotations, node.Annotations) {
			s.queue.noteNodes()
			s.queue.noteRoom(s.cluster.Node(key.Name))
		}
		return
	}
	if n := s.cluster.Node(key.Name); n != nil {
		for pod := range n.Pods() {
			s.pods[podkind.Key(pod)].notifyOfClaims()
		}
	}
	s.cluster.RemoveNode(key.Name)
	s.queue.noteNodes()
}

func (s *Scheduler) onService(key types.NamespacedName, _, service *corev1.Service) {
	var selects map[string]string
	if service != nil {
		selects = service.Spec.Selector
	}
	s.cluster.SetService(key.Namespace, key.Name, selects)
	s.queue.noteNeighbours()
}

func (s *Scheduler) onVolume(key types.NamespacedName, _, volume *corev1.PersistentVolume) {
	s.cluster.SetVolume(key.Name, volume)
	switch {
	case volume == nil:
	case volume.Spec.ClaimRef == nil:
		s.queue.retryIf((*entry).HasClaims)
	default:
		s.retryClaimants(types.NamespacedName{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name})
	}
}

func (s *Scheduler) onClaim(key types.NamespacedName, old, claim *corev1.PersistentVolumeClaim) {
	s.cluster.SetClaim(key.Namespace, key.Name, claim)
	if old != nil && claim != nil && old.Annotations[volumehelpers.AnnSelectedNode] != "" && claim.Annotations[volumehelpers.AnnSelectedNode] == "" {
		for _, e := range s.claimants[key] {
			e.troubled().unprovisioned = true
		}
	}
	s.retryClaimants(key)
}

func (s *Scheduler) retryClaimants(claim types.NamespacedName) {
	for _, e := range s.claimants[claim] {
		s.queue.retry(e)
		e.notifyOfClaims()
	}
}
