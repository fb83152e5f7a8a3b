// Package volumes binds claims to volumes, provisions volumes as a cloud's disk
// driver would, and reclaims them.
package volumes

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

const (
	claimProtection  = "kubernetes.io/pvc-protection"
	volumeProtection = "kubernetes.io/pv-protection"
)

// Controller does the work of the persistent volume, protection and ephemeral volume controllers.
type Controller struct {
	*owned.Env
	claims  store.Table[*corev1.PersistentVolumeClaim]
	volumes store.Table[*corev1.PersistentVolume]
	classes store.Table[*storagev1.StorageClass]
	nodes   store.Table[*corev1.Node]

	podQueue, claimQueue *loop.Queue[store.Key]
	releaseQueue         *loop.Queue[store.Key]
	volumeQueue          *loop.Queue[string]
	// wanting holds the claims that a new volume, class or node could help.
	wanting []store.Key
	// zones counts nodes.
	zones map[string]int
}

// Start starts the controller.
func Start(env *owned.Env) *Controller {
	s := env.Store
	c := &Controller{
		Env: env, claims: store.Of[corev1.PersistentVolumeClaim](s), volumes: store.Of[corev1.PersistentVolume](s),
		classes: store.Of[storagev1.StorageClass](s), nodes: store.Of[corev1.Node](s), zones: map[string]int{},
	}
	c.podQueue = loop.NewQueue(env.Loop, c.createEphemeral)
	c.releaseQueue = loop.NewQueue(env.Loop, c.reclaim)
	c.volumeQueue = loop.NewQueue(env.Loop, c.syncVolume)
	c.claimQueue = loop.NewQueue(env.Loop, c.syncClaim)
	env.Pods.Observe(c.seePod)
	c.claims.Observe(func(old, claim *corev1.PersistentVolumeClaim) {
		if claim != nil {
			c.claimQueue.Add(store.KeyOf(claim))
			return
		}
		c.releaseQueue.Add(store.KeyOf(old))
		for _, pod := range c.usersOf(old) {
			c.podQueue.Add(store.KeyOf(pod))
		}
	})
	c.volumes.Observe(func(_, volume *corev1.PersistentVolume) {
		if volume != nil {
			c.volumeQueue.Add(volume.Name)
		}
	})
	c.classes.Observe(func(_, _ *storagev1.StorageClass) { c.retryWanting() })
	c.nodes.Observe(c.seeNode)
	return c
}

func (c *Controller) retryWanting() {
	for _, key := range c.wanting {
		c.claimQueue.Add(key)
	}
	c.wanting = nil
}

func claimsOf(pod *corev1.Pod) (keys []store.Key) {
	for name := range podkind.Claims(pod) {
		keys = append(keys, store.Key{Namespace: pod.Namespace, Name: name})
	}
	return keys
}

func (c *Controller) seePod(old, pod *corev1.Pod) {
	if old != nil && pod != nil {
		return
	}
	keys := claimsOf(cmp.Or(pod, old))
	for _, key := range keys {
		c.claimQueue.Add(key)
	}
	if pod != nil && len(keys) > 0 {
		c.podQueue.Add(store.KeyOf(pod))
	}
}

func (c *Controller) usersOf(claim *corev1.PersistentVolumeClaim) []*corev1.Pod {
	return store.Typed[*corev1.Pod](c.Pods.Index("claims", func(obj store.Object) (values []string) {
		pod, _ := obj.(*corev1.Pod)
		for _, key := range claimsOf(pod) {
			values = append(values, key.String())
		}
		return values
	}).List(store.KeyOf(claim).String()))
}

// hostOf is the node of a pod that uses the claim, if any is bound.
func (c *Controller) hostOf(claim *corev1.PersistentVolumeClaim) string {
	for _, pod := range c.usersOf(claim) {
		if pod.Spec.NodeName != "" {
			return pod.Spec.NodeName
		}
	}
	return ""
}

func (c *Controller) createEphemeral(key store.Key) {
	pod := c.Pods.Get(key.Namespace, key.Name)
	if pod == nil || pod.DeletionTimestamp != nil {
		return
	}
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if volume.Ephemeral == nil || volume.Ephemeral.VolumeClaimTemplate == nil {
			continue
		}
		if template, name := volume.Ephemeral.VolumeClaimTemplate, ephemeral.VolumeClaimName(pod, volume); c.claims.Get(pod.Namespace, name) == nil {
			c.CreateClaim(metav1.ObjectMeta{
				Namespace: pod.Namespace, Name: name, Labels: template.Labels, Annotations: template.Annotations,
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, c.Pods.GVK)},
			}, template.Spec)
		}
	}
}

// CreateClaim makes a claim of a name that is free, with its class already chosen,
// so that the scheduler can place its pod at the first try.
func (c *Controller) CreateClaim(meta metav1.ObjectMeta, spec corev1.PersistentVolumeClaimSpec) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: spec}
	claim.Finalizers = []string{claimProtection}
	if apiserver.Default(claim); c.needsClass(claim) {
		claim.Spec.StorageClassName = new(c.defaultClass())
	}
	_ = c.claims.Create(claim) // Only a limit refuses it, which ends the run.
}

func (c *Controller) needsClass(claim *corev1.PersistentVolumeClaim) bool {
	return !storagehelpers.PersistentVolumeClaimHasClass(claim) && claim.Spec.VolumeName == "" && c.match(claim, false) == nil
}

func (c *Controller) syncClaim(key store.Key) {
	claim := c.claims.Get(key.Namespace, key.Name)
	if claim == nil {
		return
	}
	protected := slices.Contains(claim.Finalizers, claimProtection)
	switch {
	case claim.DeletionTimestamp != nil:
		if protected && c.hostOf(claim) == "" {
			c.claims.Edit(claim, func(claim *corev1.PersistentVolumeClaim) {
				claim.Finalizers = without(claim.Finalizers, claimProtection)
			})
		}
	case !protected:
		c.claims.Edit(claim, func(claim *corev1.PersistentVolumeClaim) {
			claim.Finalizers = append(slices.Clip(claim.Finalizers), claimProtection)
		})
	case claim.Spec.VolumeName != "":
		c.bindNamed(claim)
	case c.needsClass(claim):
		class := c.defaultClass()
		c.claims.Edit(claim, func(claim *corev1.PersistentVolumeClaim) { claim.Spec.StorageClassName = &class })
	default:
		c.findVolume(claim)
	}
}

func without(finalizers []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(finalizers), func(f string) bool { return f == name })
}
