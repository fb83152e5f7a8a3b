// Package placement decides where a pod goes. It keeps a picture of the cluster in
// which every node property is a set of nodes and every count a column (see
// nodeset), so that filters and scorers are set algebra and visit no node. Only
// resources and users' plugins are worked out node by node, and those results are
// kept until a journal says that the node has changed.
//
// Nothing here waits, or calls an API.
package placement

import (
	"iter"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

// Cluster is the picture.
type Cluster struct {
	config profile.Config
	draws  *draw.Source
	prober probe
	glance Attempt // MightFit's
	arena  nodeset.Arena
	// usualRejections is reused by each attempt, as the arena is.
	usualRejections [8]rejection
	// version rises with every change that could alter a decision.
	version  uint64
	attempts uint64
	journal  journal

	nodes     []*Node // by slot
	luck      luck
	byName    map[string]*Node
	freeSlots []int
	nodeCount int

	present, unschedulable, nominated nodeset.Set

	resources  resources
	topologies map[string]*topology
	taints     []*taintGroup
	images     map[string]*image
	ports      map[port]*portUse
	priorities []*priorityUse

	templates map[address]*template
	shapes    map[string]*shape
	victims   map[victimKey]*victimCache
	selection
	Storage
}

// New returns an empty cluster.
func New(config profile.Config, draws *draw.Source) *Cluster {
	return &Cluster{
		config: config, draws: draws, journal: journal{start: 1},
		byName: map[string]*Node{}, resources: newResources(), topologies: map[string]*topology{},
		images: map[string]*image{}, ports: map[port]*portUse{},
		templates: map[address]*template{}, shapes: map[string]*shape{}, victims: map[victimKey]*victimCache{},
		selection: newSelection(), Storage: newStorage(),
	}
}

// Version differs whenever a decision might.
func (c *Cluster) Version() uint64 { return c.version + c.Storage.version }

// Node is a name that a Node object or a pod uses. It has no object while pods are
// bound to a node that does not exist.
type Node struct {
	cluster  *Cluster
	name     string
	slot     int
	object   *corev1.Node
	hidden   bool
	pinned   int // keeps its slot while it has no object
	pods     []*Pod
	nominees []*Pod
}

// Name is the node's name.
func (n *Node) Name() string { return n.name }

// Object is the latest Node object.
func (n *Node) Object() *corev1.Node { return n.object }

// Placed lists the pods on the node. Placing or removing one spoils the slice.
func (n *Node) Placed() []*Pod { return n.pods }

// Nominees lists the pods that wait for room on the node.
func (n *Node) Nominees() []*Pod { return n.nominees }

// Pods yields the objects of the pods on the node.
func (n *Node) Pods() iter.Seq[*corev1.Pod] {
	return func(yield func(*corev1.Pod) bool) {
		for _, pod := range n.pods {
			if !yield(pod.object) {
				return
			}
		}
	}
}

// Node finds an existing node, or returns nil.
func (c *Cluster) Node(name string) *Node {
	if n := c.byName[name]; n != nil && n.object != nil && !n.hidden {
		return n
	}
	return nil
}

// SetNode adds or updates a node, and tells whether the built-in rules can see a difference.
func (c *Cluster) SetNode(object *corev1.Node) (changed bool) {
	n := c.named(object.Name)
	old := n.object
	if old != nil && sameToRules(old, object) {
		n.object = object
		if !maps.Equal(old.Annotations, object.Annotations) {
			c.touch(n)
		}
		return false
	}
	c.replaceObject(n, object)
	return true
}

// RemoveNode removes a node's object. Its pods stay until they are removed too.
func (c *Cluster) RemoveNode(name string) {
	if n := c.Node(name); n != nil {
		c.replaceObject(n, nil)
		c.freeIfUnused(n)
	}
}

// Hide makes a node no candidate, or one again. That is as good as removing it and
// its pods, except to a pod that SensesOtherNodes, and to plugins.
func (c *Cluster) Hide(n *Node, hidden bool) {
	c.version++
	c.setPresent(n, !hidden)
	n.hidden = hidden
}

// Withdraw is RemoveNode, for a Node that is to stay good until it is restored.
func (c *Cluster) Withdraw(n *Node) (restore func()) {
	object := n.object
	n.pinned++
	c.replaceObject(n, nil)
	return func() {
		n.pinned--
		c.replaceObject(n, object)
	}
}

func (c *Cluster) setPresent(n *Node, in bool) {
	if in {
		c.nodeCount++
	} else {
		c.nodeCount--
	}
	c.present.Put(n.slot, in)
}

func sameToRules(a, b *corev1.Node) bool {
	return a.Spec.Unschedulable == b.Spec.Unschedulable && sameTaints(a.Spec.Taints, b.Spec.Taints) &&
		maps.Equal(a.Labels, b.Labels) && sameAmounts(a.Status.Allocatable, b.Status.Allocatable) &&
		(identityOf(a.Status.Images) == identityOf(b.Status.Images) || equality.Semantic.DeepEqual(a.Status.Images, b.Status.Images))
}

func (c *Cluster) replaceObject(n *Node, object *corev1.Node) {
	if n.object != nil {
		c.index(n, false)
	}
	if n.object = object; object != nil {
		c.index(n, true)
	}
	c.resources.setAllocatable(n)
	c.touch(n)
}

// index enters a node's object into every set, or takes it out.
func (c *Cluster) index(n *Node, in bool) {
	c.setPresent(n, in)
	c.unschedulable.Put(n.slot, in && n.object.Spec.Unschedulable)
	for _, t := range c.topologies {
		t.index(n, in)
	}
	c.indexTaints(n, in)
	c.indexImages(n, in)
}

func (c *Cluster) named(name string) *Node {
	if n := c.byName[name]; n != nil {
		return n
	}
	n := &Node{cluster: c, name: name, slot: len(c.nodes)}
	if last := len(c.freeSlots) - 1; last >= 0 {
		n.slot, c.freeSlots = c.freeSlots[last], c.freeSlots[:last]
	} else {
		c.nodes = append(c.nodes, nil)
		c.resources.addSlot()
	}
	c.nodes[n.slot], c.byName[name] = n, n
	c.luck.set(n.slot, c.draws.Hash("scheduler node", name))
	return n
}

func (c *Cluster) freeIfUnused(n *Node) {
	if n.object == nil && len(n.pods)+len(n.nominees)+n.pinned == 0 {
		delete(c.byName, n.name)
		c.nodes[n.slot], c.freeSlots = nil, append(c.freeSlots, n.slot)
	}
}

func (c *Cluster) touch(n *Node) {
	c.version++
	c.journal.add(n.slot, len(c.nodes))
}
