package store

import (
	"encoding/binary"
	"errors"
	"strconv"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/draw"
)

// Timestamp is the present as the API stores it, in whole seconds.
func (s *Store) Timestamp() metav1.Time {
	return metav1.Time{Time: s.kernel.Now().Truncate(time.Second)}
}

// Identify fills in a generated name, UID and creation time where they are
// missing, so a dumped object keeps its own.
func (k *Kind) Identify(obj Object) {
	if obj.GetName() == "" && obj.GetGenerateName() != "" {
		obj.SetName(k.generateName(obj.GetNamespace(), obj.GetGenerateName()))
	}
	if obj.GetUID() == "" {
		obj.SetUID(k.newUID(KeyOf(obj)))
	}
	if created := obj.GetCreationTimestamp(); created.IsZero() {
		obj.SetCreationTimestamp(k.store.Timestamp())
	}
}

// Create identifies and stores obj, which the caller must not change afterwards.
func (k *Kind) Create(obj Object) error {
	k.Identify(obj)
	key := KeyOf(obj)
	if key.Name == "" {
		return apierrors.NewBadRequest(k.GVK.Kind + " needs a name or a generateName")
	}
	if _, taken := k.rows[key]; taken {
		return apierrors.NewAlreadyExists(k.Resource, key.Name)
	}
	if err := k.store.countObject(); err != nil {
		return err
	}
	r := &row{key: key}
	r.notes, k.rows[key], k.recent = r.room[:], r, r
	k.order, k.sorted = append(k.order, r), false
	k.commit(r, obj)
	return nil
}

func (k *Kind) generateName(namespace, prefix string) string {
	const longestPrefix, suffixLength = 58, 5
	prefix = prefix[:min(len(prefix), longestPrefix)]
	names := k.store.draws.Stream(namespace, prefix)
	for {
		if name := prefix + names.Suffix(suffixLength); k.rows[Key{Namespace: namespace, Name: name}] == nil {
			return name
		}
	}
}

// newUID depends on the revision, so that a name used again is a new object.
// Key draws by name, never by UID.
func (k *Kind) newUID(key Key) types.UID {
	var id uuid.UUID
	high := k.store.draws.Hash(key.Namespace, key.Name)
	binary.BigEndian.PutUint64(id[:8], high)
	binary.BigEndian.PutUint64(id[8:], draw.Mix(high+k.store.revision))
	return types.UID(id.String())
}

// ErrStale is the cause of a conflict over a resourceVersion.
var ErrStale = errors.New("the object has been modified; please apply your changes to the latest version and try again")

// Update replaces the stored object with obj, which the caller must not change
// afterwards. A resourceVersion that is set must be the stored one. An object
// that is being deleted goes once it has no finalizer and no grace period.
func (k *Kind) Update(obj Object) error {
	r := k.find(KeyOf(obj))
	if r == nil {
		return apierrors.NewNotFound(k.Resource, obj.GetName())
	}
	if obj == r.object {
		panic("store: a stored object was changed in place")
	}
	if version := obj.GetResourceVersion(); version != "" && version != r.object.GetResourceVersion() {
		return apierrors.NewConflict(k.Resource, obj.GetName(), ErrStale)
	}
	if err := k.countWrite(r); err != nil {
		return err
	}
	k.commit(r, obj)
	if Finalized(obj) {
		k.Remove(r.key)
	}
	return nil
}

// Finalized tells whether obj is being deleted and nothing holds it any longer.
func Finalized(obj Object) bool {
	if obj.GetDeletionTimestamp() == nil || len(obj.GetFinalizers()) > 0 {
		return false
	}
	if namespace, ok := obj.(*corev1.Namespace); ok && len(namespace.Spec.Finalizers) > 0 {
		return false
	}
	grace := obj.GetDeletionGracePeriodSeconds()
	return grace == nil || *grace == 0
}

// Remove drops an object at once, finalizers or not, and tells whether it was there.
func (k *Kind) Remove(key Key) bool {
	r := k.find(key)
	if r == nil {
		return false
	}
	delete(k.rows, key)
	k.store.objects, k.recent = k.store.objects-1, nil
	k.commit(r, nil)
	if r.notes, r.room = nil, [len(r.room)]any{}; len(k.order) > 2*len(k.rows) {
		k.dropRemoved()
	}
	return true
}

func (k *Kind) commit(r *row, current Object) {
	k.store.revision++
	k.revision = k.store.revision
	if current != nil {
		current.SetResourceVersion(strconv.FormatUint(k.store.revision, 10))
	}
	old := r.object
	r.object = current
	for _, index := range k.indexes {
		index.move(r, old, current)
	}
	k.moveOnNode(r, old, current)
	k.written = written{r, old}
	k.announce(old, current)
	k.written = written{}
}
