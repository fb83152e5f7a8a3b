package pd

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// restore takes the members and stores of a dumped status, and backdates each
// silence so that the API says what the status does.
func (g *Group) restore(cluster *tidbapi.TidbCluster) {
	now, config := g.fake.kernel.Now(), &g.fake.config
	members := cluster.Status.PD.Members
	for _, name := range slices.Sorted(maps.Keys(members)) {
		member := members[name]
		member.Name = name
		s := g.restoreServer(tidbapi.PD, member.ID, member.PodName())
		if s.name = name; !member.Health {
			s.brokenAt, s.silentSince = member.LastTransitionTime.Time, now.Add(-config.HealthLag.Std())
		}
		if name == cluster.Status.PD.Leader.Name {
			g.leader = s
		}
	}
	for _, component := range []tidbapi.Component{tidbapi.TiKV, tidbapi.TiFlash} {
		status := cluster.StatusOf(component)
		for _, id := range slices.Sorted(maps.Keys(status.Stores)) {
			g.restoreState(g.restoreServer(component, id, status.Stores[id].PodName), status.Stores[id], now)
		}
		for _, id := range slices.Sorted(maps.Keys(status.TombstoneStores)) {
			g.restoreServer(component, id, status.TombstoneStores[id].PodName).removed = true
		}
	}
	g.planNext(now)
}

func (g *Group) restoreServer(component tidbapi.Component, id, pod string) *server {
	// Member ids are random 64-bit numbers, too large to count on from.
	if number, err := strconv.ParseUint(id, 10, 48); err == nil {
		g.lastID = max(g.lastID, number)
	}
	s := &server{component: component, id: id, name: pod, pod: pod, disk: g.diskOf(component, pod), silentSince: g.fake.kernel.Now()}
	g.servers = append(g.servers, s)
	return s
}

func (g *Group) restoreState(s *server, dumped tidbapi.Store, now time.Time) {
	since := cmp.Or(dumped.LastTransitionTime.Time, now)
	if since.After(now) {
		since = now
	}
	switch dumped.State {
	case tidbapi.Disconnected:
		s.brokenAt, s.silentSince = since, since.Add(-g.fake.config.DisconnectedAfter.Std())
	case tidbapi.Down:
		s.brokenAt, s.silentSince = since, since.Add(-g.downAfter)
	case tidbapi.Offline:
		s.deletedAt = now
	}
}
