package intake

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

var (
	scalable      = []string{"Deployment", "StatefulSet", "ReplicaSet"}
	workloadKinds = append([]string{"DaemonSet", "Job", "CronJob"}, scalable...)
)

// Upcoming lists the workloads that are not stored yet, but will be applied or made
// for a TidbCluster. It is what census.Resolve takes as those that come later.
func (s *System) Upcoming(wc *world.Cluster) (ids []census.WorkloadID) {
	c := s.clusters[wc]
	databases := store.Of[tidbapi.TidbCluster](c.Store).List()
	for _, item := range c.upcoming {
		if db, ok := item.Object.(*tidbapi.TidbCluster); ok {
			databases = append(databases, db)
		} else if slices.Contains(workloadKinds, item.GVK.Kind) {
			ids = append(ids, census.WorkloadID{Kind: item.GVK.Kind, Namespace: item.Object.GetNamespace(), Name: item.Object.GetName()})
		}
	}
	for _, db := range databases {
		for _, component := range tidbapi.Components {
			if db.SpecOf(component) != nil {
				ids = append(ids, census.WorkloadID{Kind: "StatefulSet", Namespace: db.Namespace, Name: db.StatefulSetName(component)})
			}
		}
	}
	return ids
}

func (s *System) prepareScale(e *world.Event, scale *scenarios.Scale) (world.Effect, error) {
	c, err := s.clusterOf(e)
	if err != nil {
		return nil, err
	}
	if limit := s.world.Scenario.Limits.Objects; scale.Replicas > limit {
		return nil, tooManyPods(limit)
	}
	id, err := c.census.Resolve(scale.Workload, s.Upcoming(c.Cluster)...)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(scalable, id.Kind) {
		return nil, fmt.Errorf("%s is a %s, which has no replicas to set", id.Key(), id.Kind)
	}
	return func() error {
		obj, path := c.scaleTarget(id)
		if obj == nil {
			e.Warn("%s %s was not there to scale", id.Kind, id.Key())
			return nil
		}
		c.Record(record.Entry{Kind: record.WorkloadScaled, Subject: record.Workload(id.Key()), Cause: e.Ref(), Message: fmt.Sprint("to ", scale.Replicas)})
		return c.setNumber(obj, path, scale.Replicas)
	}, nil
}

// scaleTarget finds the object and the field that decide a workload's replicas.
func (c *cluster) scaleTarget(id census.WorkloadID) (store.Object, []string) {
	for _, db := range store.Typed[*tidbapi.TidbCluster](c.Store.Kind(tidbapi.GVK).ByNamespace().List(id.Namespace)) {
		for _, component := range tidbapi.Components {
			if id.Kind == "StatefulSet" && id.Name == db.StatefulSetName(component) && db.SpecOf(component) != nil {
				return db, []string{"spec", string(component), "replicas"}
			}
		}
	}
	obj := c.Store.Kind(appsv1.SchemeGroupVersion.WithKind(id.Kind)).Get(store.Key{Namespace: id.Namespace, Name: id.Name})
	if sets := c.setsNaming(id); obj == nil && len(sets) > 0 {
		obj = newestSet(sets) // the dump has ReplicaSets, but not their Deployment
	}
	return obj, []string{"spec", "replicas"}
}

// setsNaming lists the ReplicaSets whose owner has that name, whatever its UID.
func (c *cluster) setsNaming(id census.WorkloadID) []*appsv1.ReplicaSet {
	index := store.Of[appsv1.ReplicaSet](c.Store).Index("owner name", func(obj store.Object) []string {
		if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
			return []string{census.WorkloadID{Kind: owner.Kind, Namespace: obj.GetNamespace(), Name: owner.Name}.String()}
		}
		return nil
	})
	return store.Typed[*appsv1.ReplicaSet](index.List(id.String()))
}

// newestSet prefers those that want pods, as a rollback revives an older set.
func newestSet(sets []*appsv1.ReplicaSet) *appsv1.ReplicaSet {
	return slices.MaxFunc(sets, func(a, b *appsv1.ReplicaSet) int {
		if wanted := min(*a.Spec.Replicas, 1) - min(*b.Spec.Replicas, 1); wanted != 0 {
			return int(wanted)
		}
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
}

func (c *cluster) setNumber(stored store.Object, path []string, number int) error {
	obj := deepCopy(stored)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return err
	}
	if err := unstructured.SetNestedField(fields, int64(number), path...); err != nil {
		return err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, obj); err != nil {
		return err
	}
	return c.API.Update(obj)
}
