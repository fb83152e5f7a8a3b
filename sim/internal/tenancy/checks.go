package tenancy

import (
	"maps"
	"math"
	"slices"
	"time"
)

// checkTenants reads the supervisor after each change.
func (p *pod) checkTenants() {
	s, assignments, mains := p.system, p.agent.Assignments(), 0
	for _, assignment := range assignments {
		if assignment.Main {
			mains++
		}
		if len(assignments) > 1 && s.byName[assignment.Tenant].spec.Isolated {
			s.World.Broken("an isolated tenant never shares", "%s is on %s with %v", assignment.Tenant, p.ref, p.agent.Tenants())
		}
	}
	if len(assignments) > 0 && mains != 1 {
		s.World.Broken("a usable pod has exactly one main tenant", "%s has %d among %v", p.ref, mains, p.agent.Tenants())
	}
}

// checkRelease wants a tenant that an unassign call took off to be one that gave the pod up.
func (p *pod) checkRelease(name string, asked bool) {
	if at := slices.Index(p.released, name); at >= 0 {
		p.released = slices.Delete(p.released, at, at+1)
	} else if asked {
		p.system.World.Broken("a release removes the tenant that asked", "%s was taken off %s, which only %v had released", name, p.ref, p.released)
	}
}

func (s *system) checkAtEnd() {
	for _, t := range s.tenants {
		wanted, got, missed := t.account.sum(offered, s.now()), t.account.sum(served, s.now()), t.account.sum(unserved, s.now())
		if math.Abs(wanted-got-missed) > 1e-9*max(1, wanted) {
			s.World.Broken("served and unserved demand add up to what was offered", "%s offered %g core-seconds, with %g served and %g not", t.ref, wanted, got, missed)
		}
	}
	if s.controller == nil || s.running.Err() != nil || !s.controller.Watching() {
		return
	}
	// A creation time is in whole seconds.
	seenBy := s.World.Kernel.Now().Add(-s.World.Scenario.Backends.Kubernetes.CacheLag.Std() - time.Second)
	for _, name := range slices.Sorted(maps.Keys(s.pods)) {
		p := s.pods[name]
		if p.object.DeletionTimestamp == nil && p.object.CreationTimestamp.Time.Before(seenBy) && !s.controller.Accounts(name, p.agent.Tenants()) {
			s.World.Broken("no pool pod is leaked", "the pool does not account for %s, which serves %v", p.ref, p.agent.Tenants())
		}
	}
}
