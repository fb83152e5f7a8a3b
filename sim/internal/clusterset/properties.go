package clusterset

import (
	"cmp"
	"errors"
	"slices"

	"github.com/fleetsim/fleetsim/core/multicluster"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// The identity of a cluster that brings none. One with a name has that as its id.
const (
	defaultClusterID = "local"
	defaultSetID     = "fleetsim"
)

// supplyProperties gives ClusterProperty objects to the clusters that have none.
// Once the scenario names a set itself, membership is not guessed: a cluster
// without properties stays out, and its controller says so.
func (s *system) supplyProperties() error {
	var bare []*member
	for _, m := range s.members {
		given := s.objects.Given(m.Cluster, multicluster.PropertyKind.GroupKind())
		if slices.ContainsFunc(given, namesAnotherSet) {
			return nil
		}
		if !slices.ContainsFunc(given, isOfIdentity) {
			bare = append(bare, m)
		}
	}
	var problems []error
	for _, m := range bare {
		problems = append(problems,
			m.API.Create(multicluster.NewProperty(multicluster.ClusterIDProperty, cmp.Or(m.Name, defaultClusterID))),
			m.API.Create(multicluster.NewProperty(multicluster.SetIDProperty, defaultSetID)),
		)
	}
	return errors.Join(problems...)
}

// namesAnotherSet is false for the default set, which a snapshot brings along.
func namesAnotherSet(property store.Object) bool {
	return property.GetName() == multicluster.SetIDProperty && multicluster.PropertyValue(property) != defaultSetID
}

func isOfIdentity(property store.Object) bool {
	return property.GetName() == multicluster.SetIDProperty || property.GetName() == multicluster.ClusterIDProperty
}

// identity is who a cluster says it is.
type identity struct{ set, id string }

// readIdentity keeps the last whole identity, since what the cluster exported
// under it stays in Cloud Map when a property goes.
func (m *member) readIdentity() {
	value := func(name string) string {
		return multicluster.PropertyValue(m.Store.Kind(multicluster.PropertyKind).Get(store.Key{Name: name}))
	}
	if read := (identity{value(multicluster.SetIDProperty), value(multicluster.ClusterIDProperty)}); read.set != "" && read.id != "" {
		m.identity = read
	}
}

func warnOfTwins(members []*member) {
	first := map[identity]*member{}
	for _, m := range members {
		if twin := first[m.identity]; twin == nil {
			first[m.identity] = m
		} else if m.identity != (identity{}) {
			m.Warn("it has the same cluster id as %s, %q, so each removes the other's instances of a service that both export; "+
				"give each its own ClusterProperty %s", twin.Name, m.identity.id, multicluster.ClusterIDProperty)
		}
	}
}
