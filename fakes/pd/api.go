package pd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/tidbcluster"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/fakes/faults"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Operations are the calls that a fault can hit.
var Operations = []string{"Members", "Stores", "TransferLeader", "DeleteMember", "EvictLeaders", "DeleteStore"}

var errInjected = errors.New("PD: 500 Internal Server Error")

type watcher struct {
	ctx     context.Context
	changed func(cluster store.Key)
}

// Watch implements tidbcluster.PD.
func (f *Fake) Watch(ctx context.Context, changed func(cluster store.Key)) {
	f.watchers = append(slices.DeleteFunc(f.watchers, func(w watcher) bool { return w.ctx.Err() != nil }), watcher{ctx, changed})
}

func (f *Fake) announce(cluster store.Key) {
	f.observer(cluster)
	for _, w := range f.watchers {
		if w.ctx.Err() == nil {
			w.changed(cluster)
		}
	}
}

func (f *Fake) call(operation string, cluster store.Key) (*Group, error) {
	if f.faults.Check(operation) != faults.Pass {
		return nil, errInjected
	}
	g := f.Group(cluster)
	// While time 0 is built, a dumped cluster's healthy members are about to be up.
	if g == nil || !g.Quorum() && (!f.kernel.Settling() || !tidbapi.Majority(g.count(tidbapi.PD, g.looksHealthy))) {
		return nil, tidbcluster.ErrNoQuorum
	}
	return g, nil
}

func (g *Group) passed(since time.Time, period time.Duration) bool {
	return !since.IsZero() && !g.fake.kernel.Now().Before(since.Add(period))
}

func (g *Group) looksHealthy(s *server) bool {
	return s.up || !g.passed(s.silentSince, g.fake.config.HealthLag.Std())
}

func (g *Group) stateOf(s *server) tidbapi.StoreState {
	switch {
	case s.removed:
		return tidbapi.Tombstone
	case !s.deletedAt.IsZero():
		return tidbapi.Offline
	case !s.up && g.passed(s.silentSince, g.downAfter):
		return tidbapi.Down
	case !s.up && g.passed(s.silentSince, g.fake.config.DisconnectedAfter.Std()):
		return tidbapi.Disconnected
	default:
		return tidbapi.Up
	}
}

// Members implements tidbcluster.PD.
func (f *Fake) Members(_ context.Context, cluster store.Key) ([]tidbcluster.Member, error) {
	g, err := f.call("Members", cluster)
	if err != nil {
		return nil, err
	}
	var members []tidbcluster.Member
	for _, s := range g.servers {
		if s.component == tidbapi.PD && !s.removed {
			members = append(members, tidbcluster.Member{ID: s.id, Name: s.name, Healthy: g.looksHealthy(s), Leader: s == g.leader})
		}
	}
	return members, nil
}

// Stores implements tidbcluster.PD.
func (f *Fake) Stores(_ context.Context, cluster store.Key) ([]tidbcluster.Store, error) {
	g, err := f.call("Stores", cluster)
	if err != nil {
		return nil, err
	}
	var stores []tidbcluster.Store
	for _, s := range g.servers {
		if s.component.HasStores() {
			leads := s.up && s.component == tidbapi.TiKV && !g.passed(s.evictedAt, f.config.LeaderEviction.Std())
			stores = append(stores, tidbcluster.Store{ID: s.id, Pod: s.pod, Component: s.component, State: g.stateOf(s), Leads: leads})
		}
	}
	return stores, nil
}

// change makes one write to the member of that name, or the store of that id.
func (f *Fake) change(operation string, cluster store.Key, target string, write func(*Group, *server) error) error {
	g, err := f.call(operation, cluster)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(g.servers, func(s *server) bool {
		return !s.removed && (s.component == tidbapi.PD && s.name == target || s.component.HasStores() && s.id == target)
	})
	if at < 0 {
		return fmt.Errorf("%s: %w", target, errNotFound)
	}
	defer g.settle()
	return write(g, g.servers[at])
}

var errNotFound = errors.New("PD has no such member or store")

// TransferLeader implements tidbcluster.PD.
func (f *Fake) TransferLeader(_ context.Context, cluster store.Key, member string) error {
	return f.change("TransferLeader", cluster, member, func(g *Group, s *server) error {
		if !s.up {
			return fmt.Errorf("%s does not answer", member)
		}
		g.leader = s
		return nil
	})
}

// DeleteMember implements tidbcluster.PD. Like etcd, it refuses to leave the rest
// without a majority.
func (f *Fake) DeleteMember(_ context.Context, cluster store.Key, member string) error {
	err := f.change("DeleteMember", cluster, member, func(g *Group, s *server) error {
		left, all := g.count(tidbapi.PD, func(other *server) bool { return other.up && other != s })
		if all > 1 && !tidbapi.Majority(left, all-1) {
			return errors.New("etcdserver: unhealthy cluster")
		}
		s.removed = true
		return nil
	})
	if errors.Is(err, errNotFound) {
		return nil
	}
	return err
}

// EvictLeaders implements tidbcluster.PD.
func (f *Fake) EvictLeaders(_ context.Context, cluster store.Key, id string) error {
	return f.change("EvictLeaders", cluster, id, func(_ *Group, s *server) error {
		f.begin(&s.evictedAt)
		return nil
	})
}

// DeleteStore implements tidbcluster.PD.
func (f *Fake) DeleteStore(_ context.Context, cluster store.Key, id string) error {
	return f.change("DeleteStore", cluster, id, func(_ *Group, s *server) error {
		f.begin(&s.deletedAt)
		return nil
	})
}

func (f *Fake) begin(since *time.Time) {
	if since.IsZero() {
		*since = f.kernel.Now()
	}
}
