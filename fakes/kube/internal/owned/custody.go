package owned

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/unchanged"
)

// keeper is a Controller of any kind.
type keeper interface {
	// familyOf is nil for an owner of another kind.
	familyOf(owner *metav1.OwnerReference) guardian
	offer(orphan *corev1.Pod)
}

// guardian is a Family of any kind.
type guardian interface {
	// see takes a nil old as the pod joins, and a nil pod as it leaves.
	see(m *member, old, pod *corev1.Pod)
}

func controllerOf(pod *corev1.Pod) *metav1.OwnerReference {
	if pod == nil {
		return nil
	}
	return metav1.GetControllerOfNoCopy(pod)
}

// seePod hands a change to the family that has the pod, and moves it when its controller changes.
func (e *Env) seePod(old, pod *corev1.Pod) {
	var m *member
	if old != nil {
		m = e.members.Get(old)
	}
	if m != nil && pod != nil && unchanged.List(old.OwnerReferences, pod.OwnerReferences) {
		m.family.see(m, old, pod)
		return
	}
	before, after := controllerOf(old), controllerOf(pod)
	if m != nil && after != nil && after.UID == before.UID && after.Kind == before.Kind {
		m.family.see(m, old, pod)
		return
	}
	if m != nil {
		m.family.see(m, old, nil)
		e.members.Set(old, nil)
	}
	if after != nil {
		e.join(pod, after)
	}
	e.seeOrphan(old, pod, old != nil && before == nil, pod != nil && after == nil)
}

func (e *Env) join(pod *corev1.Pod, owner *metav1.OwnerReference) {
	for _, k := range e.keepers {
		if family := k.familyOf(owner); family != nil {
			m := &member{family: family}
			e.members.Set(pod, m)
			family.see(m, nil, pod)
			return
		}
	}
}

func (e *Env) seeOrphan(old, pod *corev1.Pod, was, is bool) {
	switch {
	case was && !is:
		e.orphans[old.Namespace]--
	case is && !was:
		e.orphans[pod.Namespace]++
	}
	if is && (!was || !unchanged.Labels(old.Labels, pod.Labels)) {
		for _, k := range e.keepers {
			k.offer(pod)
		}
	}
}
