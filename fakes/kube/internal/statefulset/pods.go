package statefulset

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

func (c *controller) createPod(f *family, ordinal int32) {
	set, revision := f.Owner, f.State.history.Latest
	if ordinal < partitionOf(set) {
		revision = f.State.history.Named(set.Status.CurrentRevision)
	}
	pod, err := c.Cast(f, &revision.Mold, revision.Template, func(pod *corev1.Pod) {
		pod.Labels, pod.Spec.Subdomain = owned.With(pod.Labels, owned.RevisionLabel, revision.Names[0]), set.Spec.ServiceName
		pod.Spec.Volumes = withClaims(set, podName(set, ordinal), pod.Spec.Volumes)
	})
	if err != nil {
		f.State.changed = append(f.State.changed, ordinal)
		return
	}
	pod.Name = podName(set, ordinal)
	pod.Labels = owned.With(pod.Labels, appsv1.StatefulSetPodNameLabel, pod.Name, appsv1.PodIndexLabel, strconv.Itoa(int(ordinal)))
	pod.Spec.Hostname, pod.Spec.Volumes = pod.Name, withClaims(set, pod.Name, pod.Spec.Volumes)
	if c.createClaims(f, pod) && c.Pods.Create(pod) != nil {
		c.waiting[store.KeyOf(pod)] = f
	}
}

func claimName(template *corev1.PersistentVolumeClaim, pod string) string {
	return template.Name + "-" + pod
}

// withClaims puts the pod's own claims in the place of any volumes of their names.
func withClaims(set *appsv1.StatefulSet, pod string, volumes []corev1.Volume) []corev1.Volume {
	templates := set.Spec.VolumeClaimTemplates
	if len(templates) == 0 {
		return volumes
	}
	result := make([]corev1.Volume, len(templates))
	for i := range templates {
		result[i].Name = templates[i].Name
		result[i].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName(&templates[i], pod)}
	}
	for _, volume := range volumes {
		if !slices.ContainsFunc(result, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
			result = append(result, volume)
		}
	}
	return result
}

// createClaims tells whether the pod's claims are there for it to use.
func (c *controller) createClaims(f *family, pod *corev1.Pod) bool {
	set := f.Owner
	for i := range set.Spec.VolumeClaimTemplates {
		template := &set.Spec.VolumeClaimTemplates[i]
		name := claimName(template, pod.Name)
		if claim := c.claims.Get(set.Namespace, name); claim == nil {
			meta := metav1.ObjectMeta{Namespace: set.Namespace, Name: name, Labels: template.Labels, Annotations: template.Annotations}
			if set.Spec.Selector != nil {
				meta.Labels = labels.Merge(template.Labels, set.Spec.Selector.MatchLabels)
			}
			meta.OwnerReferences = c.claimOwners(set, pod, false)
			c.volumes.CreateClaim(meta, template.Spec)
		} else if claim.DeletionTimestamp != nil {
			c.waiting[store.KeyOf(claim)] = f
			return false
		}
	}
	return true
}

// claimOwners says with what a pod's claims are to be collected.
func (c *controller) claimOwners(set *appsv1.StatefulSet, pod *corev1.Pod, condemned bool) []metav1.OwnerReference {
	const remove = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	switch policy := set.Spec.PersistentVolumeClaimRetentionPolicy; {
	case policy == nil:
	case condemned && policy.WhenScaled == remove:
		return []metav1.OwnerReference{*metav1.NewControllerRef(pod, c.Pods.GVK)}
	case policy.WhenDeleted == remove:
		return []metav1.OwnerReference{*metav1.NewControllerRef(set, c.Owners.GVK)}
	}
	return nil
}

// retainClaims applies the retention policy to the claims of a pod that exists.
func (c *controller) retainClaims(set *appsv1.StatefulSet, pod *corev1.Pod, condemned bool) {
	for i := range set.Spec.VolumeClaimTemplates {
		claim := c.claims.Get(set.Namespace, claimName(&set.Spec.VolumeClaimTemplates[i], pod.Name))
		if claim == nil || set.DeletionTimestamp != nil {
			continue
		}
		owners := append(owned.Without(owned.Without(claim.OwnerReferences, set.UID), pod.UID), c.claimOwners(set, pod, condemned)...)
		if !slices.EqualFunc(owners, claim.OwnerReferences, func(a, b metav1.OwnerReference) bool { return a.UID == b.UID }) {
			c.claims.Edit(claim, func(claim *corev1.PersistentVolumeClaim) { claim.OwnerReferences = owners })
		}
	}
}
