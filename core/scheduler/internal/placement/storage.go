package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

// Storage is the cluster's claims, volumes and storage classes. Each Set method
// removes the named object when given nil.
type Storage struct {
	version uint64
	claims  map[objectKey]*corev1.PersistentVolumeClaim
	volumes map[string]*corev1.PersistentVolume
	classes map[string]*storagev1.StorageClass
	// offered is the volumes that name no claim, by class, smallest first.
	offered map[string][]offer
	// earmarked is those that do.
	earmarked map[objectKey]*corev1.PersistentVolume

	// promises are bindings that have been decided and that watches may not show yet.
	promises map[objectKey]Binding
	promised map[string]bool

	claimUsers   map[objectKey]int64
	claimsOnNode nodeset.Column
	// attachLimits is, by CSI driver and node name, how many volumes can be attached.
	attachLimits map[string]map[string]int32
}

type offer struct {
	sizeBytes int64
	volume    *corev1.PersistentVolume
}

func newStorage() Storage {
	return Storage{
		claims: map[objectKey]*corev1.PersistentVolumeClaim{}, volumes: map[string]*corev1.PersistentVolume{},
		classes: map[string]*storagev1.StorageClass{}, offered: map[string][]offer{},
		earmarked: map[objectKey]*corev1.PersistentVolume{}, promises: map[objectKey]Binding{}, promised: map[string]bool{},
		claimUsers: map[objectKey]int64{}, attachLimits: map[string]map[string]int32{},
	}
}

func setOrDelete[K comparable, V any](objects map[K]*V, key K, object *V) {
	if object == nil {
		delete(objects, key)
	} else {
		objects[key] = object
	}
}

// Claim returns a claim, or nil.
func (s *Storage) Claim(namespace, name string) *corev1.PersistentVolumeClaim {
	return s.claims[objectKey{namespace, name}]
}

// SetClaim notes a claim.
func (s *Storage) SetClaim(namespace, name string, claim *corev1.PersistentVolumeClaim) {
	s.version++
	setOrDelete(s.claims, objectKey{namespace, name}, claim)
}

// SetClass notes a storage class.
func (s *Storage) SetClass(name string, class *storagev1.StorageClass) {
	s.version++
	setOrDelete(s.classes, name, class)
}

// SetVolume notes a persistent volume.
func (s *Storage) SetVolume(name string, volume *corev1.PersistentVolume) {
	s.version++
	if old := s.volumes[name]; old != nil {
		s.list(old, false)
	}
	if setOrDelete(s.volumes, name, volume); volume != nil {
		s.list(volume, true)
	}
}

func (s *Storage) list(volume *corev1.PersistentVolume, in bool) {
	if ref := volume.Spec.ClaimRef; ref != nil {
		if key := (objectKey{ref.Namespace, ref.Name}); in {
			s.earmarked[key] = volume
		} else if s.earmarked[key] == volume {
			delete(s.earmarked, key)
		}
		return
	}
	class, made := volumehelpers.GetPersistentVolumeClass(volume), offer{volume.Spec.Capacity.Storage().Value(), volume}
	at, _ := slices.BinarySearchFunc(s.offered[class], made, func(a, b offer) int {
		return cmp.Or(cmp.Compare(a.sizeBytes, b.sizeBytes), cmp.Compare(a.volume.Name, b.volume.Name))
	})
	if in {
		s.offered[class] = slices.Insert(s.offered[class], at, made)
	} else {
		s.offered[class] = slices.Delete(s.offered[class], at, at+1)
	}
}

// SetAttachLimits notes what a CSINode allows.
func (s *Storage) SetAttachLimits(name string, node *storagev1.CSINode) {
	s.version++
	for _, byNode := range s.attachLimits {
		delete(byNode, name)
	}
	if node == nil {
		return
	}
	for _, driver := range node.Spec.Drivers {
		if driver.Allocatable != nil && driver.Allocatable.Count != nil {
			if s.attachLimits[driver.Name] == nil {
				s.attachLimits[driver.Name] = map[string]int32{}
			}
			s.attachLimits[driver.Name][name] = *driver.Allocatable.Count
		}
	}
}

// Binding is what a claim that waited for its first consumer is to get.
type Binding struct {
	Claim *corev1.PersistentVolumeClaim
	// Volume is nil if one is to be provisioned for Node.
	Volume *corev1.PersistentVolume
	Node   string
}

// Promise makes later attempts count on the bindings, until withdraw is called.
func (s *Storage) Promise(bindings []Binding) (withdraw func()) {
	var made []Binding
	for _, b := range bindings {
		if _, known := s.promises[keyOfClaim(b.Claim)]; !known {
			s.promises[keyOfClaim(b.Claim)], made = b, append(made, b)
			if b.Volume != nil {
				s.promised[b.Volume.Name] = true
			}
			s.version++
		}
	}
	return func() {
		for _, b := range made {
			if delete(s.promises, keyOfClaim(b.Claim)); b.Volume != nil {
				delete(s.promised, b.Volume.Name)
			}
			s.version++
		}
	}
}

func keyOfClaim(claim *corev1.PersistentVolumeClaim) objectKey {
	return objectKey{claim.Namespace, claim.Name}
}

// IsBound tells whether a claim has its volume for good.
func IsBound(claim *corev1.PersistentVolumeClaim) bool {
	_, completed := claim.Annotations[volumehelpers.AnnBindCompleted]
	return claim.Spec.VolumeName != "" && (completed || claim.Status.Phase == corev1.ClaimBound)
}

func (s *Storage) countClaims(pod *Pod, delta int64) {
	for name := range podkind.Claims(pod.object) {
		key := objectKey{pod.object.Namespace, name}
		if s.claimUsers[key] += delta; s.claimUsers[key] == 0 {
			delete(s.claimUsers, key)
		}
		s.claimsOnNode.Add(pod.node.slot, delta)
	}
}
