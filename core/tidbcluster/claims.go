package tidbcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// claimsOf lists the claims that exist for a pod, whether or not the pod does.
func (c *part) claimsOf(pod string) []*corev1.PersistentVolumeClaim {
	names := []string{c.Component.DataClaim(pod)}
	for i := range c.set.Spec.VolumeClaimTemplates {
		if name := c.set.Spec.VolumeClaimTemplates[i].Name + "-" + pod; name != names[0] {
			names = append(names, name)
		}
	}
	var claims []*corev1.PersistentVolumeClaim
	for _, name := range names {
		if claim := c.cache.Claim(c.Group, name); claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

func (c *part) deferClaims(ctx context.Context, pod string) error {
	for _, claim := range slices.DeleteFunc(c.claimsOf(pod), tidbapi.IsDeferred) {
		marked := claim.DeepCopy()
		metav1.SetMetaDataAnnotation(&marked.ObjectMeta, tidbapi.DeferredAnnotation, c.now.UTC().Format(time.RFC3339))
		if err := c.env.Client.Update(ctx, marked); err != nil {
			return err
		}
	}
	return nil
}

func (c *part) deleteClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if claim.DeletionTimestamp != nil {
		return nil
	}
	return client.IgnoreNotFound(c.env.Client.Delete(ctx, claim.DeepCopy(), client.Preconditions{UID: &claim.UID}))
}

// tendVolumes clears spent locks, gives each volume the cluster's reclaim policy and,
// where the cluster asks for that, deletes the deferred claims that no pod uses.
func (c *part) tendVolumes(ctx context.Context) error {
	var problems []error
	for _, data := range c.cache.DataClaims(c.Group) {
		pod := c.Component.PodOfDataClaim(data.Name)
		problems = append(problems, c.clearLock(ctx, data, c.cache.Pod(c.Group, pod)))
		for _, claim := range c.claimsOf(pod) {
			problems = append(problems, c.setReclaimPolicy(ctx, claim.Spec.VolumeName))
			if c.cluster.Spec.EnablePVReclaim && tidbapi.IsDeferred(claim) && c.cache.Pod(c.Group, pod) == nil {
				problems = append(problems, c.reclaim(ctx, claim))
			}
		}
	}
	return errors.Join(problems...)
}

// clearLock takes the scheduling lock off a claim that is done with it. It stays on
// the claim of a pod that is missing.
func (c *part) clearLock(ctx context.Context, claim *corev1.PersistentVolumeClaim, pod *corev1.Pod) error {
	placed := pod != nil && pod.Spec.NodeName != "" && claim.Status.Phase == corev1.ClaimBound
	if !tidbapi.IsLocked(claim) || !placed && !tidbapi.IsDeferred(claim) {
		return nil
	}
	cleared := claim.DeepCopy()
	delete(cleared.Annotations, tidbapi.LockAnnotation)
	return client.IgnoreNotFound(c.env.Client.Update(ctx, cleared))
}

func (c *part) setReclaimPolicy(ctx context.Context, volume string) error {
	policy := cmp.Or(c.cluster.Spec.PVReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
	if c.policies[volume] == policy {
		return nil
	}
	err := c.writePolicy(ctx, volume, policy)
	if err == nil {
		c.policies[volume] = policy
	}
	return err
}

func (c *part) reclaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if err := c.writePolicy(ctx, claim.Spec.VolumeName, corev1.PersistentVolumeReclaimDelete); err != nil {
		return err
	}
	return c.deleteClaim(ctx, claim)
}

func (c *part) writePolicy(ctx context.Context, name string, policy corev1.PersistentVolumeReclaimPolicy) error {
	if name == "" {
		return nil
	}
	var volume corev1.PersistentVolume
	if err := c.env.Client.Get(ctx, types.NamespacedName{Name: name}, &volume); err != nil || volume.Spec.PersistentVolumeReclaimPolicy == policy {
		return client.IgnoreNotFound(err)
	}
	volume.Spec.PersistentVolumeReclaimPolicy = policy
	if err := c.env.Client.Update(ctx, &volume); err != nil {
		return fmt.Errorf("setting the reclaim policy of %s: %w", name, err)
	}
	return nil
}
