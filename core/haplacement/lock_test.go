package haplacement_test

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

func TestALockThatASiblingHolds(t *testing.T) {
	const lock = tidbapi.LockAnnotation
	for name, c := range map[string]struct {
		holder func(f *fixture)
		// refusal is the operator's answer; empty if it takes the lock over.
		refusal string
	}{
		"bound and placed": {func(f *fixture) { f.add(f.pod(1, "a1")); f.addClaim(1, "disk", lock) }, ""},
		"scaled in":        {func(f *fixture) { f.addClaim(1, "", lock, tidbapi.DeferredAnnotation) }, ""},
		"without a node":   {func(f *fixture) { f.add(f.pod(1, "")); f.addClaim(1, "disk", lock) }, "waiting for Pod default/db-pd-1 scheduling"},
		"unbound":          {func(f *fixture) { f.add(f.pod(1, "a1")); f.addClaim(1, "", lock) }, "waiting for Pod default/db-pd-1 scheduling"},
		"vanished":         {func(f *fixture) { f.addClaim(1, "disk", lock) }, `pod "db-pd-1" not found`},
	} {
		for mode, hold := range map[string]bool{"operator": true, "default": false} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				f := zoned(t, tidbapi.PD, 3)
				f.config.HoldLockOnFailure = hold
				c.holder(f)
				f.addClaim(0, "")
				_, err := f.bind("b1", "c1")
				blocked := hold && c.refusal != ""
				if blocked {
					require.ErrorContains(t, err, c.refusal)
				} else {
					require.NoError(t, err)
				}
				assert.Equal(t, !blocked, tidbapi.IsLocked(f.claim(0)))
				assert.Equal(t, blocked, tidbapi.IsLocked(f.claim(1)))
				assert.Equal(t, !hold && c.refusal != "", slices.Contains(f.gaveUp, "db-pd-1"))
			})
		}
	}
}

func TestOnlyTheOperatorLeavesTheLockWithAPodThatFailed(t *testing.T) {
	for _, hold := range []bool{true, false} {
		for candidate, refused := range map[string]bool{"a2": true, "b1": false} {
			f := zoned(t, tidbapi.PD, 3)
			f.config.HoldLockOnFailure = hold
			f.add(f.pod(1, "a1"))
			f.addClaim(0, "")
			_, err := f.attempt(scheduler.ForBinding, []string{candidate}, func(ctx context.Context, plugin scheduler.Plugin) {
				plugin.Done(ctx, f.pod(0, ""), "")
			})
			assert.Equal(t, refused, err != nil)
			assert.Equal(t, hold, tidbapi.IsLocked(f.claim(0)))
			assert.Equal(t, !hold, slices.Contains(f.gaveUp, "db-pd-0"))
		}
	}
}

func TestAPodWithoutItsClaimIsRefused(t *testing.T) {
	_, err := zoned(t, tidbapi.PD, 3).bind("a1")
	require.EqualError(t, err, `persistentvolumeclaim "pd-db-pd-0" not found`)
}

func TestATrialNeitherTakesNorWaitsForTheLock(t *testing.T) {
	f := zoned(t, tidbapi.PD, 3)
	f.config.HoldLockOnFailure = true
	f.addClaim(2, "", tidbapi.LockAnnotation)
	f.add(f.pod(1, "a1"))
	f.addClaim(0, "")
	kept, err := f.attempt(scheduler.ForTrial, []string{"a2", "b1"}, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"b1"}, kept)
	assert.False(t, tidbapi.IsLocked(f.claim(0)))
}

func TestTheLockKeepsAnAnnotationThatThePluginHasNotSeen(t *testing.T) {
	f := zoned(t, tidbapi.PD, 3)
	f.addClaim(0, "", "backup")
	_, err := f.attempt(scheduler.ForBinding, []string{"a1"}, func(ctx context.Context, plugin scheduler.Plugin) {
		store.Of[corev1.PersistentVolumeClaim](f.store).Edit(f.claim(0), func(claim *corev1.PersistentVolumeClaim) {
			claim.Annotations = maps.Clone(claim.Annotations)
			claim.Annotations["late"] = "yes"
		})
		plugin.Done(ctx, f.pod(0, ""), "a1")
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"backup", "late"}, slices.Sorted(maps.Keys(f.claim(0).Annotations)))
}
