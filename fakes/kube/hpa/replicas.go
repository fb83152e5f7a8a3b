package hpa

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/unchanged"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/selection"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/fakes/metrics"
)

// replicas are the pods of a target that are neither failed nor being deleted. Most
// have the samples of many others, and are counted together as a cohort.
type replicas struct {
	byName  map[string]*replica
	cohorts []*cohort
	byKind  map[likeness]*cohort
	// odd holds those that are in no cohort, and some that have gone.
	odd []*replica
	// requests are those of the containers last added up.
	containers []corev1.Container
	requests   load.Amounts
}

type replica struct {
	sampled *metrics.Pod
	// requests is negative for a resource that some container does not request.
	requests load.Amounts
	// warmAt is from when its CPU samples count, as time since time 0.
	warmAt                   time.Duration
	pending, gone, following bool
	cohort                   *cohort
}

type likeness struct {
	meters   metrics.Plain
	requests load.Amounts
}

type cohort struct {
	likeness
	pods int64
}

func (c *controller) list(a *autoscaler, found target) {
	selector := selection.Parse(found.selector)
	c.selectors.Set(store.KeyOf(a.object), selector)
	a.replicas, a.listed = &replicas{byName: map[string]*replica{}, byKind: map[likeness]*cohort{}}, true
	for _, pod := range selection.Select(c.pods, a.object.Namespace, selector) {
		c.put(a.replicas, pod)
	}
}

// put takes in the latest version of a pod.
func (c *controller) put(all *replicas, pod *corev1.Pod) {
	if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed || len(pod.Spec.Containers) == 0 {
		all.drop(pod.Name)
		return
	}
	r := all.byName[pod.Name]
	if r == nil {
		r = &replica{}
		all.byName[pod.Name], all.odd = r, append(all.odd, r)
	}
	all.setApart(r)
	if !unchanged.List(pod.Spec.Containers, all.containers) {
		all.containers, all.requests = pod.Spec.Containers, requestsOf(pod)
	}
	if sampled := c.Sampled(pod); sampled != r.sampled {
		r.sampled, r.following = sampled, false
	}
	r.requests, r.pending, r.warmAt = all.requests, pod.Status.Phase == corev1.PodPending, c.warmAt(pod)
}

func (all *replicas) drop(name string) {
	if r := all.byName[name]; r != nil {
		all.setApart(r)
		r.gone = true
		delete(all.byName, name)
	}
}

func (all *replicas) setApart(r *replica) {
	if r.cohort != nil {
		r.cohort.pods--
		r.cohort, all.odd = nil, append(all.odd, r)
	}
}

// regroup moves the odd pods that have become plain into their cohorts.
func (c *controller) regroup(all *replicas) {
	all.odd = slices.DeleteFunc(all.odd, func(r *replica) bool {
		meters, plain := c.Metrics.PlainOf(r.sampled)
		if r.gone || !plain || r.pending || c.Metrics.Latest() < r.warmAt {
			return r.gone
		}
		all.join(r, likeness{meters, r.requests})
		if !r.following {
			r.following = true
			c.Metrics.OnChange(r.sampled, func() {
				r.following = false
				all.setApart(r)
			})
		}
		return true
	})
	all.cohorts = slices.DeleteFunc(all.cohorts, func(each *cohort) bool {
		if each.pods == 0 {
			delete(all.byKind, each.likeness)
		}
		return each.pods == 0
	})
}

func (all *replicas) join(r *replica, kind likeness) {
	if r.cohort = all.byKind[kind]; r.cohort == nil {
		r.cohort = &cohort{likeness: kind}
		all.byKind[kind], all.cohorts = r.cohort, append(all.cohorts, r.cohort)
	}
	r.cohort.pods++
}

func requestsOf(pod *corev1.Pod) load.Amounts {
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool { return c.RestartPolicy == nil })
	var requests load.Amounts
	for _, container := range slices.Concat(pod.Spec.Containers, sidecars) {
		for r, amount := range load.AmountsOf(container.Resources.Requests) {
			if _, stated := container.Resources.Requests[corev1.ResourceName(load.Resource(r).String())]; !stated || requests[r] < 0 {
				requests[r] = -1
			} else {
				requests[r] += amount
			}
		}
	}
	if own := pod.Spec.Resources; own != nil {
		for r, amount := range load.AmountsOf(own.Requests) {
			requests[r] = cmp.Or(amount, requests[r])
		}
	}
	return requests
}

// warmAt keeps a pod's start-up out of the CPU figure. In its first minutes a sample
// counts only if its whole window lies after the pod became ready; later, unless the
// pod has never been ready. Pods of time 0 have run for long.
func (c *controller) warmAt(pod *corev1.Pod) time.Duration {
	ready := podkind.Condition(pod, corev1.PodReady)
	if ready == nil || pod.Status.StartTime == nil {
		return math.MaxInt64
	}
	epoch := c.api.Store().Kernel().Epoch()
	started, changed := pod.Status.StartTime.Sub(epoch), ready.LastTransitionTime.Sub(epoch)
	switch {
	case ready.Status != corev1.ConditionFalse && changed <= 0:
		return 0
	case ready.Status != corev1.ConditionFalse:
		return min(changed+c.Metrics.Window(), started+cpuInitialization)
	case changed < started+initialReadinessDelay:
		return math.MaxInt64
	}
	return started + cpuInitialization
}
