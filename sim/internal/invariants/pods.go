// Package invariants checks rules about pods that must hold in every run. It
// reads the store, and never asks the scheduler what it did.
package invariants

import (
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/requests"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

const (
	noOvercommit = "the scheduler never overcommits a node"
	boundOnce    = "no pod is bound twice"
	noneLost     = "no pod is lost"
)

type checker struct {
	world    *world.World
	pods     store.Table[*corev1.Pod]
	nodes    store.Table[*corev1.Node]
	requests *requests.Cache
	used     map[string]*nodeUse
	// goneSince is when each deleted Node went.
	goneSince map[string]time.Duration
	// sizes are each node's latest allocatable, and surprisedAt when its room last
	// changed by other means than the scheduler's.
	sizes       map[string]corev1.ResourceList
	surprisedAt map[string]time.Duration
	// ignores tells whether the scheduler is configured to overlook a resource.
	ignores func(*corev1.Pod, corev1.ResourceName) bool
}

type nodeUse struct {
	pods    int64
	amounts requests.Amounts
}

// Install must come before any object is stored.
func Install(c *world.Cluster, cache *requests.Cache) {
	check := &checker{
		world: c.World, pods: store.Of[corev1.Pod](c.Store), nodes: store.Of[corev1.Node](c.Store),
		requests: cache, used: map[string]*nodeUse{}, goneSince: map[string]time.Duration{},
		sizes: map[string]corev1.ResourceList{}, surprisedAt: map[string]time.Duration{},
	}
	config := sync.OnceValues(func() (scenarios.SchedulerConfig, error) {
		return c.Spec.Controllers.Scheduler.Load(c.World.Scenario.Limits)
	})
	check.ignores = func(pod *corev1.Pod, name corev1.ResourceName) bool {
		profiles, err := config()
		return err == nil && profiles.For(pod.Spec.SchedulerName).Ignores(name)
	}
	check.pods.Observe(check.seePod)
	check.nodes.Observe(check.seeNode)
	c.World.AtEnd(check.findLost)
}

func (c *checker) seeNode(old, node *corev1.Node) {
	if node == nil {
		c.goneSince[old.Name] = c.world.Kernel.Elapsed()
		return
	}
	if old == nil {
		delete(c.goneSince, node.Name)
	}
	if size, known := c.sizes[node.Name]; known && !maps.EqualFunc(size, node.Status.Allocatable, resource.Quantity.Equal) {
		c.surprise(node.Name)
	}
	c.sizes[node.Name] = node.Status.Allocatable
}

func (c *checker) surprise(node string) {
	if k := c.world.Kernel; !k.Settling() {
		c.surprisedAt[node] = k.Elapsed()
	}
}

func takesRoom(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName != "" && !podkind.Finished(pod)
}

func (c *checker) seePod(old, pod *corev1.Pod) {
	if old != nil && pod != nil && old.Spec.NodeName != "" && pod.Spec.NodeName != old.Spec.NodeName {
		c.world.Broken(boundOnce, "pod %s moved from node %s to %q", store.KeyOf(pod), old.Spec.NodeName, pod.Spec.NodeName)
		return
	}
	switch was, is := takesRoom(old), takesRoom(pod); {
	case was && !is:
		c.use(old, -1)
	case is && !was:
		c.use(pod, +1)
		if old != nil && c.world.Kernel.Running() == "scheduler" {
			c.checkRoom(pod)
		} else {
			c.surprise(pod.Spec.NodeName)
		}
	}
}

func (c *checker) cacheLag() time.Duration {
	return c.world.Scenario.Backends.Kubernetes.CacheLag.Std()
}

func (c *checker) use(pod *corev1.Pod, sign int64) {
	use := c.used[pod.Spec.NodeName]
	if use == nil {
		use = &nodeUse{amounts: requests.Amounts{}}
		c.used[pod.Spec.NodeName] = use
	}
	use.pods += sign
	for name, amount := range c.requests.Of(pod) {
		use.amounts[name] += sign * amount
	}
}

// checkRoom looks only at what the pod asks for: a dump may arrive overcommitted.
func (c *checker) checkRoom(pod *corev1.Pod) {
	node, use := c.nodes.Get("", pod.Spec.NodeName), c.used[pod.Spec.NodeName]
	if node == nil {
		return // a lagging scheduler may bind to a node that has just gone
	}
	if at, surprised := c.surprisedAt[node.Name]; surprised && c.world.Kernel.Elapsed() <= at+c.cacheLag() {
		return // or miss a pod that named the node, or its new size; the kubelet then refuses the pod
	}
	var short []corev1.ResourceName
	if use.pods > node.Status.Allocatable.Pods().Value() {
		short = append(short, corev1.ResourcePods)
	}
	for name := range c.requests.Of(pod) {
		if use.amounts[name] > requests.AmountOf(name, node.Status.Allocatable[name]) && !c.ignores(pod, name) {
			short = append(short, name)
		}
	}
	if len(short) > 0 {
		c.world.Broken(noOvercommit, "pod %s took node %s past its allocatable %s", store.KeyOf(pod), node.Name, slices.Min(short))
	}
}

// longestWait is longer than any wait of the scheduler or the pod garbage collector.
const longestWait = 10 * time.Minute

// findLost looks for pods that nobody is looking after.
func (c *checker) findLost() {
	k, patience := c.world.Kernel, longestWait+2*c.cacheLag() // a restarted scheduler waits for its cache
	recent := func(e scenarios.Event) bool { return stopsControllersAfter(e, k.Elapsed()-patience) }
	if k.Elapsed() <= patience || slices.ContainsFunc(c.world.Scenario.Events, recent) {
		return
	}
	for _, pod := range c.pods.List() {
		if !podkind.Active(pod) {
			continue
		}
		if since, gone := c.goneSince[pod.Spec.NodeName]; gone && k.Elapsed()-since > patience && k.Now().Sub(pod.CreationTimestamp.Time) > patience {
			c.world.Broken(noneLost, "pod %s is still on node %s, which went at %v", store.KeyOf(pod), pod.Spec.NodeName, since)
		}
		if pod.Spec.NodeName == "" && len(pod.Spec.SchedulingGates) == 0 && !hasVerdict(pod) && k.Now().Sub(pod.CreationTimestamp.Time) > patience {
			c.world.Broken(noneLost, "the scheduler has neither bound nor refused pod %s", store.KeyOf(pod))
		}
	}
}

func stopsControllersAfter(e scenarios.Event, at time.Duration) bool {
	var length *units.Duration
	switch {
	case e.FailCluster != nil:
		length = e.FailCluster.For
	case e.RestartController != nil:
		length = &e.RestartController.For
	case e.APIFault != nil:
		length = e.APIFault.For
	default:
		return false
	}
	return length == nil || e.Every > 0 || (e.At+*length).Std() > at
}

func hasVerdict(pod *corev1.Pod) bool {
	return podkind.Condition(pod, corev1.PodScheduled) != nil
}
