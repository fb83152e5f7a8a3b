package kubelet

import (
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// disk is a claim that one node at a time can attach. It stays attached while a pod
// there has not ended, even one that is Terminating on a dead node.
type disk struct {
	claim          store.Key
	users, waiting []*worker
}

// File systems are mounted, not attached, so nothing holds them to one node.
var fileDriver = regexp.MustCompile(`nfs|efs|file|cephfs|gluster|fuse|s3|local|hostpath`)

func (k *Kubelet) isExclusive(claimKey store.Key) bool {
	claim := store.Of[corev1.PersistentVolumeClaim](k.store).Get(claimKey.Namespace, claimKey.Name)
	if claim == nil {
		return false
	}
	volume := store.Of[corev1.PersistentVolume](k.store).Get("", claim.Spec.VolumeName)
	if volume == nil || slices.Contains(volume.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(volume.Spec.AccessModes, corev1.ReadOnlyMany) {
		return false
	}
	source := volume.Spec.PersistentVolumeSource
	if source.CSI != nil {
		return !fileDriver.MatchString(source.CSI.Driver)
	}
	return source.NFS == nil && source.HostPath == nil && source.Local == nil && source.CephFS == nil && source.Glusterfs == nil && source.AzureFile == nil
}

// attach takes the pod's disks, or else leaves it waiting for one that another node
// has. A dumped pod already has them.
func (k *Kubelet) attach(w *worker) bool {
	var wanted []*disk
	for _, volume := range w.pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim := store.Key{Namespace: w.pod.Namespace, Name: volume.PersistentVolumeClaim.ClaimName}
		d := k.disks[claim]
		if d == nil {
			d = &disk{claim: claim}
		} else if holder := d.users[0].machine; holder != w.machine && !w.dumped && k.isExclusive(claim) {
			k.awaitDisk(w, d)
			return false
		}
		wanted = append(wanted, d)
	}
	for _, d := range wanted {
		if !slices.Contains(d.users, w) {
			k.disks[d.claim], d.users, w.disks = d, append(d.users, w), append(w.disks, d)
		}
	}
	return true
}

func (k *Kubelet) awaitDisk(w *worker, d *disk) {
	if slices.Contains(d.waiting, w) {
		return
	}
	d.waiting = append(d.waiting, w)
	message := fmt.Sprintf("Multi-Attach error: claim %s is still attached to node %s", d.claim.Name, d.users[0].pod.Spec.NodeName)
	k.write(w, func(pod *corev1.Pod) {
		podstate.SetConditions(pod, k.store.Timestamp(), corev1.PodCondition{Type: corev1.ContainersReady, Status: corev1.ConditionFalse, Message: message})
	})
}

// detach is called when a pod has ended or gone.
func (k *Kubelet) detach(w *worker) {
	for _, d := range w.disks {
		if d.users = slices.DeleteFunc(d.users, func(user *worker) bool { return user == w }); len(d.users) == 0 {
			delete(k.disks, d.claim)
			for _, next := range d.waiting {
				k.podQueue.Add(next)
			}
		}
	}
	w.disks = nil
}
