package volumes

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// zonalClass is made for claims that name no class, in a cluster with no default one.
const zonalClass = "fleetsim-zonal"

// Words in a provisioner's name that tell how far its volumes reach. Others make zonal disks.
var (
	nodeProvisioners    = []string{"local", "hostpath", "lvm", "zfs"}
	networkProvisioners = []string{"nfs", "efs", "file", "ceph", "rbd", "longhorn", "gluster", "fuse", "s3"}
)

func (c *Controller) defaultClass() string {
	if class := c.API.DefaultStorageClass(); class != nil {
		return class.Name
	}
	if c.classes.Get("", zonalClass) == nil {
		c.Loop.Fail(c.API.Create(&storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: zonalClass}, Provisioner: "fleetsim.io/zonal",
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		}))
	}
	return zonalClass
}

func (c *Controller) seeNode(old, node *corev1.Node) {
	if old != nil && node != nil && old.Labels[corev1.LabelTopologyZone] == node.Labels[corev1.LabelTopologyZone] {
		return
	}
	if old != nil {
		zone := old.Labels[corev1.LabelTopologyZone]
		if c.zones[zone]--; c.zones[zone] == 0 {
			delete(c.zones, zone)
		}
	}
	if node != nil {
		zone := node.Labels[corev1.LabelTopologyZone]
		if c.zones[zone]++; c.zones[zone] == 1 {
			c.retryWanting()
		}
	}
}

// zonesFor lists the zones that have nodes and that the class allows.
func (c *Controller) zonesFor(class *storagev1.StorageClass) []string {
	var allowed []string
	for _, term := range class.AllowedTopologies {
		for _, requirement := range term.MatchLabelExpressions {
			if strings.HasSuffix(requirement.Key, "/zone") {
				allowed = append(allowed, requirement.Values...)
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.zones)), func(zone string) bool {
		return zone == "" && len(c.zones) > 1 || len(allowed) > 0 && !slices.Contains(allowed, zone)
	})
}

func (c *Controller) provisionForNode(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	selected := claim.Annotations[storagehelpers.AnnSelectedNode]
	name := selected
	if name == "" && c.Loop.Settling() {
		name = c.hostOf(claim) // A dumped pod already runs with it.
	}
	if node := c.nodes.Get("", name); node != nil {
		return c.provision(claim, class, node.Labels[corev1.LabelTopologyZone], node.Labels[corev1.LabelHostname])
	}
	if selected != "" {
		// This is how a provisioner asks the scheduler to choose again.
		c.claims.Edit(claim, func(claim *corev1.PersistentVolumeClaim) {
			claim.Annotations = maps.Clone(claim.Annotations)
			delete(claim.Annotations, storagehelpers.AnnSelectedNode)
		})
	}
	return nil
}

// provisionAnywhere deals a StatefulSet's claims over the zones in turn, and keeps
// those of one pod together, as the CSI provisioner does.
func (c *Controller) provisionAnywhere(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	zones := c.zonesFor(class)
	if len(zones) == 0 {
		return nil
	}
	subject, parts := claim.Name, strings.Split(claim.Name, "-")
	ordinal, err := strconv.ParseUint(parts[len(parts)-1], 10, 32)
	if err == nil && len(parts) > 1 {
		subject = parts[len(parts)-2]
	}
	zone := zones[(c.Store.Draws().Hash("volume zone", subject)>>1+ordinal)%uint64(len(zones))]
	if c.Loop.Settling() {
		if node := c.nodes.Get("", c.hostOf(claim)); node != nil {
			zone = node.Labels[corev1.LabelTopologyZone]
		}
	}
	return c.provision(claim, class, zone, "")
}

func (c *Controller) provision(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, zone, hostname string) *corev1.PersistentVolume {
	name := "pvc-" + string(claim.UID)
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Finalizers: []string{volumeProtection},
			Annotations: map[string]string{storagehelpers.AnnDynamicallyProvisioned: class.Provisioner},
		},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode,
			StorageClassName: class.Name, ClaimRef: referenceTo(claim), NodeAffinity: c.reach(claim, class, zone, hostname),
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driverOf(class), VolumeHandle: name}},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	}
	if c.volumes.Create(volume) != nil {
		return nil
	}
	return volume
}

func driverOf(class *storagev1.StorageClass) string {
	return strings.ReplaceAll(class.Provisioner, "/", ".")
}

// reach says which nodes can use a new volume. Nil is all of them.
func (c *Controller) reach(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, zone, hostname string) *corev1.VolumeNodeAffinity {
	named := func(word string) bool { return strings.Contains(class.Provisioner, word) }
	requirement := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}
	switch {
	case slices.ContainsFunc(networkProvisioners, named) || slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany):
		return nil
	case hostname != "" && slices.ContainsFunc(nodeProvisioners, named):
		requirement.Key, requirement.Values = corev1.LabelHostname, []string{hostname}
	case zone == "":
		return nil
	case class.Parameters["replication-type"] == "regional-pd":
		if zones := c.zonesFor(class); len(zones) > 1 {
			requirement.Values = append(requirement.Values, zones[(slices.Index(zones, zone)+1)%len(zones)])
		}
	}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{requirement}}},
	}}
}
