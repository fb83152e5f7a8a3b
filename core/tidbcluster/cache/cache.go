// Package cache is a watch-fed index of TidbClusters with their pods and claims.
package cache

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// Group names one component of one cluster.
type Group struct {
	Cluster   types.NamespacedName
	Component tidbapi.Component
}

// Handlers hear of each change once the cache holds it. A nil old is a creation,
// a nil current a deletion.
type Handlers struct {
	Cluster func(key types.NamespacedName, old, current *tidbapi.TidbCluster)
	Pod     func(group Group, old, current *corev1.Pod)
	Claim   func(group Group, old, current *corev1.PersistentVolumeClaim)
}

// Cache holds shared objects, which must not be changed.
type Cache struct {
	clusters map[types.NamespacedName]*tidbapi.TidbCluster
	pods     sorted[*corev1.Pod]
	claims   sorted[*corev1.PersistentVolumeClaim]
}

// New returns an empty cache.
func New() *Cache {
	return &Cache{
		clusters: map[types.NamespacedName]*tidbapi.TidbCluster{},
		pods:     sorted[*corev1.Pod]{}, claims: sorted[*corev1.PersistentVolumeClaim]{},
	}
}

// Watch fills the cache, and keeps it up to date until ctx ends.
func (c *Cache) Watch(ctx context.Context, watcher control.Watcher, on Handlers) error {
	return errors.Join(
		control.Watch(ctx, watcher, func(old, current *tidbapi.TidbCluster) {
			key := latest(old, current).Key()
			if c.clusters[key] = current; current == nil {
				delete(c.clusters, key)
			}
			on.Cluster(key, old, current)
		}),
		control.Watch(ctx, watcher, func(old, current *corev1.Pod) {
			pod := latest(old, current)
			if cluster, component, ok := tidbapi.ClusterOf(pod); ok {
				group := Group{cluster, component}
				c.pods.set(group, pod, current != nil)
				on.Pod(group, old, current)
			}
		}),
		control.Watch(ctx, watcher, func(old, current *corev1.PersistentVolumeClaim) {
			claim := latest(old, current)
			for _, group := range groupsOf(claim) {
				c.claims.set(group, claim, current != nil)
				on.Claim(group, old, current)
			}
		}),
	)
}

func latest[T any](old, current *T) *T {
	if current != nil {
		return current
	}
	return old
}

// groupsOf reads VOLUME-CLUSTER-COMPONENT-ORDINAL. Both VOLUME and CLUSTER may hold
// dashes, so a claim is filed under each reading; users look claims up by name.
// Labels would not do: a claim that a dump left out is assumed without them.
func groupsOf(claim *corev1.PersistentVolumeClaim) []Group {
	rest, _ := cutLast(claim.Name)
	rest, last := cutLast(rest)
	component := tidbapi.Component(last)
	if !slices.Contains(tidbapi.Components, component) {
		return nil
	}
	var groups []Group
	for {
		_, cluster, ok := strings.Cut(rest, "-")
		if !ok {
			return groups
		}
		groups = append(groups, Group{types.NamespacedName{Namespace: claim.Namespace, Name: cluster}, component})
		rest = cluster
	}
}

func cutLast(name string) (rest, last string) {
	dash := strings.LastIndexByte(name, '-')
	return name[:max(dash, 0)], name[dash+1:]
}

// Cluster returns a cluster, or nil.
func (c *Cache) Cluster(key types.NamespacedName) *tidbapi.TidbCluster { return c.clusters[key] }

// Pods lists a group's pods by name. The list is good until the next watch event.
func (c *Cache) Pods(group Group) []*corev1.Pod { return c.pods[group] }

// Pod returns one of a group's pods, or nil.
func (c *Cache) Pod(group Group, name string) *corev1.Pod { return c.pods.get(group, name) }

// Claim returns one of a group's claims, or nil.
func (c *Cache) Claim(group Group, name string) *corev1.PersistentVolumeClaim {
	return c.claims.get(group, name)
}

// DataClaims lists the first claim of every pod that the group has or had, by name.
func (c *Cache) DataClaims(group Group) []*corev1.PersistentVolumeClaim {
	prefix := group.Component.DataClaim(group.Cluster.Name + "-" + string(group.Component))
	return slices.DeleteFunc(slices.Clone(c.claims[group]), func(claim *corev1.PersistentVolumeClaim) bool {
		rest, _ := cutLast(claim.Name)
		return rest != prefix
	})
}

// sorted keeps each group's objects in the order of their names.
type sorted[T client.Object] map[Group][]T

func (s sorted[T]) find(group Group, name string) (int, bool) {
	return slices.BinarySearchFunc(s[group], name, func(obj T, name string) int { return strings.Compare(obj.GetName(), name) })
}

func (s sorted[T]) get(group Group, name string) (obj T) {
	if at, ok := s.find(group, name); ok {
		obj = s[group][at]
	}
	return obj
}

func (s sorted[T]) set(group Group, obj T, exists bool) {
	switch at, found := s.find(group, obj.GetName()); {
	case found && exists:
		s[group][at] = obj
	case exists:
		s[group] = slices.Insert(s[group], at, obj)
	case found:
		s[group] = slices.Delete(s[group], at, at+1)
	}
}
