package pd

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// Group is the PD of one cluster.
type Group struct {
	fake *Fake
	key  store.Key
	// external is set for a cluster that has no PD of its own, and joins one outside.
	external    bool
	maxReplicas int
	downAfter   time.Duration

	serving map[string]process
	// servers holds members and stores in the order they joined, removed ones too.
	servers []*server
	leader  *server
	lastID  uint64
	timer   *kernel.Timer
}

// process is a pod that serves.
type process struct {
	component  tidbapi.Component
	disk       types.UID
	readySince time.Time
}

// server is a member or a store. Its identity lives on its disk.
type server struct {
	component     tidbapi.Component
	id, name, pod string
	// disk is empty for a dumped server whose claim has yet to be seen.
	disk types.UID
	up   bool
	// silentSince means nothing while it is up.
	silentSince time.Time
	// brokenAt is when a dump says that it failed. A pod that has been Ready since
	// before then is the broken process, and does not bring it back.
	brokenAt time.Time
	// The times at which a store's leaders began to leave, and its data; or zero.
	evictedAt, deletedAt time.Time
	removed              bool
}

// Server is the truth about a member or a store.
type Server struct {
	Pod string
	Up  bool
}

// Servers lists the component's current members or stores.
func (g *Group) Servers(component tidbapi.Component) []Server {
	var servers []Server
	for _, s := range g.servers {
		if s.component == component && !s.removed {
			servers = append(servers, Server{Pod: s.pod, Up: s.up})
		}
	}
	return servers
}

// Quorum tells whether a majority of the current members are really up.
func (g *Group) Quorum() bool {
	return g.external || tidbapi.Majority(g.count(tidbapi.PD, func(s *server) bool { return s.up }))
}

func (g *Group) count(component tidbapi.Component, matches func(*server) bool) (matching, all int) {
	for _, s := range g.servers {
		if s.component == component && !s.removed {
			if all++; matches(s) {
				matching++
			}
		}
	}
	return matching, all
}

func (g *Group) configure(cluster *tidbapi.TidbCluster) {
	config, _ := cluster.PDConfig()
	g.external, g.maxReplicas = cluster.Spec.PD == nil, config.MaxReplicas
	g.downAfter = cmp.Or(config.MaxStoreDownTime, g.fake.config.DownAfter.Std())
}

func (g *Group) diskOf(component tidbapi.Component, pod string) types.UID {
	if claim := g.fake.claims.Get(g.key.Namespace, component.DataClaim(pod)); claim != nil {
		return claim.UID
	}
	return ""
}

// settle works out what follows from the pods that serve and the time, and tells everyone.
func (g *Group) settle() {
	if g.fake.groups[g.key] != g {
		return
	}
	now := g.fake.kernel.Now()
	strangers := maps.Clone(g.serving)
	for _, s := range g.servers {
		p, serves := g.serving[s.pod]
		if serves && s.disk == "" && !s.removed {
			s.disk = p.disk
		}
		own := serves && p.disk == s.disk
		if up := own && !s.removed && !p.readySince.Before(s.brokenAt); up != s.up {
			s.up, s.silentSince = up, now
		}
		// A removed server's disk cannot join again, nor a new disk take a name in use.
		if own || !s.removed {
			delete(strangers, s.pod)
		}
	}
	g.admit(strangers, true)
	g.admit(strangers, false)
	g.elect()
	g.bury(now)
	g.planNext(now)
	g.fake.announce(g.key)
}

// admit lets new members, or new stores, join. The first member founds the cluster.
func (g *Group) admit(strangers map[string]process, members bool) {
	for _, pod := range slices.Sorted(maps.Keys(strangers)) {
		p := strangers[pod]
		founds := members && len(g.Servers(tidbapi.PD)) == 0
		if (p.component == tidbapi.PD) == members && (founds || g.Quorum()) {
			g.lastID++
			g.servers = append(g.servers, &server{
				component: p.component, id: strconv.FormatUint(g.lastID, 10), name: pod, pod: pod, disk: p.disk, up: true,
			})
		}
	}
}

func (g *Group) elect() {
	// A dumped leader keeps its place while the pods start.
	if l := g.leader; l != nil && !l.removed && (l.up || g.fake.kernel.Settling()) {
		return
	}
	g.leader = nil
	if at := slices.IndexFunc(g.servers, func(s *server) bool { return s.component == tidbapi.PD && s.up }); at >= 0 {
		g.leader = g.servers[at]
	}
}

// bury makes tombstones of the deleted stores whose data has had time, and somewhere, to go.
func (g *Group) bury(now time.Time) {
	for _, s := range g.servers {
		if s.removed || s.deletedAt.IsZero() || now.Before(s.deletedAt.Add(g.fake.config.TombstoneAfter.Std())) || !g.Quorum() {
			continue
		}
		takers, _ := g.count(tidbapi.TiKV, func(other *server) bool { return other.up && other.deletedAt.IsZero() })
		if s.component != tidbapi.TiKV || takers >= g.maxReplicas {
			s.removed, s.up = true, false
		}
	}
}

// planNext sets the timer for the next time at which the API's answers change by themselves.
func (g *Group) planNext(now time.Time) {
	config := &g.fake.config
	var next time.Duration
	consider := func(since time.Time, period time.Duration) {
		if wait := since.Add(period).Sub(now); !since.IsZero() && wait > 0 && (next == 0 || wait < next) {
			next = wait
		}
	}
	for _, s := range g.servers {
		switch {
		case s.removed:
			continue
		case !s.up && s.component == tidbapi.PD:
			consider(s.silentSince, config.HealthLag.Std())
		case !s.up:
			consider(s.silentSince, config.DisconnectedAfter.Std())
			consider(s.silentSince, g.downAfter)
		}
		consider(s.evictedAt, config.LeaderEviction.Std())
		consider(s.deletedAt, config.TombstoneAfter.Std())
	}
	if g.timer.Stop(); next > 0 {
		g.timer = g.fake.kernel.After(next, g.settle)
	}
}
