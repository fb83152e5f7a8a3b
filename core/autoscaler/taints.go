package autoscaler

import (
	"context"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/compute"
)

func (a *autoscaler) withTaint(n *node, key string, effect corev1.TaintEffect, wanted bool) *corev1.Node {
	object := n.object.DeepCopy()
	object.Spec.Taints = slices.DeleteFunc(object.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
	if wanted {
		object.Spec.Taints = append(object.Spec.Taints, corev1.Taint{Key: key, Effect: effect, Value: strconv.FormatInt(a.Clock.Now().Unix(), 10)})
	}
	return object
}

func (a *autoscaler) setHardTaint(ctx context.Context, n *node, wanted bool) error {
	object := a.withTaint(n, compute.ToBeDeletedTaint, corev1.TaintEffectNoSchedule, wanted)
	if a.Config.CordonNodeBeforeTerminating {
		object.Spec.Unschedulable = wanted
	}
	return a.Client.Update(ctx, object)
}

// liftStrayTaints frees the nodes whose removal failed, or was begun before a
// restart. What fails here is tried again next loop.
func (a *autoscaler) liftStrayTaints(ctx context.Context) {
	for _, n := range a.down.barred.sorted() {
		if !n.condemned && !n.dismissed {
			_ = a.setHardTaint(ctx, n, false)
		}
	}
}

// updateSoftTaints spends its budget on lifting taints first.
func (a *autoscaler) updateSoftTaints(ctx context.Context) {
	d, lift, add := &a.down, nodeSet{}, nodeSet{}
	for n := range d.marked {
		lift.set(n, !d.unneeded.has(n) && !n.condemned)
	}
	for n := range d.unneeded {
		add.set(n, !d.marked.has(n))
	}
	wrong, deadline := append(lift.sorted(), add.sorted()...), a.Clock.Now().Add(a.Config.MaxBulkSoftTaintTime.Std())
	for _, n := range wrong[:min(len(wrong), a.Config.MaxBulkSoftTaintCount)] {
		if a.Clock.Now().After(deadline) {
			return
		}
		_ = a.Client.Update(ctx, a.withTaint(n, compute.CandidateTaint, corev1.TaintEffectPreferNoSchedule, add.has(n)))
	}
}
