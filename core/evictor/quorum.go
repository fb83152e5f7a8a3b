package evictor

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// costsQuorum goes by a TidbCluster's status. The status lags, so a member whose
// pod is not ready, or has just been evicted, counts as down whatever it says.
func (e *evictor) costsQuorum(pod *corev1.Pod) bool {
	if len(e.databases) == 0 {
		return false
	}
	key, component, ok := tidbapi.ClusterOf(pod)
	if !ok || e.databases[key] == nil {
		return false
	}
	database := *e.databases[key]
	database.Status = database.Status.DeepCopy()
	status := database.StatusOf(component)
	for name, member := range status.Members {
		member.Health = member.Health && e.isServing(key.Namespace, member.PodName())
		status.Members[name] = member
	}
	for id, store := range status.Stores {
		if store.State != tidbapi.Down && !e.isServing(key.Namespace, store.PodName) {
			store.State = tidbapi.Disconnected
			status.Stores[id] = store
		}
	}
	return database.LossCostsQuorum(component, pod.Name)
}

func (e *evictor) isServing(namespace, name string) bool {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	h := e.pods.members[key]
	return h != nil && slices.ContainsFunc(h.cards, func(c card) bool {
		return podkind.Key(c.pod) == key && !c.terminating && c.evicted == nil && podkind.Ready(c.pod)
	})
}
