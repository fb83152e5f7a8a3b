// Package hpa is kube-controller-manager's HorizontalPodAutoscaler, for CPU and
// memory targets on Deployments, StatefulSets and ReplicaSets.
package hpa

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/selectors"
	"github.com/fleetsim/fleetsim/core/unchanged"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/fakes/metrics"
)

// The defaults of kube-controller-manager's flags.
const (
	syncPeriod            = 15 * time.Second
	downscaleStabilized   = 5 * time.Minute
	cpuInitialization     = 5 * time.Minute
	initialReadinessDelay = 30 * time.Second
	toleranceMillis       = 100
)

// Object is a HorizontalPodAutoscaler.
type Object = autoscalingv2.HorizontalPodAutoscaler

// Usage is where samples come from.
type Usage struct {
	Metrics *metrics.Backend
	// Sampled returns a running pod's handle, or nil.
	Sampled func(*corev1.Pod) *metrics.Pod
}

// Observer hears what the autoscalers do.
type Observer interface {
	Scaled(hpa *Object, from, to int32, why string)
	// Stuck says that an autoscaler cannot work until its objects are changed.
	Stuck(hpa *Object, why string)
}

type controller struct {
	Usage
	api      *apiserver.Server
	clock    control.Clock
	observer Observer
	objects  store.Table[*Object]
	pods     store.Table[*corev1.Pod]

	byKey     map[store.Key]*autoscaler
	sorted    []*autoscaler // nil when out of date
	selectors selectors.Index
}

// autoscaler is the memory of one object.
type autoscaler struct {
	object *Object
	// target is as it was at the last proposal, and replicas the pods that it selects.
	target   target
	replicas *replicas
	listed   bool
	// proposal is what the metrics asked for at the time sampled.
	proposal proposal
	sampled  time.Duration
	history
}

// Run syncs every autoscaler each 15 s, until ctx ends.
func Run(ctx context.Context, api *apiserver.Server, usage Usage, observer Observer) error {
	s := api.Store()
	c := &controller{
		Usage: usage, api: api, clock: s.Kernel(), observer: observer,
		objects: store.Of[Object](s), pods: store.Of[corev1.Pod](s), byKey: map[store.Key]*autoscaler{},
	}
	for _, object := range c.objects.List() {
		c.seeObject(nil, object)
	}
	c.objects.Watch(ctx, c.seeObject)
	c.pods.Watch(ctx, c.seePod)
	return control.Every(ctx, c.clock, syncPeriod, func(context.Context) {
		if c.sorted == nil {
			c.sorted = slices.SortedFunc(maps.Values(c.byKey), func(a, b *autoscaler) int {
				return store.CompareKeys(store.KeyOf(a.object), store.KeyOf(b.object))
			})
		}
		for _, a := range c.sorted {
			c.sync(a)
		}
	})
}

func (c *controller) seeObject(old, current store.Object) {
	key := store.KeyOf(cmp.Or(current, old))
	object, _ := current.(*Object)
	switch a := c.byKey[key]; {
	case object == nil:
		delete(c.byKey, key)
		c.selectors.Remove(key)
		c.sorted = nil
	case a == nil:
		c.byKey[key], c.sorted = &autoscaler{object: object}, nil
	case a.object != object:
		a.object, a.listed = object, false
	}
}

func (c *controller) seePod(old, current store.Object) {
	pod, _ := current.(*corev1.Pod)
	if old != nil && (pod == nil || !unchanged.Labels(old.GetLabels(), pod.Labels)) {
		for _, key := range c.selectors.Matching(old) {
			a := c.byKey[key]
			a.replicas.drop(old.GetName())
			a.sampled = -1
		}
	}
	if pod == nil {
		return
	}
	for _, key := range c.selectors.Matching(pod) {
		a := c.byKey[key]
		c.put(a.replicas, pod)
		a.sampled = -1
	}
}

func (c *controller) sync(a *autoscaler) {
	spec, now := &a.object.Spec, c.clock.Now()
	found, ok := targetOf(c.api.Store(), a.object)
	if !ok {
		c.observer.Stuck(a.object, "there is no "+spec.ScaleTargetRef.Kind+" "+spec.ScaleTargetRef.Name+" that it can scale")
		return
	}
	current, least := found.replicas, *spec.MinReplicas
	if a.recommendations == nil {
		a.recommendations = []stamped{{now, current}}
	}
	desired, why := current, ""
	switch {
	case current == 0 && least != 0: // scaling to zero by hand turns an autoscaler off
	case current > spec.MaxReplicas:
		desired, why = spec.MaxReplicas, "it was above maxReplicas"
	case current < least:
		desired, why = least, "it was below minReplicas"
	default:
		if c.propose(a, found); a.proposal.valid {
			desired = a.normalize(spec, current, a.proposal.replicas, now)
		}
	}
	if desired != current {
		c.observer.Scaled(a.object, current, desired, cmp.Or(why, a.proposal.decisive.String()))
		c.api.Store().Kernel().Fail(found.scale(c.api, desired))
		a.changes = append(a.changes, stamped{now, desired - current})
	}
	c.report(a, current, desired)
}

// report writes the status when the replicas change. The metrics in it are those of that time.
func (c *controller) report(a *autoscaler, current, desired int32) {
	if status := &a.object.Status; status.CurrentReplicas == current && status.DesiredReplicas == desired && (status.CurrentMetrics != nil || !a.proposal.valid) {
		return
	}
	edited := c.objects.Edit(a.object, func(object *Object) {
		object.Status.CurrentReplicas, object.Status.DesiredReplicas = current, desired
		if object.Status.CurrentMetrics = a.proposal.statuses(); desired != current {
			object.Status.LastScaleTime = new(c.api.Store().Timestamp())
		}
	})
	a.object = cmp.Or(edited, a.object)
}
