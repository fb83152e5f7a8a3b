package tidbcluster

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// observe brings the component's status up to date. While PD does not answer, the
// last members and stores stand.
func (c *part) observe() {
	if c.set == nil {
		return
	}
	c.status.StatefulSet = c.set.Status.DeepCopy()
	switch {
	case int(*c.set.Spec.Replicas) != c.cluster.DesiredReplicas(c.Component):
		c.status.Phase = tidbapi.Scaling
	case isRollingOut(c.set):
		c.status.Phase = tidbapi.Upgrading
	default:
		c.status.Phase = tidbapi.Normal
	}
	if c.Component == tidbapi.TiDB {
		c.observeServers()
		return
	}
	if c.status.Synced = c.synced; c.synced && c.Component == tidbapi.PD {
		c.observeMembers()
	} else if c.synced {
		c.observeStores()
	}
}

func isRollingOut(set *appsv1.StatefulSet) bool {
	return set.Status.CurrentRevision != set.Status.UpdateRevision && set.Status.UpdatedReplicas < set.Status.Replicas
}

func (c *part) observeMembers() {
	var members map[string]tidbapi.Member
	for _, seen := range c.members {
		member := c.member(seen.Name, seen.ID, seen.Healthy)
		if put(&members, seen.Name, member); seen.Leader {
			c.status.Leader = member
		}
	}
	c.status.Members = members
}

// observeServers takes a TiDB server's health from its pod, whose readiness probe
// asks the same port that the operator does.
func (c *part) observeServers() {
	var members map[string]tidbapi.Member
	for _, ordinal := range ordinalsOf(c.set) {
		name := c.podName(ordinal)
		put(&members, name, c.member(name, "", podkind.Ready(c.cache.Pod(c.Group, name))))
	}
	c.status.Members = members
}

func (c *part) member(name, id string, healthy bool) tidbapi.Member {
	member := tidbapi.Member{Name: name, ID: id, Health: healthy, LastTransitionTime: c.now}
	if old, ok := c.status.Members[name]; ok && old.Health == healthy && !old.LastTransitionTime.IsZero() {
		member.LastTransitionTime = old.LastTransitionTime
	}
	return member
}

func (c *part) observeStores() {
	var stores, tombstones map[string]tidbapi.Store
	for _, seen := range c.stores {
		store := tidbapi.Store{ID: seen.ID, PodName: seen.Pod, State: seen.State}
		switch {
		case seen.Component != c.Component:
		case seen.State == tidbapi.Tombstone:
			put(&tombstones, seen.ID, store)
		default:
			store.LastTransitionTime = c.now
			if old := c.status.Stores[seen.ID]; old.State == seen.State && !old.LastTransitionTime.IsZero() {
				store.LastTransitionTime = old.LastTransitionTime
			}
			put(&stores, seen.ID, store)
		}
	}
	c.status.Stores, c.status.TombstoneStores = stores, tombstones
}

// put keeps an empty map nil, as it is when decoded, so that no change looks like none.
func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// healthyPods are those with a healthy member or a store that is Up.
func healthyPods(status *tidbapi.ComponentStatus) map[string]bool {
	healthy := make(map[string]bool, len(status.Members)+len(status.Stores))
	for _, member := range status.Members {
		if member.Health {
			healthy[member.PodName()] = true
		}
	}
	for _, store := range status.Stores {
		if store.State == tidbapi.Up {
			healthy[store.PodName] = true
		}
	}
	return healthy
}

var unreadyReasons = map[tidbapi.Component]string{
	tidbapi.PD: "PDUnhealthy", tidbapi.TiKV: "TiKVStoreNotUp", tidbapi.TiDB: "TiDBUnhealthy", tidbapi.TiFlash: "TiFlashStoreNotUp",
}

func (p *pass) updateReady() {
	ready := tidbapi.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Ready", LastTransitionTime: p.now}
	for _, component := range slices.Backward(tidbapi.Components) {
		if len(healthyPods(p.cluster.StatusOf(component))) < p.cluster.DesiredReplicas(component) {
			ready.Status, ready.Reason = metav1.ConditionFalse, unreadyReasons[component]
		}
	}
	conditions := &p.cluster.Status.Conditions
	switch at := slices.IndexFunc(*conditions, func(c tidbapi.Condition) bool { return c.Type == ready.Type }); {
	case at < 0:
		*conditions = append(*conditions, ready)
	case (*conditions)[at].Status != ready.Status:
		(*conditions)[at] = ready
	case (*conditions)[at].Reason != ready.Reason:
		(*conditions)[at].Reason, (*conditions)[at].Message = ready.Reason, ""
	}
}
