package kubelet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// unmountTimeout is how long kube-controller-manager waits for a lost node to give up a disk.
const unmountTimeout = 6 * time.Minute

// disk is a claim that one node at a time can attach. It stays attached while a pod
// there has not ended, even one that is Terminating on a dead node.
type disk struct {
	claim          store.Key
	users, waiting []*worker
	// stranded is set while its pods have gone, but no kubelet has unmounted it.
	stranded *stranding
}

type stranding struct {
	on     *machine
	volume types.UID
	forced *kernel.Timer
}

func (d *disk) holder() *machine {
	if d.stranded != nil {
		return d.stranded.on
	}
	return d.users[0].machine
}

// File systems are mounted, not attached, so nothing holds them to one node.
var fileDriver = regexp.MustCompile(`nfs|efs|file|cephfs|gluster|fuse|s3|local|hostpath`)

// exclusiveVolume is the claim's volume if only one node can have it, and else nil.
func (k *Kubelet) exclusiveVolume(claimKey store.Key) *corev1.PersistentVolume {
	claim := store.Of[corev1.PersistentVolumeClaim](k.store).Get(claimKey.Namespace, claimKey.Name)
	if claim == nil {
		return nil
	}
	volume := store.Of[corev1.PersistentVolume](k.store).Get("", claim.Spec.VolumeName)
	if volume == nil || slices.Contains(volume.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(volume.Spec.AccessModes, corev1.ReadOnlyMany) {
		return nil
	}
	source := volume.Spec.PersistentVolumeSource
	if source.CSI != nil && fileDriver.MatchString(source.CSI.Driver) ||
		source.NFS != nil || source.HostPath != nil || source.Local != nil || source.CephFS != nil || source.Glusterfs != nil || source.AzureFile != nil {
		return nil
	}
	return volume
}

// hasDriver is false for the volumes that stand in where the manifests name none.
func hasDriver(volume *corev1.PersistentVolume) bool {
	source := volume.Spec.PersistentVolumeSource
	return source != corev1.PersistentVolumeSource{} && (source.CSI == nil || !strings.HasPrefix(source.CSI.Driver, "fleetsim.io."))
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
		if d != nil && d.holder() != w.machine {
			// A claim that was made anew has another volume than the stranded one.
			if volume := k.exclusiveVolume(claim); volume != nil && !w.dumped && (d.stranded == nil || d.stranded.volume == volume.UID) {
				k.awaitDisk(w, d)
				return false
			}
		}
		if d != nil && d.stranded != nil {
			k.release(d)
		}
		if k.disks[claim] == nil {
			d = &disk{claim: claim}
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
	message := fmt.Sprintf("Multi-Attach error: claim %s is still attached to node %s", d.claim.Name, d.holder().name)
	k.write(w, func(pod *corev1.Pod) {
		podstate.SetConditions(pod, k.store.Timestamp(), corev1.PodCondition{Type: corev1.ContainersReady, Status: corev1.ConditionFalse, Message: message})
	})
}

// detach is called when a pod has ended or gone.
func (k *Kubelet) detach(w *worker) {
	m := w.machine
	for _, d := range w.disks {
		if d.users = slices.DeleteFunc(d.users, func(user *worker) bool { return user == w }); len(d.users) > 0 {
			continue
		}
		if volume := k.exclusiveVolume(d.claim); m.off && !m.outOfService() && volume != nil && hasDriver(volume) {
			d.stranded = &stranding{m, volume.UID, k.loop.After(unmountTimeout, func() { k.release(d) })}
			m.stranded = append(m.stranded, d)
		} else {
			k.release(d)
		}
	}
	w.disks = nil
}

func (k *Kubelet) release(d *disk) {
	if s := d.stranded; s != nil {
		s.forced.Stop()
		s.on.stranded = slices.DeleteFunc(s.on.stranded, func(other *disk) bool { return other == d })
	}
	if k.disks[d.claim] == d {
		delete(k.disks, d.claim)
	}
	for _, next := range d.waiting {
		k.podQueue.Add(next)
	}
}

// releaseStranded ends the wait for a node that has come back, or is declared dead.
func (k *Kubelet) releaseStranded(m *machine) {
	for len(m.stranded) > 0 && (!m.off || m.outOfService()) {
		k.release(m.stranded[0])
	}
}

func (m *machine) outOfService() bool {
	return m.node != nil && nodestate.Tainted(m.node, corev1.TaintNodeOutOfService)
}
