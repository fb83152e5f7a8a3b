package tidbcluster

import (
	"context"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

const (
	leaderEvictionTimeout = 5 * time.Minute
	// resyncsToJoin is how long a pod without a store may yet be about to get one.
	resyncsToJoin = 5
)

// scale adds the lowest missing ordinals, or else removes the highest surplus ones,
// and tells whether it changed the set.
func (c *part) scale(ctx context.Context, actual, desired []int) (bool, error) {
	if !c.synced && c.Component != tidbapi.TiDB && len(actual) > 0 {
		c.refuse("", "scaling waits for PD, which does not answer")
		return false, nil
	}
	step, prepare, limit, pending := ScaledOut, c.prepareToAdd, c.spec.ScalePolicy.ScaleOutParallelism, without(desired, actual)
	if len(pending) == 0 {
		if c.heldBack() {
			return false, nil
		}
		step, prepare, limit, pending = ScaledIn, c.prepareToRemove, c.spec.ScalePolicy.ScaleInParallelism, without(actual, desired)
		slices.Reverse(pending)
	}
	if limit < 1 || c.Component == tidbapi.PD {
		limit = 1
	}
	var done []int
	for i, ordinal := range pending[:min(len(pending), int(limit))] {
		ready, err := prepare(ctx, c.podName(ordinal))
		if err != nil {
			return false, err
		}
		if ready && len(done) == i {
			done = append(done, ordinal)
		}
	}
	if len(done) == 0 {
		return false, nil
	}
	return true, c.resize(ctx, step, actual, done)
}

func without(ordinals, others []int) []int {
	return slices.DeleteFunc(slices.Clone(ordinals), func(ordinal int) bool { return slices.Contains(others, ordinal) })
}

func (c *part) resize(ctx context.Context, step Step, actual, changed []int) error {
	ordinals := slices.Concat(actual, changed)
	if step == ScaledIn {
		ordinals = without(actual, changed)
	}
	set := c.set.DeepCopy()
	setOrdinals(set, ordinals)
	if err := c.env.Client.Update(ctx, set); err != nil {
		return err
	}
	for _, ordinal := range changed {
		pod := c.podName(ordinal)
		c.observer.Decided(c.decision(step, pod, "%s: from %d to %d pods, of %d wanted", pod, len(actual), len(ordinals), c.cluster.DesiredReplicas(c.Component)))
	}
	return nil
}

// prepareToAdd deletes the claims that an earlier pod of that name left, so that
// the new one starts empty.
func (c *part) prepareToAdd(ctx context.Context, pod string) (ready bool, err error) {
	ready = true
	for _, claim := range c.claimsOf(pod) {
		switch {
		case tidbapi.IsDeferred(claim):
			ready = false
			if err := c.deleteClaim(ctx, claim); err != nil {
				return false, err
			}
			c.after(c.Cluster, passTime)
		case c.Component.HasStores():
			ready = false
			c.refuse(pod, "%s is not added: the claim %s is left over, and is not marked for deferred deletion", pod, claim.Name)
		}
	}
	return ready, nil
}

// prepareToRemove takes the pod's server out of the database, one step a pass, and
// then marks its claims.
func (c *part) prepareToRemove(ctx context.Context, pod string) (ready bool, err error) {
	switch c.Component {
	case tidbapi.PD:
		ready, err = c.removeMember(ctx, pod)
	case tidbapi.TiDB:
		ready = true
	default:
		ready, err = c.removeStore(ctx, pod)
	}
	if !ready || err != nil {
		return false, err
	}
	return true, c.deferClaims(ctx, pod)
}

func (c *part) removeMember(ctx context.Context, pod string) (gone bool, err error) {
	needed := slices.ContainsFunc(tidbapi.Components, func(other tidbapi.Component) bool {
		return other != tidbapi.PD && c.cluster.DesiredReplicas(other) > 0
	})
	if *c.set.Spec.Replicas == 1 && needed {
		c.refuse(pod, "the last PD is not removed while other components need it")
		return false, nil
	}
	at := slices.IndexFunc(c.members, func(m Member) bool { return podOf(m) == pod })
	if at < 0 {
		return true, nil
	}
	if heir, ok := c.heirTo(pod); ok && c.members[at].Leader {
		return false, c.pd.TransferLeader(ctx, c.Cluster, heir.Name)
	}
	if err := c.pd.DeleteMember(ctx, c.Cluster, c.members[at].Name); err != nil {
		return false, err
	}
	c.observer.Decided(c.decision(MemberDeleted, pod, "the member left PD, to scale in"))
	return true, nil
}

func podOf(member Member) string { return tidbapi.Member{Name: member.Name}.PodName() }

// heirTo is the healthy member with the lowest ordinal, or with the highest when the
// lowest is the one that leaves.
func (c *part) heirTo(pod string) (Member, bool) {
	others := slices.DeleteFunc(slices.Clone(c.members), func(m Member) bool { return !m.Healthy || podOf(m) == pod })
	if len(others) == 0 {
		return Member{}, false
	}
	byOrdinal := func(a, b Member) int { return tidbapi.Ordinal(podOf(a)) - tidbapi.Ordinal(podOf(b)) }
	if tidbapi.Ordinal(pod) == ordinalsOf(c.set)[0] {
		return slices.MaxFunc(others, byOrdinal), true
	}
	return slices.MinFunc(others, byOrdinal), true
}

func (c *part) removeStore(ctx context.Context, pod string) (gone bool, err error) {
	at := slices.IndexFunc(c.stores, func(s Store) bool { return s.Pod == pod && s.State != tidbapi.Tombstone })
	if at < 0 {
		delete(c.evictingSince, pod)
		return slices.ContainsFunc(c.stores, func(s Store) bool { return s.Pod == pod }) || c.neverJoined(pod), nil
	}
	store := &c.stores[at]
	if store.State == tidbapi.Offline || !c.canSpare(store) {
		return false, nil
	}
	if store.Leads {
		if _, begun := c.evictingSince[pod]; !begun {
			if err := c.pd.EvictLeaders(ctx, c.Cluster, store.ID); err != nil {
				return false, err
			}
			c.evictingSince[pod] = c.now.Time
		}
		if !c.lasted(c.evictingSince[pod], leaderEvictionTimeout) {
			return false, nil
		}
	}
	if err := c.pd.DeleteStore(ctx, c.Cluster, store.ID); err != nil {
		return false, err
	}
	store.State = tidbapi.Offline
	c.observer.Decided(c.decision(StoreDeleted, pod, "store %s goes offline, to scale in", store.ID))
	return false, nil
}

func (c *part) neverJoined(name string) bool {
	pod := c.cache.Pod(c.Group, name)
	return pod == nil || !podkind.Ready(pod) && c.lasted(pod.CreationTimestamp.Time, resyncsToJoin*c.config.Resync.Std())
}

// canSpare tells whether enough TiKV stores would be left to hold every copy.
func (c *part) canSpare(victim *Store) bool {
	left := 0
	for _, store := range c.stores {
		if store.Component == tidbapi.TiKV && store.State == tidbapi.Up && store.ID != victim.ID {
			left++
		}
	}
	config, _ := c.cluster.PDConfig()
	if c.Component == tidbapi.TiKV && left < config.MaxReplicas {
		c.refuse(victim.Pod, "%s is not removed: %d stores would be Up, and max-replicas is %d", victim.Pod, left, config.MaxReplicas)
		return false
	}
	return true
}
