package intake

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/scenarios/manifests"
)

// markTwins finds the bare pods that differ only in name. Like a workload's
// replicas, they are then admitted once, and share what was admitted.
func markTwins(items []manifests.Item) {
	firsts := map[string]*corev1.Pod{}
	var encoded []byte
	for i := range items {
		pod, ok := items[i].Object.(*corev1.Pod)
		if !ok || isDumped(pod) || len(pod.OwnerReferences) > 0 {
			continue
		}
		form := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: pod.Labels}, Spec: pod.Spec}
		encoded = append(encoded[:0], make([]byte, form.Size())...)
		if _, err := form.MarshalToSizedBuffer(encoded); err != nil {
			continue
		}
		if items[i].TwinOf = firsts[string(encoded)]; items[i].TwinOf == nil {
			items[i].TwinOf, firsts[string(encoded)] = pod, pod
		}
		pod.Spec, pod.Labels = items[i].TwinOf.Spec, items[i].TwinOf.Labels
	}
}

// create submits an object. A twin still shares its parts with other runs.
func (b *batch) create(item manifests.Item) error {
	pod, _ := item.Object.(*corev1.Pod)
	if item.TwinOf == nil {
		return b.API.Create(item.Object)
	}
	if admitted := b.admitted[item.TwinOf]; admitted != nil {
		return b.API.CreateTwin(pod, admitted)
	}
	pod = pod.DeepCopy()
	err := b.API.Create(pod)
	if err == nil {
		b.admitted[item.TwinOf] = pod
	}
	return err
}
