package placement

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

// Pod is a pod that is placed or waits to be. The zero value is ready for SetPod.
type Pod struct {
	// Preempted is set once its eviction has been asked for, which watches may show late.
	Preempted bool

	object                *corev1.Pod
	template              *template
	node                  *Node
	nominated             *Node
	terminating, resizing bool
	// These repeat the object, as preemption ranks many pods and the objects lie far apart.
	priority int32
	started  int64
	luck     uint64
	// onNode and inIdentity are its places in the lists of placed pods.
	onNode, inIdentity int32
}

// Object is the latest Pod object.
func (p *Pod) Object() *corev1.Pod { return p.object }

// Node names the node that the pod is placed on, if any.
func (p *Pod) Node() string { return nameOf(p.node) }

// Nominated names the node that is being cleared for the pod, if any.
func (p *Pod) Nominated() string { return nameOf(p.nominated) }

// Priority is the pod's priority.
func (p *Pod) Priority() int32 { return p.priority }

// Profile is the rules that the pod is placed by.
func (p *Pod) Profile() *profile.Profile { return p.template.profile }

// HasClaims tells whether the pod uses persistent volumes.
func (p *Pod) HasClaims() bool { return p.template.hasClaims }

func nameOf(n *Node) string {
	if n == nil {
		return ""
	}
	return n.name
}

// SetPod gives a pod its first or a newer object, and tells whether the rules may
// see a difference. A pod that has had one must be forgotten in the end.
func (c *Cluster) SetPod(p *Pod, object *corev1.Pod) (changed bool) {
	if p.object == nil || p.object.Status.StartTime != object.Status.StartTime {
		c.setStart(p, startOf(object))
	}
	if p.template == nil || resizing(object) || p.resizing || !podkind.SameButForStatus(p.object, object) {
		if key := keyOf(object); p.template == nil || p.template.key != key {
			c.setTemplate(p, &key, object)
			return true
		}
	}
	p.object = object
	if terminating := object.DeletionTimestamp != nil; terminating != p.terminating {
		c.setTerminating(p, terminating)
		return true
	}
	return false
}

func (c *Cluster) setStart(p *Pod, started int64) {
	if started != p.started {
		if p.started = started; p.node != nil && len(c.victims) > 0 {
			c.touch(p.node)
		}
	}
}

func (c *Cluster) setTemplate(p *Pod, key *templateKey, object *corev1.Pod) {
	old, n := p.template, p.node
	if n != nil {
		p.Moved()
		c.detach(p)
	}
	p.object, p.terminating, p.resizing, p.priority = object, object.DeletionTimestamp != nil, resizing(object), key.priority
	if p.template = c.templateOf(key, object); old == nil {
		p.luck = c.draws.Hash(object.Namespace, object.Name)
	} else {
		c.releaseTemplate(old)
	}
	if n != nil {
		c.attach(p, n)
	}
}

func (c *Cluster) setTerminating(p *Pod, terminating bool) {
	if p.node == nil {
		p.terminating = terminating
		return
	}
	count := func(delta int64) {
		for _, m := range p.template.identity.matchers {
			m.count(p, delta)
		}
	}
	count(-1)
	p.terminating = terminating
	count(+1)
	c.touch(p.node)
}

// startOf counts a pod that has not started as the youngest.
func startOf(pod *corev1.Pod) int64 {
	if start := pod.Status.StartTime; start != nil {
		return start.UnixNano()
	}
	return math.MaxInt64
}

// Forget removes a pod for good.
func (c *Cluster) Forget(p *Pod) {
	c.Nominate(p, "")
	c.Unplace(p)
	c.releaseTemplate(p.template)
	p.template = nil
}

// Place puts a pod on a node, which need not exist.
func (c *Cluster) Place(p *Pod, node string) {
	c.Unplace(p)
	c.attach(p, c.named(node))
}

// Unplace takes a pod off its node, if it is on one.
func (c *Cluster) Unplace(p *Pod) {
	if n := p.node; n != nil {
		c.detach(p)
		c.freeIfUnused(n)
	}
}

// Nominate holds room for a pod on a node against pods of no higher priority. An
// empty name gives the room up.
func (c *Cluster) Nominate(p *Pod, node string) {
	if n := p.nominated; n != nil {
		n.nominees, p.nominated = without(n.nominees, p), nil
		c.nominated.Put(n.slot, len(n.nominees) > 0)
		c.touch(n)
		c.freeIfUnused(n)
	}
	if node != "" {
		n := c.named(node)
		n.nominees, p.nominated = append(n.nominees, p), n
		c.nominated.Add(n.slot)
		c.touch(n)
	}
}

func (c *Cluster) attach(p *Pod, n *Node) {
	id := p.template.identity
	p.node, p.onNode, p.inIdentity = n, int32(len(n.pods)), int32(len(id.placed))
	n.pods, id.placed = append(n.pods, p), append(id.placed, p)
	c.count(p, 1)
}

func (c *Cluster) detach(p *Pod) {
	c.count(p, -1)
	n, id := p.node, p.template.identity
	n.pods = swapOut(n.pods, int(p.onNode), func(moved *Pod) { moved.onNode = p.onNode })
	id.placed = swapOut(id.placed, int(p.inIdentity), func(moved *Pod) { moved.inIdentity = p.inIdentity })
	p.node = nil
}

// count adds a pod to everything that is counted by node, or subtracts it.
func (c *Cluster) count(p *Pod, delta int64) {
	t, slot := p.template, p.node.slot
	for _, a := range t.request {
		a.requested[slot] += delta * a.value
	}
	for _, m := range t.identity.matchers {
		m.count(p, delta)
	}
	for _, each := range t.terms {
		each.holders.Add(slot, delta)
		each.total += delta
	}
	c.countPorts(t.ports, slot, delta)
	c.countPriority(t.key.priority, slot, delta)
	if t.hasClaims {
		c.countClaims(p, delta)
	}
	c.touch(p.node)
}

// priorityUse counts the placed pods of one priority.
type priorityUse struct {
	priority int32
	counts   nodeset.Column
	total    int64
}

func (c *Cluster) countPriority(priority int32, slot int, delta int64) {
	at, found := slices.BinarySearchFunc(c.priorities, priority, func(use *priorityUse, wanted int32) int { return cmp.Compare(use.priority, wanted) })
	if !found {
		c.priorities = slices.Insert(c.priorities, at, &priorityUse{priority: priority})
	}
	use := c.priorities[at]
	use.counts.Add(slot, delta)
	if use.total += delta; use.total == 0 {
		c.priorities = slices.Delete(c.priorities, at, at+1)
	}
}
