package intake

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
)

func assumedClaim(namespace, name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}
}

// assumeStorage makes missing claims, volumes and storage classes.
func (b *batch) assumeStorage() {
	hosts := map[store.Key][]string{}
	for pod := range each[*corev1.Pod](b) {
		for _, key := range claimsOf(pod, &pod.Spec) {
			if pod.Spec.NodeName != "" && !podkind.Finished(pod) {
				hosts[key] = append(hosts[key], pod.Spec.NodeName)
			}
		}
	}
	for _, item := range b.items {
		if _, spec := manifests.PodOf(item.Object); spec != nil {
			b.assumeClaims(spec, item, hosts)
		}
	}
	for claim, item := range each[*corev1.PersistentVolumeClaim](b) {
		if name := claim.Spec.VolumeName; name == "" {
			b.assumeStorageClass(claim, item)
		} else if find[corev1.PersistentVolume](b, "", name) == nil {
			b.assumeVolume(claim, item, hosts[store.KeyOf(claim)])
		}
	}
	for set, item := range each[*appsv1.StatefulSet](b) {
		for i := range set.Spec.VolumeClaimTemplates {
			b.assumeStorageClass(&set.Spec.VolumeClaimTemplates[i], item)
		}
	}
}

// claimsOf leaves out a volume that a claim template of the same name replaces.
func claimsOf(obj store.Object, spec *corev1.PodSpec) (keys []store.Key) {
	templated := map[string]bool{}
	if set, ok := obj.(*appsv1.StatefulSet); ok {
		for _, template := range set.Spec.VolumeClaimTemplates {
			templated[template.Name] = true
		}
	}
	for i := range spec.Volumes {
		if volume := &spec.Volumes[i]; volume.PersistentVolumeClaim != nil && !templated[volume.Name] {
			keys = append(keys, store.Key{Namespace: obj.GetNamespace(), Name: volume.PersistentVolumeClaim.ClaimName})
		}
	}
	return keys
}

func (b *batch) assumeClaims(spec *corev1.PodSpec, user manifests.Item, hosts map[store.Key][]string) {
	for _, key := range claimsOf(user.Object, spec) {
		if find[corev1.PersistentVolumeClaim](b, key.Namespace, key.Name) != nil {
			continue
		}
		claim := assumedClaim(key.Namespace, key.Name)
		if nodes := hosts[key]; len(nodes) > 0 {
			claim.UID = uidFor(objectID{b.gvkOf(claim).GroupKind(), key.Namespace, key.Name})
			claim.Spec.VolumeName, claim.Status.Phase = "pvc-"+string(claim.UID), corev1.ClaimBound
			claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
			for _, node := range nodes {
				if node != nodes[0] {
					claim.Spec.AccessModes[0] = corev1.ReadWriteMany
				}
			}
		}
		b.assume("volume claim", claim, user)
	}
}

// assumeVolume puts a disk in the zone of the pods that use it.
func (b *batch) assumeVolume(claim *corev1.PersistentVolumeClaim, user manifests.Item, hosts []string) {
	spec := claim.Spec.DeepCopy()
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: spec.VolumeName, ResourceVersion: "1"},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: spec.Resources.Requests, AccessModes: spec.AccessModes, StorageClassName: *cmp.Or(spec.StorageClassName, new("")),
			ClaimRef: &corev1.ObjectReference{Kind: "PersistentVolumeClaim", APIVersion: "v1", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	}
	zone, label := "", corev1.LabelTopologyZone
	if len(hosts) > 0 && len(spec.AccessModes) == 1 && spec.AccessModes[0] != corev1.ReadWriteMany && spec.AccessModes[0] != corev1.ReadOnlyMany {
		if node := find[corev1.Node](b, "", hosts[0]); node != nil {
			if zone = scenarios.ZoneOf(node.Labels); node.Labels[label] == "" {
				label = corev1.LabelFailureDomainBetaZone
			}
		}
	}
	if zone == "" {
		b.assume("volume that any node can reach", volume, user)
		return
	}
	volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: label, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}},
	}}}}
	b.assume("volume in the zone of its pod", volume, user)
}

// assumeStorageClass leaves alone a name that only pairs claims with given volumes.
func (b *batch) assumeStorageClass(claim *corev1.PersistentVolumeClaim, user manifests.Item) {
	name := *cmp.Or(claim.Spec.StorageClassName, new(""))
	if name == "" || find[storagev1.StorageClass](b, "", name) != nil {
		return
	}
	for volume := range each[*corev1.PersistentVolume](b) {
		if volume.Spec.StorageClassName == name && volume.Spec.ClaimRef == nil {
			return
		}
	}
	b.assume("storage class of zonal volumes", &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: "fleetsim.io/zonal", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}, user)
}
