// Package invariants checks rules about pods that must hold in every run. It
// reads the store, and never asks the scheduler what it did.
package invariants

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetsim/fleetsim/core/load"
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
	requests *requests.Cache
	nodes    map[string]*node
	// ignores tells whether the scheduler is configured to overlook a resource.
	ignores func(*corev1.Pod, corev1.ResourceName) bool
}

// node is kept for each name that a Node or a pod has used.
type node struct {
	stored, gone, surprised bool
	pods, mostPods          int64
	compute, mostCompute    load.Amounts
	// surprisedAt is when its room last changed by other means than the scheduler's.
	surprisedAt, goneSince time.Duration

	other       requests.Amounts
	allocatable corev1.ResourceList
}

// Install must come before any object is stored.
func Install(c *world.Cluster, cache *requests.Cache) {
	check := &checker{
		world: c.World, pods: store.Of[corev1.Pod](c.Store), requests: cache, nodes: map[string]*node{},
	}
	config := sync.OnceValues(func() (scenarios.SchedulerConfig, error) {
		return c.Spec.Controllers.Scheduler.Load(c.World.Scenario.Limits)
	})
	check.ignores = func(pod *corev1.Pod, name corev1.ResourceName) bool {
		profiles, err := config()
		return err == nil && profiles.For(pod.Spec.SchedulerName).Ignores(name)
	}
	check.pods.Observe(check.seePod)
	store.Of[corev1.Node](c.Store).Observe(check.seeNode)
	c.World.AtEnd(check.findLost)
}

func (c *checker) node(name string) *node {
	n := c.nodes[name]
	if n == nil {
		n = &node{}
		c.nodes[name] = n
	}
	return n
}

func (c *checker) seeNode(old, object *corev1.Node) {
	n := c.node(cmp.Or(object, old).Name)
	if n.stored, n.gone = object != nil, object == nil; n.gone {
		n.goneSince = c.world.Kernel.Elapsed()
		return
	}
	size := object.Status.Allocatable
	if n.allocatable != nil && !maps.EqualFunc(n.allocatable, size, resource.Quantity.Equal) {
		c.surprise(n)
	}
	n.allocatable, n.mostPods, n.mostCompute = size, size.Pods().Value(), load.AmountsOf(size)
}

func (c *checker) surprise(n *node) {
	if k := c.world.Kernel; !k.Settling() {
		n.surprised, n.surprisedAt = true, k.Elapsed()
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
		if n := c.use(pod, +1); old != nil && c.world.Kernel.Running() == "scheduler" {
			c.checkRoom(pod, n)
		} else {
			c.surprise(n)
		}
	}
}

func (c *checker) cacheLag() time.Duration {
	return c.world.Scenario.Backends.Kubernetes.CacheLag.Std()
}

func (c *checker) use(pod *corev1.Pod, sign int64) *node {
	n := c.node(pod.Spec.NodeName)
	n.pods += sign
	n.compute.Add(c.requests.Compute(pod), sign)
	for name, amount := range c.requests.Other(pod) {
		if n.other == nil {
			n.other = requests.Amounts{}
		}
		n.other[name] += sign * amount
	}
	return n
}

// checkRoom looks only at what the pod asks for: a dump may arrive overcommitted.
func (c *checker) checkRoom(pod *corev1.Pod, n *node) {
	if !n.stored {
		return // a lagging scheduler may bind to a node that has just gone
	}
	if n.surprised && c.world.Kernel.Elapsed() <= n.surprisedAt+c.cacheLag() {
		return // or miss a pod that named the node, or its new size; the kubelet then refuses the pod
	}
	var short []corev1.ResourceName
	for r, amount := range c.requests.Compute(pod) {
		if amount > 0 && n.compute[r] > n.mostCompute[r] {
			short = append(short, corev1.ResourceName(load.Resource(r).String()))
		}
	}
	for name := range c.requests.Other(pod) {
		if n.other[name] > requests.AmountOf(name, n.allocatable[name]) {
			short = append(short, name)
		}
	}
	if short = slices.DeleteFunc(short, func(name corev1.ResourceName) bool { return c.ignores(pod, name) }); n.pods > n.mostPods {
		short = append(short, corev1.ResourcePods)
	}
	if len(short) > 0 {
		c.world.Broken(noOvercommit, "pod %s took node %s past its allocatable %s", store.KeyOf(pod), pod.Spec.NodeName, slices.Min(short))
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
	for obj := range c.pods.Unsorted {
		pod, _ := obj.(*corev1.Pod)
		if !podkind.Active(pod) {
			continue
		}
		if n := c.nodes[pod.Spec.NodeName]; n != nil && n.gone && k.Elapsed()-n.goneSince > patience && k.Now().Sub(pod.CreationTimestamp.Time) > patience {
			c.world.Broken(noneLost, "pod %s is still on node %s, which went at %v", store.KeyOf(pod), pod.Spec.NodeName, n.goneSince)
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
