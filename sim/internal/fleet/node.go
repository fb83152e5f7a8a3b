package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/fakes/gce"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/record"
)

// The entries about machines. Their subject is the node that the machine is or will be.
const (
	machineRefused   record.Kind = "machine.refused"
	machineStarted   record.Kind = "machine.started"
	machinePreempted record.Kind = "machine.preempted"
	machineStopped   record.Kind = "machine.stopped"
)

// Node is one VM, from its start to its stop, and the node that it becomes. A
// machine that is made again under its name is another Node.
type Node struct {
	Name string
	// Object is the latest Node object. It is nil until the node joins, and read-only.
	Object *corev1.Node

	cluster *Cluster
	machine *gce.Machine
	shape   *shape
	started time.Duration
	gone    bool
	// stoppedBy is the cause of its end, once something has decided that.
	stoppedBy  record.Ref
	pool, zone string // as its labels have them
	luck       uint64
	position   int // in Cluster.joined
	holds
}

func (n *Node) record(kind record.Kind, cause record.Ref, reason, message string) {
	n.cluster.Record(record.Entry{Kind: kind, Subject: record.Node(n.Name), Cause: cause, Reason: reason, Message: message})
}

func (c *Cluster) nodeName(m *gce.Machine) string { return strings.TrimPrefix(m.Name, c.prefix) }

// causeOf is the cause that an action gave, or else the group, to which the autoscaler's entries belong.
func causeOf(m *gce.Machine, given record.Ref) record.Ref {
	if given == "" && m.Group != nil {
		return GroupRef(m.Group.Ref)
	}
	return given
}

func (c *Cluster) machineChanged(m *gce.Machine, change gce.Change) {
	name := c.nodeName(m)
	switch n := c.nodes[name]; change {
	case gce.Refused:
		c.ledger.refused(m)
		c.Record(record.Entry{
			Kind: machineRefused, Subject: record.Node(name), Cause: causeOf(m, record.Ref(m.Cause)),
			Reason: m.Refusal.Code, Message: m.Refusal.Message,
		})
	case gce.Started:
		c.start(name, m)
	case gce.Booted:
		n.join()
	case gce.Noticed:
		n.shutDown()
	case gce.Stopped:
		n.stop()
	}
}

func (c *Cluster) start(name string, m *gce.Machine) {
	k := c.World.Kernel
	n := &Node{Name: name, cluster: c, machine: m, shape: c.shapes[m.Template], started: k.Elapsed(), luck: c.Draws.Hash("pick", name)}
	c.nodes[name] = n
	c.ledger.open(n)
	if !k.Settling() {
		n.record(machineStarted, causeOf(m, record.Ref(m.Cause)), n.shape.machineType, m.Zone)
	}
	for _, o := range c.outages {
		o.strike(n)
	}
}

// join registers the node, if its machine has booted and can be heard.
func (n *Node) join() {
	c := n.cluster
	object := c.objects.Get("", n.Name)
	if object == nil {
		stray := n.shape.pool != nil && n.shape.pool.Spec.NeverJoins && !c.World.Kernel.Settling()
		if stray || n.failures > 0 || n.machine.State != gce.Running {
			return
		}
		object = n.shape.node(n.Name, n.machine.Ref(), c.Store.Timestamp())
		if c.objects.Create(object) != nil {
			return // past limits.objects, which has ended the run
		}
		n.startStaticPods(object)
	}
	n.see(object)
	n.position = len(c.joined)
	c.joined = append(c.joined, n)
	if n.failures > 0 {
		n.powerOff()
	}
	for _, tell := range c.onJoin {
		tell(n)
	}
}

func (n *Node) see(object *corev1.Node) {
	n.Object, n.pool, n.zone = object, object.Labels[scenarios.PoolLabel], scenarios.ZoneOf(object.Labels)
}

func (n *Node) shutDown() {
	c := n.cluster
	n.record(machinePreempted, n.stoppedBy, "", "")
	if n.Object != nil {
		c.census.BlameNode(n.Name, census.Spot)
		c.Kube.Kubelet.Shutdown(n.Name, c.World.Scenario.Backends.GCE.SpotNotice.Std())
	}
}

// stop takes the Node object away with the VM, as the cloud controller would.
func (n *Node) stop() {
	c := n.cluster
	n.gone = true
	delete(c.nodes, n.Name)
	c.ledger.close(n)
	if !c.World.Kernel.Settling() {
		n.record(machineStopped, causeOf(n.machine, n.stoppedBy), "", "")
	}
	if n.Object != nil {
		last := c.joined[len(c.joined)-1]
		c.joined[n.position], last.position = last, n.position
		c.joined = c.joined[:len(c.joined)-1]
		c.objects.Remove(store.Key{Name: n.Name})
	}
	c.drains.wake(n.Name)
}

// remove deletes the machine at once.
func (n *Node) remove(cause record.Ref) {
	if !n.gone {
		n.stoppedBy = cause
		n.machine.Delete()
	}
}

// preempt takes the machine away after a notice. Its group has it again after shortage.
func (n *Node) preempt(cause record.Ref, shortage time.Duration) {
	if n.machine.State == gce.Running && !n.gone {
		n.stoppedBy, n.machine.Cause = cause, string(cause)
		n.machine.Preempt(shortage)
	}
}

// nodeChanged sees every write to a Node. One that others create gets a machine,
// and one that others delete takes its machine along.
func (c *Cluster) nodeChanged(old, current *corev1.Node) {
	c.counts.see(old, current)
	name := cmp.Or(current, old).Name
	switch n := c.nodes[name]; {
	case n == nil && old == nil:
		c.World.Kernel.Flush(func() { c.enrol(current) })
	case n == nil || n.Object == nil:
	case current == nil:
		c.World.Kernel.Flush(func() { n.remove(record.Node(name)) })
	default:
		n.see(current)
	}
}

// enrol gives a node that was not made here a machine outside any group.
func (c *Cluster) enrol(node *corev1.Node) {
	if c.nodes[node.Name] != nil || c.objects.Get("", node.Name) == nil {
		return
	}
	if waiting := c.system.cloud.Machine(c.prefix + node.Name); waiting != nil {
		waiting.Delete()
	}
	s := shapeOf(node)
	s.price = c.system.priceOf(s.machineType, isSpot(s.labels))
	order := gce.Order{Name: c.prefix + node.Name, Template: c.register(s).template, Booted: true}
	c.system.cloud.Launch(c.account, scenarios.ZoneOf(node.Labels), order)
}

// allNodes lists the nodes that have a VM, by name.
func (c *Cluster) allNodes() []*Node { return slices.SortedFunc(maps.Values(c.nodes), byName) }

func byName(a, b *Node) int { return cmp.Compare(a.Name, b.Name) }

// checkNoLeak compares the cloud with the cluster.
func (c *Cluster) checkNoLeak() {
	const invariant = "no machine is leaked"
	for _, object := range c.objects.List() {
		if m := c.system.cloud.Machine(c.prefix + object.Name); m == nil || !m.HasVM() {
			c.World.Broken(invariant, "node %s has no machine", object.Name)
		}
	}
	for _, n := range c.allNodes() {
		switch pool := n.shape.pool; {
		case pool != nil && n.machine.Group == nil:
			c.World.Broken(invariant, "machine %s has left its group, and is still billed", n.Name)
		case n.machine.State != gce.Running || n.failures > 0 || pool != nil && pool.Spec.NeverJoins:
		case c.objects.Get("", n.Name) == nil:
			c.World.Broken(invariant, "machine %s runs, but is no node", n.Name)
		}
	}
}
