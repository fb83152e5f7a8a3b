package usage

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios/traces"
	"github.com/fleetsim/fleetsim/sim/internal/census"
)

// lane is the history of one replica: the series of the pods that followed one
// another in the recording.
type lane struct {
	pool   *lanePool
	series []*series
	source *source
	// holders has more than one pod while the workload has more pods than lanes.
	holders []*pod
	// reserved keeps it for a pod of the same name that has yet to start.
	reserved bool
}

// lanePool is the lanes of one workload.
type lanePool struct {
	lanes []*lane
	// byPod finds the lane with a pod's series, or that a pod of that name last held.
	byPod map[string]*lane
	// vacated are the lanes that pods have left, the earliest first.
	vacated []*lane
}

// takeLane finds a pod its series: the one with its name, or its predecessor's,
// or any of its workload's. It returns nil if there is none.
func (l *Ledger) takeLane(m *matcher, p *pod, workload census.WorkloadID) *source {
	pool := m.pools[workload]
	if pool == nil {
		pool = l.newLanePool(m, workload)
		m.pools[workload] = pool
	}
	chosen := pool.byPod[p.object.Name]
	if chosen == nil {
		if s := l.takeNamed(m, p.object.Namespace, p.object.Name); s != nil || len(pool.lanes) == 0 {
			return s
		}
		chosen = pool.choose(l.census.Replaces(p.object))
	}
	if chosen.source == nil {
		parts := make([]traces.Labeled, len(chosen.series))
		for i, s := range chosen.series {
			parts[i] = s.Labeled
			l.take(s)
		}
		chosen.source = m.feed.newSource(traces.Chain(parts))
	}
	chosen.hold(p)
	return chosen.source
}

func (la *lane) hold(p *pod) {
	pool := la.pool
	la.holders, la.reserved, pool.byPod[p.object.Name], p.lanes[la.source.resource] = append(la.holders, p), false, la, la
	pool.vacated = slices.DeleteFunc(pool.vacated, func(other *lane) bool { return other == la })
}

func (pool *lanePool) choose(replaced *census.Eviction) *lane {
	if replaced != nil {
		if inherited := pool.byPod[replaced.Pod]; inherited != nil && len(inherited.holders) == 0 {
			return inherited
		}
	}
	if len(pool.vacated) > 0 {
		return pool.vacated[0]
	}
	claims := func(la *lane) int {
		if la.reserved {
			return len(la.holders) + 1
		}
		return len(la.holders)
	}
	return slices.MinFunc(pool.lanes, func(a, b *lane) int { return claims(a) - claims(b) })
}

// releaseLanes frees a pod's lanes for its replacement. If that has started already,
// as in a rolling update, it shares a lane, and now gets this one instead.
func (l *Ledger) releaseLanes(p *pod) {
	for r, freed := range p.lanes {
		if freed == nil {
			continue
		}
		p.lanes[r], freed.holders = nil, slices.DeleteFunc(freed.holders, func(other *pod) bool { return other == p })
		if len(freed.holders) > 0 {
			continue
		}
		crowded := slices.MaxFunc(freed.pool.lanes, func(a, b *lane) int { return len(a.holders) - len(b.holders) })
		if last := len(crowded.holders) - 1; last > 0 {
			heir := crowded.holders[last]
			crowded.holders = crowded.holders[:last]
			freed.hold(heir)
			l.want(heir, freed.source)
			l.place(heir)
		} else {
			freed.pool.vacated = append(freed.pool.vacated, freed)
		}
	}
}

func (l *Ledger) newLanePool(m *matcher, workload census.WorkloadID) *lanePool {
	pods := store.Of[corev1.Pod](l.cluster.Store)
	own := slices.DeleteFunc(slices.Clone(m.byPrefix[m.key(workload.Namespace, workload.Name)]), func(s *series) bool {
		if live := pods.Get(workload.Namespace, s.name.Name); live != nil {
			return l.workloadOf(live) != workload
		}
		names := ownerNames(s.name.Name)
		return workload.Kind == "Pod" || slices.ContainsFunc(names[:slices.Index(names, workload.Name)], func(longer string) bool {
			return l.isWorkload(store.Key{Namespace: workload.Namespace, Name: longer})
		})
	})
	slices.SortFunc(own, func(a, b *series) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.name.Name, b.name.Name))
	})
	pool := &lanePool{byPod: map[string]*lane{}}
	for _, s := range own {
		live := pods.Get(workload.Namespace, s.name.Name) != nil
		at := slices.IndexFunc(pool.lanes, func(la *lane) bool { return follows(s, la.series[len(la.series)-1]) && (!live || !la.reserved) })
		if at < 0 {
			at, pool.lanes = len(pool.lanes), append(pool.lanes, &lane{pool: pool})
		}
		la := pool.lanes[at]
		la.series, la.reserved, pool.byPod[s.name.Name] = append(la.series, s), la.reserved || live, la
	}
	return pool
}

// follows allows for the short time that old and new pods overlap in a rollout.
func follows(next, before *series) bool {
	const longestOverlap = 5 * time.Minute
	return next.To > before.To && next.From >= before.To-min(longestOverlap, (before.To-before.From)/10)
}

func (l *Ledger) isWorkload(key store.Key) bool {
	s := l.cluster.Store
	kinds := []*store.Kind{
		store.Of[appsv1.Deployment](s).Kind, store.Of[appsv1.StatefulSet](s).Kind, store.Of[appsv1.DaemonSet](s).Kind, store.Of[batchv1.CronJob](s).Kind,
	}
	return slices.ContainsFunc(kinds, func(kind *store.Kind) bool { return kind.Get(key) != nil })
}
