package deployment

import (
	appsv1 "k8s.io/api/apps/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
)

// Most syncs follow a pod that came or went, long after the rollout. They only
// add up the counts again, and for that the last sync's findings serve.

func (r *rollout) noteIfSteady() {
	if r.current != nil && size(r.current) == r.replicas && r.sum(size) == r.replicas && r.orphanSets == 0 {
		r.memory.steady = r
		r.ofCurrent.Set(r.current, r.memory)
		r.grantLeeway()
	}
}

// grantLeeway spares the writes of counts that nobody reads and that change no condition.
func (r *rollout) grantLeeway() {
	done := r.complete() || r.condition(appsv1.DeploymentProgressing).Reason == reasonComplete && r.status.Replicas == r.status.UpdatedReplicas
	if r.unread && done && r.status.AvailableReplicas >= r.floor() {
		r.sets.Family(r.current).Leeway = owned.Leeway{Granted: true, Floor: r.floor()}
	}
}

func (c *controller) catchUp() {
	if !c.unread {
		return
	}
	c.unread = false
	for _, rs := range c.sets.Owners.List() {
		c.sets.CatchUp(rs)
	}
	c.recounts.ServeNow()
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
		r.grantLeeway()
	}
}
