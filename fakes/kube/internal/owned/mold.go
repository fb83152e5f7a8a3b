package owned

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// Mold holds a template as admission left it, for replicas to share. The zero value is ready.
type Mold struct {
	pod   *corev1.Pod
	err   error
	rules int
}

// Cast returns a pod of the template, or the reason why admission refuses such
// pods; the family is then synced again when that may have changed. The pod shares
// its maps and slices with its siblings. Unless nil, prepare adjusts what they share.
func (c *Controller[P, S]) Cast(f *Family[P, S], mold *Mold, template *corev1.PodTemplateSpec, prepare func(*corev1.Pod)) (*corev1.Pod, error) {
	if mold.pod == nil || mold.rules != c.Env.rules {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: f.Owner.GetNamespace(), GenerateName: f.Owner.GetName() + "-",
				Labels: maps.Clone(template.Labels), Annotations: maps.Clone(template.Annotations), Finalizers: template.Finalizers,
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(f.Owner, c.Owners.GVK)},
			},
			Spec: *template.Spec.DeepCopy(),
		}
		if prepare != nil {
			prepare(pod)
		}
		*mold = Mold{pod: pod, err: c.API.AdmitPod(pod), rules: c.Env.rules}
		if mold.err != nil && !slices.Contains(c.blocked, f) {
			c.blocked = append(c.blocked, f)
		}
	}
	if mold.err != nil {
		return nil, mold.err
	}
	pod := *mold.pod
	return &pod, nil
}

// Hash names a template, in the alphabet of Kubernetes' own hashes but not with their values.
func Hash(template *corev1.PodTemplateSpec, collisions int32) string {
	encoded, _ := template.Marshal() // Generated code, which sorts maps and has no way to fail.
	hash := fnv.New32a()
	hash.Write(binary.LittleEndian.AppendUint32(encoded, uint32(collisions)))
	return rand.SafeEncodeString(strconv.FormatUint(uint64(hash.Sum32()), 10))
}
