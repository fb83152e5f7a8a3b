package placement

import corev1 "k8s.io/api/core/v1"

// filterAttachLimits refuses the nodes whose CSI drivers could not attach the pod's volumes too.
func (a *Attempt) filterAttachLimits(s *sieve) {
	wanted := map[string][]*corev1.PersistentVolumeClaim{}
	for _, claim := range a.volumes.claims {
		driver := a.driverOf(claim)
		wanted[driver] = append(wanted[driver], claim)
	}
	full := a.arena.New()
	for driver, claims := range wanted {
		limits := a.attachLimits[driver]
		if len(limits) == 0 {
			continue
		}
		for slot := range s.open.All() {
			limit, limited := limits[a.nodes[slot].name]
			if limited && a.claimsOnNode.Get(slot)+int64(len(claims)) > int64(limit) {
				full.Put(slot, full.Has(slot) || a.exceeds(a.nodes[slot], driver, claims, int(limit)))
			}
		}
	}
	s.refuse(full, stageVolumeLimit, "node(s) exceed max volume count")
}

func (s *Storage) exceeds(n *Node, driver string, claims []*corev1.PersistentVolumeClaim, limit int) bool {
	attached := map[*corev1.PersistentVolumeClaim]bool{}
	for _, pod := range n.pods {
		for name := range ClaimsOf(pod.object) {
			if claim := s.Claim(pod.object.Namespace, name); claim != nil && s.driverOf(claim) == driver {
				attached[claim] = true
			}
		}
	}
	before := len(attached)
	for _, claim := range claims {
		attached[claim] = true
	}
	return len(attached) > max(limit, before)
}

func (s *Storage) driverOf(claim *corev1.PersistentVolumeClaim) string {
	if volume := s.volumes[claim.Spec.VolumeName]; volume != nil {
		if volume.Spec.CSI != nil {
			return volume.Spec.CSI.Driver
		}
		return ""
	}
	if class := s.classOf(claim); class != nil {
		return class.Provisioner
	}
	return ""
}
