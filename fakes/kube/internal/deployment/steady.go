package deployment

import appsv1 "k8s.io/api/apps/v1"

// Most syncs follow a pod that came or went, long after the rollout. They only
// add up the counts again, and for that the last sync's findings serve.

func (r *rollout) noteIfSteady() {
	if r.current != nil && size(r.current) == r.replicas && r.sum(size) == r.replicas && r.orphanSets == 0 {
		r.memory.steady = r
		r.ofCurrent.Set(r.current, r.memory)
	}
}

// seeCounts tells whether a write changed no more than the status of a steady Deployment's ReplicaSet.
func (c *controller) seeCounts(old, rs *appsv1.ReplicaSet) bool {
	if !c.sets.SettingStatus() {
		return false
	}
	m := c.ofCurrent.Get(rs)
	if m == nil || m.steady == nil || m.steady.current != old {
		return false
	}
	m.steady.current = rs
	c.recounts.Add(m)
	return true
}

// recount comes after any whole sync that is due, as its queue is served later.
func (c *controller) recount(m *memory) {
	if r := m.steady; r != nil && !c.Closing(r.d.Namespace) {
		r.report(true, false)
	}
}
