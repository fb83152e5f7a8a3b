package miginfo

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/units"
)

func TestRefreshKeepsToTheMinimumWait(t *testing.T) {
	for _, c := range []struct {
		age   time.Duration
		calls string
	}{{0, "LMI"}, {90 * time.Minute, "LMI"}, {30 * time.Minute, ""}} {
		run(t, fmt.Sprint("age ", c.age), func(s *stub) {
			s.cache.config.MinRefreshWait = units.Hour
			m, began := s.cache.migs[pool], s.kernel.Now()
			if c.age > 0 {
				require.NoError(s.t, s.cache.list(s.ctx, m))
				s.sleep(c.age)
			}
			s.list(pool, "pool-2")
			s.calls = nil
			_, err := s.cache.refresh(s.ctx, m)
			require.NoError(s.t, err)
			s.called(c.calls)
			names, stamp := []string{"pool-2"}, s.kernel.Now()
			if c.calls == "" {
				names, stamp = []string{"pool-1"}, began
			}
			assert.Equal(s.t, names, s.names(pool))
			assert.Equal(s.t, stamp, m.listedAt)
		})
	}
}

func TestTwoAbsentInstances(t *testing.T) {
	for _, c := range []struct {
		wait, gap time.Duration
		calls     string
		second    error
	}{
		{0, 0, "LIST LMI LMI", nil},
		{5 * time.Second, 10 * time.Millisecond, "LIST LMI", errTryLater},
		{10 * time.Millisecond, 11 * time.Millisecond, "LIST LMI LMI", nil},
	} {
		run(t, fmt.Sprint("wait ", c.wait), func(s *stub) {
			s.cache.config.MinRefreshWait = units.Duration(c.wait)
			s.findsNone("pool-x", nil, true)
			s.sleep(c.gap)
			s.findsNone("pool-y", c.second, c.second == nil)
			s.called(c.calls)
		})
	}
}

func (s *stub) finds(name string, want compute.Ref) {
	s.t.Helper()
	mig, found, err := s.cache.MIGOf(s.ctx, want.Sibling(name))
	require.NoError(s.t, err)
	assert.True(s.t, found)
	assert.Equal(s.t, want, mig)
}

func (s *stub) findsNone(name string, wantErr error, marked bool) {
	s.t.Helper()
	_, found, err := s.cache.MIGOf(s.ctx, pool.Sibling(name))
	require.ErrorIs(s.t, err, wantErr)
	assert.False(s.t, found)
	assert.Equal(s.t, marked, s.cache.unknown[pool.Sibling(name)])
}

func TestMIGOf(t *testing.T) {
	named := func(name string, test func(s *stub)) {
		run(t, name, func(s *stub) {
			_, err := s.cache.BaseName(s.ctx, pool)
			require.NoError(s.t, err)
			s.calls = nil
			test(s)
		})
	}
	named("listed, and then cached", func(s *stub) {
		s.finds("pool-1", pool)
		s.called("LMI")
		s.cache.Expire()
		s.finds("pool-1", pool)
		s.called("")
	})
	named("its MIG is unregistered", func(s *stub) {
		s.finds("pool-1", pool)
		s.cache.Unregister(pool)
		s.findsNone("pool-1", errUnregistered, false)
		s.findsNone("pool-1", errUnregistered, false)
		s.called("LMI")
	})
	named("not listed, and then marked", func(s *stub) {
		s.findsNone("pool-2", nil, true)
		s.called("LMI")
		s.cache.Expire()
		s.findsNone("pool-2", nil, true)
		s.called("")
	})
	named("a listing clears the mark", func(s *stub) {
		s.findsNone("pool-2", nil, true)
		s.list(pool, "pool-2")
		require.NoError(s.t, s.cache.Relist(s.ctx))
		s.finds("pool-2", pool)
	})
	named("no base name matches at a dash", func(s *stub) {
		s.findsNone("poolside-1", nil, false)
		s.called("")
	})
	named("the listing fails", func(s *stub) {
		s.failing = []string{"LMI"}
		s.findsNone("pool-1", errDown, false)
		s.called("LMI")
		assert.Equal(s.t, []compute.Ref{pool}, s.issues)
	})
	run(t, "the zone's list is empty", func(s *stub) {
		s.unlisted = true
		s.finds("pool-1", pool)
		s.called("LIST GET LMI")
	})
	run(t, "a failed base name is an error", func(s *stub) {
		s.failing = []string{"LIST", "GET"}
		s.findsNone("pool-1", errDown, false)
		s.called("LIST GET")
	})
	run(t, "the longest base name wins", func(s *stub) {
		s.add(pool.Sibling("pool-b"), 1, "pool-b-x1")
		s.finds("pool-b-x1", pool.Sibling("pool-b"))
		s.called("LIST LMI")
	})
	run(t, "a new instance is found once the wait is over", func(s *stub) {
		s.finds("pool-1", pool)
		s.list(pool, "pool-1", "pool-2")
		s.findsNone("pool-2", errTryLater, false)
		s.sleep(5 * time.Second)
		s.finds("pool-2", pool)
	})
}

func TestInstances(t *testing.T) {
	run(t, "a miss, and a hit an hour later", func(s *stub) {
		for _, calls := range []string{"LMI", ""} {
			instances, err := s.cache.Instances(s.ctx, pool)
			require.NoError(s.t, err)
			assert.Equal(s.t, []Instance{{Name: "pool-1"}}, instances)
			s.called(calls)
			s.sleep(time.Hour)
		}
	})
	run(t, "a failure is not stored", func(s *stub) {
		s.failing = []string{"LMI"}
		for range 2 {
			_, err := s.cache.Instances(s.ctx, pool)
			require.ErrorIs(s.t, err, errDown)
			s.called("LMI")
		}
	})
}

func TestStatesAndFailures(t *testing.T) {
	for _, c := range []struct {
		action compute.Action
		status compute.Status
		codes  []string
		want   Instance
	}{
		{"VERIFYING", "", []string{"QUOTA"}, Instance{}},
		{compute.ActionAbandoning, "", nil, Instance{State: Deleting}},
		{compute.ActionRecreating, "", []string{"ZONE_RESOURCE_POOL_EXHAUSTED"}, Instance{State: Creating, Failure: &Failure{"RESOURCE_POOL_EXHAUSTED", "m0", true}}},
		{compute.ActionCreating, "", []string{"CPU_QUOTA", "IP_SPACE_EXHAUSTED", "ODD"}, Instance{State: Creating, Failure: &Failure{"IP_SPACE_EXHAUSTED", "m0; m1; m2", false}}},
		{compute.ActionCreating, compute.StatusStaging, []string{"ODD"}, Instance{State: Creating, Failure: &Failure{"OTHER", "m0", false}}},
		{compute.ActionCreating, compute.StatusRunning, []string{"ODD"}, Instance{State: Creating}},
	} {
		managed := &compute.ManagedInstance{CurrentAction: c.action, InstanceStatus: c.status}
		for i, code := range c.codes {
			managed.LastAttempt.Errors = append(managed.LastAttempt.Errors, compute.ErrorDetail{Code: code, Message: fmt.Sprint("m", i)})
		}
		assert.Equal(t, c.want, fromManaged(managed))
	}
	assert.Equal(t, []State{Creating, Deleting, Running}, []State{stateOfStatus("PROVISIONING"), stateOfStatus("TERMINATED"), stateOfStatus("SUSPENDED")})
}
