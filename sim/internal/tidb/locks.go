package tidb

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/tidbcluster/cache"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/record"
)

// hold is one stay of the scheduling lock on one claim.
type hold struct {
	cache.Group
	holder       string
	since, until time.Duration
	released     bool
	// blocked holds when each pod was first refused because of it.
	blocked map[string]time.Duration
}

func (s *system) observeLocks() {
	claims := store.Of[corev1.PersistentVolumeClaim](s.Store)
	claims.Observe(s.seeClaim)
	for _, claim := range claims.List() {
		s.seeClaim(nil, claim)
	}
}

func (s *system) seeClaim(old, claim *corev1.PersistentVolumeClaim) {
	was, is := old != nil && tidbapi.IsLocked(old), claim != nil && tidbapi.IsLocked(claim)
	if was == is {
		return
	}
	if claim == nil {
		claim = old
	}
	component, holder, _ := strings.Cut(claim.Name, "-")
	name, _, _ := strings.Cut(holder, "-"+component+"-"+holder[strings.LastIndexByte(holder, '-')+1:])
	group := cache.Group{Cluster: store.Key{Namespace: claim.Namespace, Name: name}, Component: tidbapi.Component(component)}
	if is {
		s.held[group] = append(s.held[group], &hold{Group: group, holder: holder, since: s.now(), blocked: map[string]time.Duration{}})
	} else if at := s.holdOf(group, holder); at >= 0 {
		h := s.held[group][at]
		s.held[group] = slices.Delete(s.held[group], at, at+1)
		if h.until, h.released = s.now(), true; h.until > h.since {
			s.holds = append(s.holds, h)
		}
	}
}

func (s *system) holdOf(group cache.Group, holder string) int {
	return slices.IndexFunc(s.held[group], func(h *hold) bool { return h.holder == holder })
}

// Blocked implements haplacement.Observer.
func (s *system) Blocked(group cache.Group, pod, holder string) {
	if at := s.holdOf(group, holder); at >= 0 {
		if _, known := s.held[group][at].blocked[pod]; !known {
			s.held[group][at].blocked[pod] = s.now()
		}
	}
}

// GaveUp implements haplacement.Observer.
func (s *system) GaveUp(group cache.Group, holder string) {
	d, ok := s.databases.Lookup(group.Cluster.String())
	if !ok || d.gaveUpLock[holder] {
		return
	}
	d.gaveUpLock[holder] = true
	s.Record(record.Entry{
		Kind: lockGivenUp, Subject: record.Pod(group.Cluster.Namespace, holder),
		Workload: group.Cluster.String() + "-" + string(group.Component),
	})
	s.Warn("TidbCluster %s: a %s pod that was not placed gave up the scheduling lock. The operator would have stalled there; "+
		"to see how, set controllers.haPlacement.holdLockOnFailure to true", group.Cluster, group.Component)
}

// allHolds lists the holds that lasted any time, the longest first.
func (s *system) allHolds() []*hold {
	all := slices.Clone(s.holds)
	for _, open := range s.held {
		for _, h := range open {
			h.until = s.now()
			all = append(all, h)
		}
	}
	slices.SortFunc(all, func(a, b *hold) int {
		return cmp.Or(cmp.Compare(b.until-b.since, a.until-a.since), cmp.Compare(a.since, b.since),
			store.CompareKeys(a.Cluster, b.Cluster), cmp.Compare(a.holder, b.holder))
	})
	return all
}
