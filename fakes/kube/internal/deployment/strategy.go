package deployment

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
)

// bounds resolves maxSurge, rounding up, and maxUnavailable, rounding down.
func (r *rollout) bounds() (surge, unavailable int32) {
	update := r.d.Spec.Strategy.RollingUpdate
	if r.d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType || update == nil {
		return 0, 0
	}
	surge, unavailable = owned.Resolve(update.MaxSurge, r.replicas, true), owned.Resolve(update.MaxUnavailable, r.replicas, false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, min(unavailable, r.replicas)
}

func (r *rollout) ceiling() int32 { return r.replicas + r.surge }

func (r *rollout) floor() int32 { return r.replicas - r.unavailable }

func (r *rollout) withSizes(annotations map[string]string) map[string]string {
	return owned.With(annotations, desiredKey, decimal(r.replicas), ceilingKey, decimal(r.ceiling()))
}

func (r *rollout) scale(rs **appsv1.ReplicaSet, replicas int32) {
	desired, _ := annotated(*rs, desiredKey)
	ceiling, _ := annotated(*rs, ceilingKey)
	stale := desired != r.replicas || ceiling != r.ceiling()
	if size(*rs) == replicas && (!stale || replicas == 0) {
		return
	}
	r.edit(rs, func(rs *appsv1.ReplicaSet) {
		if size(rs) != replicas {
			rs.Spec.Replicas, rs.Generation = &replicas, rs.Generation+1
		}
		if stale {
			rs.Annotations = r.withSizes(rs.Annotations)
		}
	})
}

func available(rs *appsv1.ReplicaSet) int32 { return rs.Status.AvailableReplicas }

func (r *rollout) roll() {
	room := max(0, r.ceiling()-r.sum(size))
	if r.current == nil {
		r.createCurrent(min(room, r.replicas))
		return
	}
	if target := min(size(r.current)+room, r.replicas); target != size(r.current) {
		r.scale(&r.current, target)
		return
	}
	// Old pods that do not serve go first, as far as new ones are not missing too.
	allowed := r.sum(size) - r.floor() - (size(r.current) - available(r.current))
	if allowed <= 0 {
		return
	}
	r.shrinkOld(allowed, func(rs *appsv1.ReplicaSet) int32 { return size(rs) - available(rs) })
	r.shrinkOld(r.sum(available)-r.floor(), size)
}

// shrinkOld takes up to total replicas from the old ReplicaSets, oldest first.
func (r *rollout) shrinkOld(total int32, most func(*appsv1.ReplicaSet) int32) {
	for i, rs := range r.old {
		if cut := min(total, most(rs)); cut > 0 {
			r.scale(&r.old[i], size(rs)-cut)
			total -= cut
		}
	}
}

func (r *rollout) recreate() {
	waiting := false
	for i, rs := range r.old {
		pods := r.sets.Family(rs)
		waiting = waiting || size(rs)+pods.Active+pods.Terminating > 0
		r.scale(&r.old[i], 0)
	}
	switch {
	case waiting:
	case r.current == nil:
		r.createCurrent(r.replicas)
	case size(r.current) != r.replicas:
		r.scale(&r.current, r.replicas)
	}
}

func (r *rollout) wasResized() bool {
	return slices.ContainsFunc(r.all(), func(rs *appsv1.ReplicaSet) bool {
		desired, ok := annotated(rs, desiredKey)
		return ok && size(rs) > 0 && desired != r.replicas
	})
}

// resize follows a change of replicas without moving a rollout on.
func (r *rollout) resize() {
	var latest **appsv1.ReplicaSet
	var active []**appsv1.ReplicaSet
	note := func(rs **appsv1.ReplicaSet) {
		if latest = rs; size(*rs) > 0 {
			active = append(active, rs)
		}
	}
	for i := range r.old {
		note(&r.old[i])
	}
	if r.current != nil {
		note(&r.current)
	}
	switch {
	case latest == nil:
	case len(active) == 0:
		r.scale(latest, r.replicas)
	case len(active) == 1:
		r.scale(active[0], r.replicas)
	case r.saturated():
		r.shrinkOld(r.sum(size), size)
	default:
		r.resizeInProportion(active)
	}
}

func (r *rollout) saturated() bool {
	if r.current == nil {
		return false
	}
	desired, _ := annotated(r.current, desiredKey)
	return desired == r.replicas && size(r.current) == r.replicas && available(r.current) == r.replicas
}

// resizeInProportion shares a change among the ReplicaSets of a rollout, which
// come oldest first. The largest takes what rounding leaves.
func (r *rollout) resizeInProportion(active []**appsv1.ReplicaSet) {
	var ceiling int32
	if r.replicas > 0 {
		ceiling = r.ceiling()
	}
	left := ceiling - r.sum(size)
	growing := left > 0
	if growing {
		slices.Reverse(active)
	}
	slices.SortStableFunc(active, func(a, b **appsv1.ReplicaSet) int { return cmp.Compare(size(*b), size(*a)) })
	targets := make([]int32, len(active))
	for i, rs := range active {
		before, ok := annotated(*rs, ceilingKey)
		if !ok || before == 0 {
			before = max(1, r.d.Status.Replicas)
		}
		change := int32((2*int64(size(*rs))*int64(ceiling)+int64(before))/(2*int64(before))) - size(*rs)
		switch {
		case left == 0:
			change = 0
		case growing:
			change = min(change, left)
		default:
			change = max(change, left)
		}
		targets[i], left = size(*rs)+change, left-change
	}
	targets[0] = max(0, targets[0]+left)
	for i, rs := range active {
		r.scale(rs, targets[i])
	}
}
