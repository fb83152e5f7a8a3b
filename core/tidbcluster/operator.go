// Package tidbcluster is the part of tidb-operator that decides placement: a
// StatefulSet for each component, scaling, failover and recovery. It learns health
// from PD, and keeps what it knows in the cluster's status.
package tidbcluster

import (
	"context"
	"errors"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/tidbcluster/cache"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// passTime separates a pass from the one that its own writes bring on.
const passTime = time.Second

// Operator runs every TidbCluster of one Kubernetes cluster.
type Operator struct {
	env      control.Env
	config   Config
	pd       PD
	observer Observer

	cache  *cache.Cache
	sets   map[types.NamespacedName]*appsv1.StatefulSet
	owners map[types.NamespacedName]types.NamespacedName // set → cluster
	memory map[cache.Group]*memory
	// stirred holds the clusters that have changed since their last turn at time 0.
	stirred map[types.NamespacedName]bool
	queue   *control.Queue[types.NamespacedName]
}

// memory is what passes over one component hand on. A restart may lose all of it.
type memory struct {
	// generation is the one that the StatefulSet's template was last checked against.
	generation    int64
	refusals      map[string]bool
	evictingSince map[string]time.Time
	// policies holds the reclaim policy that each volume is known to have.
	policies map[string]corev1.PersistentVolumeReclaimPolicy
}

// New returns an operator that has yet to run.
func New(env control.Env, config Config, pd PD, observer Observer) *Operator {
	return &Operator{
		env: env, config: config, pd: pd, observer: observer, cache: cache.New(),
		sets:    map[types.NamespacedName]*appsv1.StatefulSet{},
		owners:  map[types.NamespacedName]types.NamespacedName{},
		memory:  map[cache.Group]*memory{},
		stirred: map[types.NamespacedName]bool{},
		queue:   control.NewQueue[types.NamespacedName](env.Clock, control.Backoff{First: passTime, Max: config.Resync.Std()}),
	}
}

// Run works until ctx ends. As the real operator does, it reacts at once to a
// cluster or a StatefulSet, and sees pods, claims and PD only at a resync.
func (o *Operator) Run(ctx context.Context) error {
	o.pd.Watch(ctx, o.atNextResync)
	err := errors.Join(
		o.cache.Watch(ctx, o.env.Watcher, cache.Handlers{
			Cluster: o.clusterChanged,
			Pod:     func(group cache.Group, _, _ *corev1.Pod) { o.atNextResync(group.Cluster) },
			Claim:   func(group cache.Group, _, _ *corev1.PersistentVolumeClaim) { o.atNextResync(group.Cluster) },
		}),
		control.Watch(ctx, o.env.Watcher, o.setChanged),
	)
	if err != nil {
		return err
	}
	return o.queue.Run(ctx, o.syncWhenStill)
}

// syncWhenStill puts a pass off while time 0 is built and the cluster's pods are still
// starting. No time passes then, so there would otherwise be a pass for every event.
func (o *Operator) syncWhenStill(ctx context.Context, key types.NamespacedName) error {
	if o.stirred[key] {
		delete(o.stirred, key)
		o.queue.Add(key)
		return nil
	}
	return o.sync(ctx, key)
}

func (o *Operator) clusterChanged(key types.NamespacedName, old, current *tidbapi.TidbCluster) {
	switch {
	case current == nil:
		for _, component := range tidbapi.Components {
			delete(o.memory, cache.Group{Cluster: key, Component: component})
			delete(o.owners, setKey(old, component))
		}
	case old == nil:
		for _, component := range tidbapi.Components {
			o.owners[setKey(current, component)] = key
		}
		o.queue.Add(key)
	case old.Generation != current.Generation || !maps.Equal(old.Annotations, current.Annotations):
		o.queue.Add(key)
	default:
		o.after(key, passTime)
	}
}

func setKey(cluster *tidbapi.TidbCluster, component tidbapi.Component) types.NamespacedName {
	return types.NamespacedName{Namespace: cluster.Namespace, Name: cluster.StatefulSetName(component)}
}

func (o *Operator) setChanged(old, current *appsv1.StatefulSet) {
	var key types.NamespacedName
	if current != nil {
		key = client.ObjectKeyFromObject(current)
		o.sets[key] = current
	} else {
		key = client.ObjectKeyFromObject(old)
		delete(o.sets, key)
	}
	if cluster, ok := o.owners[key]; ok {
		o.after(cluster, passTime)
	}
}

func (o *Operator) after(key types.NamespacedName, delay time.Duration) {
	switch {
	case o.cache.Cluster(key) == nil:
	case o.env.Clock.Settling():
		o.stirred[key] = true
		o.queue.Add(key)
	default:
		o.queue.AddAfter(key, delay)
	}
}

func (o *Operator) atNextResync(key types.NamespacedName) {
	o.after(key, o.untilResyncAfter(o.env.Clock.Now()))
}

// untilResyncAfter is the wait for the first resync later than t.
func (o *Operator) untilResyncAfter(t time.Time) time.Duration {
	period := o.config.Resync.Std()
	return t.Truncate(period).Add(period).Sub(o.env.Clock.Now())
}

func (o *Operator) memoryOf(group cache.Group) *memory {
	if o.memory[group] == nil {
		o.memory[group] = &memory{
			generation: -1, evictingSince: map[string]time.Time{},
			policies: map[string]corev1.PersistentVolumeReclaimPolicy{},
		}
	}
	return o.memory[group]
}
