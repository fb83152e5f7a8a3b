package miginfo

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/compute"
)

func TestRegenerate(t *testing.T) {
	run(t, "what is gone vanishes", func(s *stub) {
		s.add(other, 1, "other-1")
		require.NoError(s.t, s.cache.Regenerate(s.ctx))
		s.called("LMI LMI")
		s.finds("other-1", other)
		s.sleep(time.Minute)
		s.findsNone("pool-x", nil, true)

		s.cache.Unregister(other)
		s.list(pool, "pool-2")
		s.calls = nil
		require.NoError(s.t, s.cache.Regenerate(s.ctx))
		s.called("LMI")
		assert.Equal(s.t, map[compute.Ref]*mig{pool.Sibling("pool-2"): s.cache.migs[pool]}, s.cache.owners)
		assert.Empty(s.t, s.cache.unknown)
	})
	run(t, "a failure leaves the old entries", func(s *stub) {
		require.NoError(s.t, s.cache.Regenerate(s.ctx))
		s.failing = []string{"LMI"}
		require.ErrorIs(s.t, s.cache.Regenerate(s.ctx), errDown)
		s.finds("pool-1", pool)
		s.called("LMI LMI")
	})
	for workers, want := range map[int]time.Duration{1: 10 * time.Second, 4: 3 * time.Second, 10: time.Second} {
		run(t, fmt.Sprint(workers, " workers on ten MIGs"), func(s *stub) {
			for i := range 9 {
				s.add(pool.Sibling(fmt.Sprint("more", i)), 0)
			}
			s.cache.config.ConcurrentRefreshes, s.latency = workers, time.Second
			require.NoError(s.t, s.cache.Regenerate(s.ctx))
			assert.Equal(s.t, []Regeneration{{MIGs: 10, ListedMIGs: 10, MIGTime: want}}, s.regenerations)
		})
	}
}

func TestBulkRegenerate(t *testing.T) {
	for name, c := range map[string]struct {
		actions      *compute.ActionCounts
		vms          []string
		calls        string
		inconsistent int
	}{
		"busy":      {&compute.ActionCounts{Creating: 1}, []string{"vm-1", "vm-2"}, "LIST IL LMI", 0},
		"short":     {&compute.ActionCounts{}, []string{"vm-1"}, "LIST IL LMI", 1},
		"no counts": {nil, nil, "LIST IL LMI", 1},
		"idle":      {&compute.ActionCounts{}, []string{"vm-1", "vm-2"}, "LIST IL", 0},
	} {
		run(t, name, func(s *stub) {
			s.cache.config.BulkListing = true
			s.managers[pool].TargetSize, s.managers[pool].CurrentActions = 2, c.actions
			s.boot(pool, c.vms...)
			require.NoError(s.t, s.cache.Regenerate(s.ctx))
			s.called(c.calls)
			want := []string{"pool-1"}
			if c.calls == "LIST IL" {
				want = c.vms
			}
			assert.Equal(s.t, want, s.names(pool))
			assert.Equal(s.t, c.inconsistent, s.regenerations[0].Inconsistent)
		})
	}
	run(t, "only the inconsistent MIG is asked", func(s *stub) {
		s.cache.config.BulkListing, s.latency = true, time.Second
		s.add(other, 1, "not-asked")
		s.boot(other, "other-1")
		require.NoError(s.t, s.cache.Regenerate(s.ctx))
		s.called("LIST LIST IL IL LMI")
		assert.Equal(s.t, [][]string{{"pool-1"}, {"other-1"}}, [][]string{s.names(pool), s.names(other)})
		assert.Equal(s.t, []Regeneration{{MIGs: 2, ZoneCalls: 4, ListedMIGs: 1, Inconsistent: 1, ZoneTime: 3 * time.Second, MIGTime: time.Second}}, s.regenerations)
	})
	run(t, "one zone fails, and a VM has no creator", func(s *stub) {
		s.add(other, 1)
		s.boot(pool, "pool-1")
		s.vms[pool.Zone] = append(s.vms[pool.Zone], &compute.Instance{Name: "loner"})
		s.failing = []string{"IL r-b"}
		listing, err := s.cache.listZones(s.ctx)
		require.ErrorIs(s.t, err, errDown)
		s.called("IL IL")
		assert.Equal(s.t, map[compute.Ref][]*compute.Instance{pool: s.vms[pool.Zone][:1], {}: s.vms[pool.Zone][1:]}, listing.byMIG)
	})
}

func TestStateCounts(t *testing.T) {
	none := countStates(&compute.InstanceGroupManager{TargetSize: 10})
	assert.Nil(t, none)
	assert.Equal(t, &StateCounts{Running: 10}, countStates(&compute.InstanceGroupManager{TargetSize: 10, CurrentActions: &compute.ActionCounts{}}))
	assert.Equal(t, &StateCounts{Creating: 19, Deleting: 9, Running: 11}, countStates(&compute.InstanceGroupManager{
		TargetSize: 30, CurrentActions: &compute.ActionCounts{Abandoning: 2, Creating: 3, CreatingWithoutRetries: 5, Deleting: 7, Recreating: 11},
	}))
	assert.Equal(t, []bool{false, false, false, true}, []bool{
		none.agreeWith(0), none.agreeWith(2), (&StateCounts{2, 3, 4}).agreeWith(2), (&StateCounts{Running: 2}).agreeWith(2),
	})
	assert.Equal(t, []bool{false, true, true, false}, []bool{
		none.Busy(), (&StateCounts{Creating: 2}).Busy(), (&StateCounts{Deleting: 1}).Busy(), (&StateCounts{Running: 3}).Busy(),
	})
}
