package hpa

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/selection"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/fakes/metrics"
)

// replica is a pod that is neither failed nor being deleted.
type replica struct {
	sampled *metrics.Pod
	// requests is negative for a resource that some container does not request.
	requests load.Amounts
	pending  bool
	// warmAt is from when its CPU samples count, as time since time 0.
	warmAt time.Duration
}

func (c *controller) list(a *autoscaler, found target) {
	selector := selection.Parse(found.selector)
	c.selectors.Set(store.KeyOf(a.object), selector)
	a.replicas, a.listed, a.sampled = a.replicas[:0], true, -1
	var template *corev1.Container
	var requests load.Amounts
	for _, pod := range selection.Select(c.pods, a.object.Namespace, selector) {
		if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed || len(pod.Spec.Containers) == 0 {
			continue
		}
		if first := &pod.Spec.Containers[0]; first != template {
			template, requests = first, requestsOf(pod)
		}
		a.replicas = append(a.replicas, replica{c.Sampled(pod), requests, pod.Status.Phase == corev1.PodPending, c.warmAt(pod)})
	}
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

// goal is one metric of an autoscaler, and its latest reading.
type goal struct {
	resource load.Resource
	// utilization tells that target and current are percentages of the requests.
	// Otherwise they are mean amounts.
	utilization     bool
	target, current int64
}

// goalOf takes a container's metric for its pod's, and returns false for the
// kinds of metric that are not simulated.
func goalOf(spec *autoscalingv2.MetricSpec) (g goal, ok bool) {
	var name corev1.ResourceName
	var target autoscalingv2.MetricTarget
	if source := spec.Resource; source != nil {
		name, target = source.Name, source.Target
	} else if source := spec.ContainerResource; source != nil {
		name, target = source.Name, source.Target
	}
	if name == corev1.ResourceMemory {
		g.resource = load.Memory
	}
	if target.AverageValue != nil {
		g.target = load.AmountsOf(corev1.ResourceList{name: *target.AverageValue})[g.resource]
	} else if target.AverageUtilization != nil {
		g.utilization, g.target = true, int64(*target.AverageUtilization)
	}
	return g, g.target > 0 && string(name) == g.resource.String()
}

// Simulates tells whether an autoscaler acts on a metric.
func Simulates(spec *autoscalingv2.MetricSpec) bool {
	_, ok := goalOf(spec)
	return ok
}

// proposal is the most replicas that any metric asks for.
type proposal struct {
	valid    bool
	replicas int32
	goals    []goal
	decisive goal
}

func (g goal) String() string {
	if g.utilization {
		return fmt.Sprintf("%v was at %d%% of the requests, against a target of %d%%", g.resource, g.current, g.target)
	}
	return fmt.Sprintf("%v was at %v a pod, against a target of %v", g.resource, g.quantity(g.current), g.quantity(g.target))
}

func (g goal) quantity(amount int64) *resource.Quantity {
	if g.resource == load.CPU {
		return resource.NewMilliQuantity(amount, resource.DecimalSI)
	}
	return resource.NewQuantity(amount, resource.BinarySI)
}

func (p *proposal) statuses() (statuses []autoscalingv2.MetricStatus) {
	for _, g := range p.goals {
		status := &autoscalingv2.ResourceMetricStatus{Name: corev1.ResourceName(g.resource.String())}
		if g.utilization {
			status.Current.AverageUtilization = new(int32(min(g.current, math.MaxInt32)))
		} else {
			status.Current.AverageValue = g.quantity(g.current)
		}
		statuses = append(statuses, autoscalingv2.MetricStatus{Type: autoscalingv2.ResourceMetricSourceType, Resource: status})
	}
	return statuses
}

// propose reads the metrics, unless nothing that they depend on has changed.
func (c *controller) propose(a *autoscaler, found target) {
	if !a.listed || found.selector != a.target.selector || found.replicas != a.target.replicas {
		c.list(a, found)
	}
	a.target = found
	if c.Metrics.QueryPods() != nil {
		a.proposal.valid, a.sampled = false, -1
		return
	}
	if a.sampled >= 0 && !c.Metrics.ChangedSince(a.sampled-cpuInitialization) {
		return
	}
	p, failed := &a.proposal, false
	*p, a.sampled = proposal{goals: p.goals[:0]}, c.Metrics.Latest()
	for i := range a.object.Spec.Metrics {
		g, ok := goalOf(&a.object.Spec.Metrics[i])
		if !ok {
			continue
		}
		replicas, ok := c.replicasFor(a, &g)
		if failed = failed || !ok; !ok {
			continue
		}
		if p.goals = append(p.goals, g); !p.valid || replicas > p.replicas {
			p.valid, p.replicas, p.decisive = true, replicas, g
		}
	}
	// A metric that cannot be read might have asked for more.
	p.valid = p.valid && (!failed || p.replicas >= found.replicas)
}

// tally sums over some of a target's pods.
type tally struct{ pods, usage, requests int64 }

func (t tally) plus(other tally) tally {
	return tally{t.pods + other.pods, t.usage + other.usage, t.requests + other.requests}
}

func (g goal) of(t tally) int64 {
	if g.utilization {
		return t.usage * 100 / t.requests
	}
	return t.usage / t.pods
}

func (c *controller) count(a *autoscaler, g *goal) (ready, unready, missing tally, ok bool) {
	for i := range a.replicas {
		r := &a.replicas[i]
		if g.utilization && r.requests[g.resource] < 0 {
			c.observer.Stuck(a.object, "a container of its target has no "+g.resource.String()+" request")
			return ready, unready, missing, false
		}
		one := tally{pods: 1, requests: r.requests[g.resource]}
		switch usage, sampled := c.Metrics.PodUsage(r.sampled); {
		case r.pending || sampled && g.resource == load.CPU && a.sampled < r.warmAt:
			unready = unready.plus(one)
		case !sampled:
			missing = missing.plus(one)
		default:
			one.usage = usage[g.resource]
			ready = ready.plus(one)
		}
	}
	return ready, unready, missing, ready.pods > 0 && (!g.utilization || ready.requests > 0)
}

// replicasFor assumes of pods without a usable sample whatever makes for the smaller change.
func (c *controller) replicasFor(a *autoscaler, g *goal) (int32, bool) {
	counted, unready, missing, ok := c.count(a, g)
	if !ok {
		return 0, false
	}
	g.current = g.of(counted)
	current, direction := int64(a.target.replicas), cmp.Compare(g.current, g.target)
	guessed := missing.pods > 0 || unready.pods > 0 && direction > 0
	switch {
	case direction > 0:
		counted = counted.plus(missing).plus(unready)
	case direction < 0 && g.utilization:
		missing.usage = missing.requests * max(100, g.target) / 100
		counted = counted.plus(missing)
	case direction < 0:
		missing.usage = missing.pods * g.target
		counted = counted.plus(missing)
	}
	value := g.of(counted)
	wanted := (value*counted.pods + g.target - 1) / g.target
	if tolerates(a.object.Spec.Behavior, value, g.target) || cmp.Compare(value, g.target) != direction ||
		guessed && cmp.Compare(wanted, current) != direction {
		wanted = current
	}
	return int32(min(wanted, math.MaxInt32)), true
}

func tolerates(behavior *autoscalingv2.HorizontalPodAutoscalerBehavior, value, target int64) bool {
	tolerance := int64(toleranceMillis)
	if behavior != nil {
		rules := behavior.ScaleDown
		if value > target {
			rules = behavior.ScaleUp
		}
		if rules != nil && rules.Tolerance != nil {
			tolerance = rules.Tolerance.MilliValue()
		}
	}
	return 1000*max(value-target, target-value) <= tolerance*target
}
