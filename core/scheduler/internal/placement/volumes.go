package placement

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

const (
	reasonVolumeAffinity = "node(s) didn't match PersistentVolume's node affinity"
	reasonNoVolume       = "node(s) didn't find available persistent volumes to bind"
	reasonVolumeZone     = "node(s) had no available volume zone"
	reasonVolumeInUse    = "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
)

// volumeNeeds is what a pod's claims ask of its node.
type volumeNeeds struct {
	claims []*corev1.PersistentVolumeClaim
	// waiting is those that wait for their first consumer, smallest first.
	waiting []*corev1.PersistentVolumeClaim
	// The nodes that the bound volumes' affinity and zone labels allow, and those
	// where the waiting claims can be served.
	reachable, inZone, served nodeset.Set
}

func (a *Attempt) findVolumes() {
	a.volumes = volumeNeeds{}
	if !a.pod.template.hasClaims || !a.profile.Runs[profile.VolumeBinding] && !a.profile.Runs[profile.VolumeRestrictions] {
		return
	}
	if a.blocked == "" {
		a.blocked = a.findClaims()
	}
	if a.blocked != "" {
		return
	}
	v := &a.volumes
	v.reachable, v.inZone = a.arena.Copy(a.present), a.arena.Copy(a.present)
	for _, claim := range v.claims {
		if !IsBound(claim) {
			continue
		}
		volume := a.Storage.volumes[claim.Spec.VolumeName]
		if volume == nil {
			a.blocked = fmt.Sprintf("persistentvolume %q not found", claim.Spec.VolumeName)
			return
		}
		v.reachable.Keep(a.reachableBy(volume))
		v.inZone.Keep(a.inZoneOf(volume))
	}
	v.served = a.serve(a.sieve.open, func(*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {})
}

// findClaims returns why the pod cannot be placed at all, if that is so.
func (a *Attempt) findClaims() (problem string) {
	v, pod := &a.volumes, a.pod.object
	for name, isEphemeral := range podkind.Claims(pod) {
		switch claim := a.Claim(pod.Namespace, name); {
		case claim == nil && isEphemeral:
			return fmt.Sprintf("waiting for ephemeral volume controller to create the persistentvolumeclaim %q", name)
		case claim == nil:
			return fmt.Sprintf("persistentvolumeclaim %q not found", name)
		case !slices.Contains(v.claims, claim):
			v.claims = append(v.claims, claim)
		}
	}
	for _, claim := range v.claims {
		switch {
		case claim.Status.Phase == corev1.ClaimLost:
			return fmt.Sprintf("persistentvolumeclaim %q bound to non-existent persistentvolume %q", claim.Name, claim.Spec.VolumeName)
		case claim.DeletionTimestamp != nil:
			return fmt.Sprintf("persistentvolumeclaim %q is being deleted", claim.Name)
		case IsBound(claim) || !a.profile.Runs[profile.VolumeBinding]:
		case claim.Spec.VolumeName == "" && a.waitsForConsumer(claim):
			v.waiting = append(v.waiting, claim)
		default:
			problem = "pod has unbound immediate PersistentVolumeClaims"
		}
	}
	slices.SortStableFunc(v.waiting, func(x, y *corev1.PersistentVolumeClaim) int {
		return x.Spec.Resources.Requests.Storage().Cmp(*y.Spec.Resources.Requests.Storage())
	})
	return problem
}

func (s *Storage) classOf(claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return s.classes[volumehelpers.GetPersistentVolumeClaimClass(claim)]
}

func (s *Storage) waitsForConsumer(claim *corev1.PersistentVolumeClaim) bool {
	class := s.classOf(claim)
	return class != nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

func (c *Cluster) reachableBy(volume *corev1.PersistentVolume) nodeset.Set {
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		return c.selected(affinity.Required.NodeSelectorTerms)
	}
	return c.present
}

// zoneLabels pairs each label by which a volume can name its place with the newer one that a node may have instead.
var zoneLabels = [...][2]string{
	{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
	{corev1.LabelTopologyZone, corev1.LabelTopologyZone},
	{corev1.LabelTopologyRegion, corev1.LabelTopologyRegion},
}

// inZoneOf allows the nodes that agree with a volume's zone labels, and those that have none.
func (c *Cluster) inZoneOf(volume *corev1.PersistentVolume) nodeset.Set {
	agreeing, unzoned := c.arena.Copy(c.present), c.arena.Copy(c.present)
	for _, keys := range zoneLabels {
		written, newer := c.topology(keys[0]), c.topology(keys[1])
		unzoned.Drop(written.labelled)
		if value := volume.Labels[keys[0]]; value != "" {
			values := strings.Split(value, "__")
			agreeing.Keep(c.withAny(newer, values).Drop(written.labelled).Join(c.withAny(written, values)))
		}
	}
	return agreeing.Join(unzoned)
}

func (a *Attempt) filterVolumes(s *sieve) {
	v, runs := &a.volumes, &a.profile.Runs
	if len(v.claims) == 0 {
		return
	}
	for _, claim := range v.claims {
		if runs[profile.VolumeRestrictions] && slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) && a.claimUsers[keyOfClaim(claim)] > 0 {
			s.require(nil, stageVolumeInUse, reasonVolumeInUse)
		}
	}
	if runs[profile.NodeVolumeLimits] && len(a.attachLimits) > 0 {
		a.filterAttachLimits(s)
	}
	if runs[profile.VolumeBinding] {
		candidates := a.arena.Copy(s.open)
		s.refuseAmong(candidates, a.arena.Copy(candidates).Drop(v.reachable), stageVolumes, reasonVolumeAffinity)
		s.refuseAmong(candidates, a.arena.Copy(candidates).Drop(v.served), stageVolumes, reasonNoVolume)
	}
	if runs[profile.VolumeZone] {
		s.require(v.inZone, stageVolumes, reasonVolumeZone)
	}
}

// Bindings says what the pod's waiting claims get on a feasible node.
func (a *Attempt) Bindings(node string) []Binding {
	if len(a.volumes.waiting) == 0 {
		return nil
	}
	var bindings []Binding
	a.serve(a.withNames(a.arena.New(), []string{node}), func(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) {
		bindings = append(bindings, Binding{claim, volume, node})
	})
	return bindings
}

// serve narrows nodes to those where each waiting claim can have a volume of its
// own, the smallest that suits it or else a new one. It tells use of each that is
// taken on some node, with nil for a new one.
func (a *Attempt) serve(nodes nodeset.Set, use func(*corev1.PersistentVolumeClaim, *corev1.PersistentVolume)) nodeset.Set {
	nodes = a.arena.Copy(nodes)
	takenOn := map[*corev1.PersistentVolume]nodeset.Set{}
	for _, claim := range a.volumes.waiting {
		selected, volumes := a.optionsFor(claim)
		if selected != "" {
			nodes.Keep(a.withNames(a.arena.New(), []string{selected}))
		}
		unserved := a.arena.Copy(nodes)
		for _, volume := range volumes {
			if here := a.arena.Both(unserved, a.reachableBy(volume)).Drop(takenOn[volume]); !here.Empty() {
				unserved.Drop(here)
				takenOn[volume] = here.Join(takenOn[volume])
				use(claim, volume)
			}
		}
		if provisionable := a.provisionable(a.classOf(claim)); unserved.Meets(provisionable) {
			unserved.Drop(provisionable)
			use(claim, nil)
		}
		nodes.Drop(unserved)
	}
	return nodes
}

// optionsFor gives the node that a claim is already meant for, or else the volumes that would suit it.
func (s *Storage) optionsFor(claim *corev1.PersistentVolumeClaim) (selected string, volumes []*corev1.PersistentVolume) {
	key := keyOfClaim(claim)
	if promise, made := s.promises[key]; made {
		if promise.Volume != nil {
			return "", []*corev1.PersistentVolume{promise.Volume}
		}
		return promise.Node, nil
	}
	if selected = claim.Annotations[volumehelpers.AnnSelectedNode]; selected != "" {
		return selected, nil
	}
	if volume := s.earmarked[key]; volume != nil && volumehelpers.IsVolumeBoundToClaim(volume, claim) {
		return "", []*corev1.PersistentVolume{volume}
	}
	sizeBytes, wanted := claim.Spec.Resources.Requests.Storage().Value(), selectorOf(claim.Spec.Selector)
	for _, o := range s.offered[volumehelpers.GetPersistentVolumeClaimClass(claim)] {
		v := o.volume
		if o.sizeBytes >= sizeBytes && v.Status.Phase == corev1.VolumeAvailable && v.DeletionTimestamp == nil && !s.promised[v.Name] &&
			(claim.Spec.Selector == nil || wanted.matches(v.Labels)) &&
			!volumehelpers.CheckVolumeModeMismatches(&claim.Spec, &v.Spec) && volumehelpers.CheckAccessModes(claim, v) {
			volumes = append(volumes, v)
		}
	}
	return "", volumes
}

func (c *Cluster) provisionable(class *storagev1.StorageClass) nodeset.Set {
	if class.Provisioner == "" || class.Provisioner == volumehelpers.NotSupportedProvisioner {
		return nil
	}
	if len(class.AllowedTopologies) == 0 {
		return c.present
	}
	nodes := c.arena.New()
	for _, allowed := range class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, r := range allowed.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: r.Key, Operator: corev1.NodeSelectorOpIn, Values: r.Values})
		}
		nodes.Join(c.selectedByTerm(term))
	}
	return nodes
}
