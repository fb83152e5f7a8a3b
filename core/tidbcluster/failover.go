package tidbcluster

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

const defaultMaxFailoverCount int32 = 3

func (c *part) failOver(ctx context.Context) error {
	troubled := len(c.cluster.Failures(c.Component)) > 0 || len(healthyPods(c.status)) < len(c.status.Members)+len(c.status.Stores)
	if !c.config.AutoFailover || !troubled || c.heldBack() {
		return nil
	}
	switch c.Component {
	case tidbapi.PD:
		return c.failOverPD(ctx)
	case tidbapi.TiDB:
		c.failOverServers()
	default:
		c.failOverStores()
	}
	return nil
}

func (c *part) allPodsStarted() bool {
	return int(c.set.Status.Replicas) == c.cluster.DesiredReplicas(c.Component)
}

// specIsHealthy tells whether every pod that the user asked for is Ready and healthy.
func (c *part) specIsHealthy() bool {
	healthy := healthyPods(c.status)
	return !slices.ContainsFunc(tidbapi.Ordinals(int(c.spec.Replicas), c.slots), func(ordinal int) bool {
		name := c.podName(ordinal)
		return !healthy[name] || !podkind.Ready(c.cache.Pod(c.Group, name))
	})
}

// isDue tells whether a pod that has been unwell since then is to be replaced now.
// Replacements never fail over themselves.
func (c *part) isDue(pod string, since metav1.Time) bool {
	if !c.inSpec(pod) || c.cluster.HasFailed(c.Component, pod) || !c.lasted(since.Time, c.config.failoverPeriod(c.Component).Std()) {
		return false
	}
	if limit := *cmp.Or(c.spec.MaxFailoverCount, new(defaultMaxFailoverCount)); c.cluster.Replacements(c.Component) >= int(limit) {
		c.refuse(pod, "%s is not replaced: maxFailoverCount is %d", pod, limit)
		return false
	}
	return true
}

func (c *part) noteFailure(pod, state string) {
	c.unwritten = append(c.unwritten, c.decision(FailureRecorded, pod, "%s for over %v", state, c.config.failoverPeriod(c.Component)))
}

// forget drops the failure records that match. Their replacements leave by scale-in.
func (c *part) forget(why string, matches func(tidbapi.Failure) bool) {
	failures := c.cluster.Failures(c.Component)
	for _, key := range slices.Sorted(maps.Keys(failures)) {
		if failure := failures[key]; matches(failure) {
			delete(failures, key)
			c.unwritten = append(c.unwritten, c.decision(Recovered, failure.PodName, "%s", why))
		}
	}
}

func (c *part) recoverAll() {
	c.forget("every pod of the spec is healthy again", func(tidbapi.Failure) bool { return true })
}

// failOverPD takes one step for one member: it records a failure, or deletes the
// member that the last pass recorded.
func (c *part) failOverPD(ctx context.Context) error {
	if !c.synced {
		return nil
	}
	if c.specIsHealthy() {
		c.recoverAll()
		return nil
	}
	healthy := healthyPods(c.status)
	if !tidbapi.Majority(len(healthy), len(c.status.Members)) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.status.FailureMembers)) {
		if failure := c.status.FailureMembers[name]; !failure.MemberDeleted {
			if healthy[failure.PodName] {
				return nil
			}
			return c.deleteFailedMember(ctx, name, failure)
		}
	}
	if c.allPodsStarted() {
		c.recordFailedMember()
	}
	return nil
}

func (c *part) recordFailedMember() {
	for _, name := range slices.Sorted(maps.Keys(c.status.Members)) {
		member := c.status.Members[name]
		if member.Health || !c.isDue(member.PodName(), member.LastTransitionTime) {
			continue
		}
		failure := tidbapi.Failure{PodName: member.PodName(), MemberID: member.ID, CreatedAt: c.now, PVCUIDSet: map[types.UID]struct{}{}}
		for _, claim := range c.claimsOf(failure.PodName) {
			failure.PVCUIDSet[claim.UID] = struct{}{}
		}
		put(&c.status.FailureMembers, name, failure)
		c.noteFailure(failure.PodName, "unhealthy")
		return
	}
}

// deleteFailedMember deletes the claims before the pod, so that the pod cannot come
// back on them.
func (c *part) deleteFailedMember(ctx context.Context, name string, failure tidbapi.Failure) error {
	if err := c.pd.DeleteMember(ctx, c.Cluster, name); err != nil {
		return err
	}
	for _, claim := range c.claimsOf(failure.PodName) {
		if _, recorded := failure.PVCUIDSet[claim.UID]; recorded || claim.UID == failure.PVCUID {
			if err := c.deleteClaim(ctx, claim); err != nil {
				return err
			}
		}
	}
	if err := c.deletePod(ctx, c.cache.Pod(c.Group, failure.PodName)); err != nil {
		return err
	}
	failure.MemberDeleted = true
	c.status.FailureMembers[name] = failure
	c.unwritten = append(c.unwritten, c.decision(MemberDeleted, failure.PodName, "the failed member left PD, and its pod and claims were deleted"))
	return nil
}

func (c *part) deletePod(ctx context.Context, pod *corev1.Pod) error {
	if pod == nil || pod.DeletionTimestamp != nil {
		return nil
	}
	return client.IgnoreNotFound(c.env.Client.Delete(ctx, pod.DeepCopy(), client.Preconditions{UID: &pod.UID}))
}

// failOverStores records each store that is due. Its pod, claims and store stay.
func (c *part) failOverStores() {
	c.forget("the spec no longer has its ordinal", func(failure tidbapi.Failure) bool { return !c.inSpec(failure.PodName) })
	if !c.synced {
		return
	}
	asked := c.spec.RecoverFailover || c.status.FailoverUID != "" && c.status.FailoverUID == c.spec.Failover.RecoverByUID
	if asked && c.specIsHealthy() {
		c.recoverAll()
		c.status.FailoverUID = ""
	}
	if !c.allPodsStarted() {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(c.status.Stores)) {
		store := c.status.Stores[id]
		if store.State != tidbapi.Down || !c.isDue(store.PodName, store.LastTransitionTime) {
			continue
		}
		put(&c.status.FailureStores, id, tidbapi.Failure{PodName: store.PodName, StoreID: id, CreatedAt: c.now})
		if c.status.FailoverUID == "" {
			c.status.FailoverUID = types.UID(uuid.NewSHA1(uuid.Nil, []byte(store.PodName+c.now.UTC().String())).String())
		}
		c.noteFailure(store.PodName, "Down")
	}
}

// failOverServers replaces one TiDB server a pass. A pod that was never placed has
// not failed, and a replacement would only wait beside it.
func (c *part) failOverServers() {
	c.forget("it is healthy again, or no longer wanted", func(failure tidbapi.Failure) bool {
		return c.status.Members[failure.PodName].Health || !c.inSpec(failure.PodName)
	})
	if !c.allPodsStarted() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(c.status.Members)) {
		member, pod := c.status.Members[name], c.cache.Pod(c.Group, name)
		if !member.Health && pod != nil && pod.Spec.NodeName != "" && c.isDue(name, member.LastTransitionTime) {
			put(&c.status.FailureMembers, name, tidbapi.Failure{PodName: name, CreatedAt: c.now})
			c.noteFailure(name, "unhealthy")
			return
		}
	}
}
