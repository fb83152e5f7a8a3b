package placement

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
)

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
		for name := range podkind.Claims(pod.object) {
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

// migrated names the CSI drivers that serve the volumes of the old built-in provisioners.
var migrated = map[string]string{gcePD: "pd.csi.storage.gke.io", awsEBS: "ebs.csi.aws.com", azureDisk: "disk.csi.azure.com"}

const gcePD, awsEBS, azureDisk = "kubernetes.io/gce-pd", "kubernetes.io/aws-ebs", "kubernetes.io/azure-disk"

func (s *Storage) driverOf(claim *corev1.PersistentVolumeClaim) string {
	switch volume := s.volumes[claim.Spec.VolumeName]; {
	case volume == nil:
		if class := s.classOf(claim); class != nil {
			return cmp.Or(migrated[class.Provisioner], class.Provisioner)
		}
	case volume.Spec.CSI != nil:
		return volume.Spec.CSI.Driver
	case volume.Spec.GCEPersistentDisk != nil:
		return migrated[gcePD]
	case volume.Spec.AWSElasticBlockStore != nil:
		return migrated[awsEBS]
	case volume.Spec.AzureDisk != nil:
		return migrated[azureDisk]
	}
	return ""
}
