package intake

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
	"github.com/fleetsim/fleetsim/sim/internal/census"
)

// family is the live pods of an owner that was not dumped.
type family struct {
	owner objectID
	uid   types.UID
	pods  []*corev1.Pod
	// newest is the pod closest to the owner's present template.
	newest *corev1.Pod
	first  manifests.Item
}

// ownerID is the object that a reference means, if it is in the same namespace.
func ownerID(namespace string, ref *metav1.OwnerReference) objectID {
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
	if manifests.IsOtherAppsGroup(kind.Group) {
		kind.Group = appsv1.GroupName
	}
	return objectID{kind, namespace, ref.Name}
}

func (b *batch) ownerOf(obj store.Object, ref *metav1.OwnerReference) store.Object {
	for _, namespace := range [...]string{obj.GetNamespace(), ""} {
		if place, ok := b.places[ownerID(namespace, ref)]; ok {
			return b.items[place].Object
		}
	}
	return nil
}

func (b *batch) orphanedFamilies() (families []*family) {
	byOwner := map[objectID]*family{}
	for pod, item := range each[*corev1.Pod](b) {
		ref := metav1.GetControllerOfNoCopy(pod)
		if ref == nil || ref.Kind == "Node" || podkind.Finished(pod) || b.ownerOf(pod, ref) != nil {
			continue
		}
		// Only a StatefulSet waits for a leaving pod before it makes another.
		if pod.DeletionTimestamp != nil && ref.Kind == "ReplicaSet" {
			continue
		}
		id := ownerID(pod.Namespace, ref)
		f := byOwner[id]
		if f == nil {
			f = &family{owner: id, uid: ref.UID, newest: pod, first: item}
			byOwner[id], families = f, append(families, f)
		}
		if f.pods = append(f.pods, pod); f.newest.CreationTimestamp.Before(&pod.CreationTimestamp) {
			f.newest = pod
		}
	}
	return families
}

// inferOwners makes the owners that a dump left out, such that they find nothing to
// do until a pod is lost.
func (b *batch) inferOwners() {
	for set := range each[*appsv1.ReplicaSet](b) {
		if ref := metav1.GetControllerOfNoCopy(set); ref != nil && b.ownerOf(set, ref) == nil && ptr.Deref(set.Spec.Replicas, 1) > 0 {
			b.World.Assume("ReplicaSet of a missing "+ref.Kind+" keeps its size", nameOf(set))
		}
	}
	var sets []*appsv1.ReplicaSet
	for _, f := range b.orphanedFamilies() {
		var owner store.Object
		switch f.owner.kind.String() {
		case "ReplicaSet.apps":
			sets = append(sets, f.replicaSet())
			owner = sets[len(sets)-1]
		case "StatefulSet.apps":
			owner = f.statefulSet()
		case "DaemonSet.apps":
			owner = f.daemonSet(b)
		default:
			if f.owner.kind.Kind != scenarios.TenantPoolKind || !b.Spec.HasTenantPool() {
				b.World.Assume("pods of a missing "+f.owner.kind.Kind+" are not replaced", f.owner.namespace+"/"+f.owner.name)
			}
			continue
		}
		b.assume(f.owner.kind.Kind+" inferred from its pods", owner, f.first)
	}
	b.joinDeployments(sets)
}

// parts gives the owner's metadata, and a template that selects all of its pods.
func (f *family) parts(perPodLabels ...string) (metav1.ObjectMeta, *metav1.LabelSelector, corev1.PodTemplateSpec) {
	common, oldest := labels.Merge(f.newest.Labels, nil), f.newest.CreationTimestamp
	for _, key := range perPodLabels {
		delete(common, key)
	}
	for _, pod := range f.pods {
		maps.DeleteFunc(common, func(key, value string) bool { return pod.Labels[key] != value })
		if pod.CreationTimestamp.Before(&oldest) {
			oldest = pod.CreationTimestamp
		}
	}
	if len(common) == 0 {
		common = labels.Set{"fleetsim.io/owner": f.owner.name[:min(len(f.owner.name), 63)]}
		for _, pod := range f.pods {
			pod.Labels = labels.Merge(pod.Labels, common)
		}
	}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: common, Annotations: maps.Clone(f.newest.Annotations)},
		Spec:       *manifests.Unbound(f.newest),
	}
	meta := metav1.ObjectMeta{
		Name: f.owner.name, Namespace: f.owner.namespace, Labels: maps.Clone(common),
		UID: f.uid, CreationTimestamp: oldest, ResourceVersion: "1",
	}
	return meta, &metav1.LabelSelector{MatchLabels: maps.Clone(common)}, template
}

func (f *family) replicaSet() *appsv1.ReplicaSet {
	meta, selector, template := f.parts()
	return &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(len(f.pods))), Selector: selector, Template: template}}
}

func (f *family) statefulSet() *appsv1.StatefulSet {
	meta, selector, template := f.parts(appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, appsv1.ControllerRevisionHashLabelKey)
	set := &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
		Selector: selector, ServiceName: template.Spec.Subdomain, PodManagementPolicy: appsv1.ParallelPodManagement,
		UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
	}}
	var ordinals []int32
	for _, pod := range f.pods {
		ordinal, _ := strconv.ParseUint(strings.TrimPrefix(pod.Name, f.owner.name+"-"), 10, 16)
		ordinals = append(ordinals, int32(ordinal))
	}
	set.Spec.Replicas = new(slices.Max(ordinals) - slices.Min(ordinals) + 1)
	if start := slices.Min(ordinals); start > 0 {
		set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: start}
	}
	template.Spec.Hostname, template.Spec.Subdomain = "", ""
	template.Spec.Volumes = slices.DeleteFunc(template.Spec.Volumes, func(v corev1.Volume) bool {
		perPod := v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == v.Name+"-"+f.newest.Name
		if perPod {
			set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, *assumedClaim("", v.Name))
		}
		return perPod
	})
	set.Spec.Template = template
	return set
}

// joinDeployments hands inferred ReplicaSets to the Deployments that were given
// without them. The newest gets the Deployment's template, or it would roll out.
func (b *batch) joinDeployments(sets []*appsv1.ReplicaSet) {
	slices.SortStableFunc(sets, func(x, y *appsv1.ReplicaSet) int { return y.CreationTimestamp.Compare(x.CreationTimestamp.Time) })
	current := map[*appsv1.Deployment]bool{}
	for _, set := range sets {
		hash := set.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
		name, hashed := strings.CutSuffix(set.Name, "-"+hash)
		if !hashed {
			continue
		}
		deployment := find[appsv1.Deployment](b, set.Namespace, name)
		if deployment == nil {
			// The reference alone makes the workload go by the name that users know.
			absent := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}}
			absent.UID = uidFor(objectID{b.gvkOf(absent).GroupKind(), set.Namespace, name})
			set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(absent, b.gvkOf(absent))}
			continue
		}
		set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(deployment, b.gvkOf(deployment))}
		template := deployment.Spec.Template.DeepCopy()
		if !current[deployment] && (isDumped(deployment) || sameContainers(&template.Spec, &set.Spec.Template.Spec)) {
			template.Labels = labels.Merge(template.Labels, labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: hash})
			set.Spec.Template, current[deployment] = *template, true
			maps.DeleteFunc(set.Spec.Selector.MatchLabels, func(key, value string) bool { return template.Labels[key] != value })
		}
	}
}

// sameContainers lets the pods have more, as webhooks add sidecars.
func sameContainers(template, pods *corev1.PodSpec) bool {
	for _, want := range template.Containers {
		if !slices.ContainsFunc(pods.Containers, func(got corev1.Container) bool {
			return got.Name == want.Name && got.Image == want.Image && equality.Semantic.DeepDerivative(want.Resources, got.Resources)
		}) {
			return false
		}
	}
	return true
}

// linkOwners makes references hold by name where UIDs cannot: the owner was written
// by hand or dumped at another time, or the UIDs were redacted.
func (b *batch) linkOwners() error {
	seen := make(map[types.UID]bool, len(b.items))
	for _, item := range b.items {
		if uid := item.Object.GetUID(); uid != "" && seen[uid] {
			item.Object.SetUID(uidFor(idOf(item)))
		}
		seen[item.Object.GetUID()] = true
	}
	for _, item := range b.items {
		refs, changed := item.Object.GetOwnerReferences(), false
		for i := range refs {
			owner := b.ownerOf(item.Object, &refs[i])
			if owner == nil || owner.GetUID() != "" && owner.GetUID() == refs[i].UID {
				continue
			}
			if owner.GetUID() == "" {
				// With a UID it counts as dumped, and nothing would check it later.
				if err := b.API.DryRun().Create(deepCopy(owner)); !isDumped(owner) && err != nil {
					return b.items[b.places[ownerID(owner.GetNamespace(), &refs[i])]].Pos.Wrap(err)
				}
				owner.SetUID(uidFor(ownerID(owner.GetNamespace(), &refs[i])))
			}
			if !changed {
				refs, changed = slices.Clone(refs), true
			}
			refs[i].UID = owner.GetUID()
		}
		if changed {
			item.Object.SetOwnerReferences(refs)
		}
	}
	return nil
}

func uidFor(id objectID) types.UID {
	return types.UID(uuid.NewSHA1(uuid.Nil, []byte(id.kind.String()+"/"+id.namespace+"/"+id.name)).String())
}

// claimDependents hands an applied Deployment the ReplicaSets that were dumped
// without it, so that it replaces their pods and does not double them.
func (c *cluster) claimDependents(item manifests.Item) {
	if _, ok := item.Object.(*appsv1.Deployment); !ok {
		return
	}
	deployment := store.Of[appsv1.Deployment](c.Store).Get(item.Object.GetNamespace(), item.Object.GetName())
	for _, set := range c.setsNaming(census.WorkloadID{Kind: item.GVK.Kind, Namespace: deployment.Namespace, Name: deployment.Name}) {
		if !metav1.IsControlledBy(set, deployment) {
			store.Of[appsv1.ReplicaSet](c.Store).Edit(set, func(set *appsv1.ReplicaSet) {
				set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(deployment, item.GVK)}
			})
		}
	}
}
