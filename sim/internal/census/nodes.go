package census

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/sim/record"
)

type nodeState struct {
	ref  record.Ref
	pods roll
	// down says that the machine is off or gone, whatever its Node object says.
	down  bool
	blame string
}

func (c *Cluster) node(name string) *nodeState {
	n := c.nodes[name]
	if n == nil {
		n = &nodeState{ref: record.Node(name)}
		c.nodes[name] = n
	}
	return n
}

// BlameNode counts the pods that are lost with a node under cause, such as Spot,
// until its machine is up again.
func (c *Cluster) BlameNode(name, cause string) { c.node(name).blame = cause }

func (c *Cluster) enterNode(p *podState) {
	p.node = c.node(p.pod.Spec.NodeName)
	p.node.pods.add(p)
	requested := c.Requests.Compute(p.pod)
	p.cpu, p.memory = requested[load.CPU], requested[load.Memory]
	c.cpuMillis.Add(p.cpu)
	c.memoryBytes.Add(p.memory)
}

func (c *Cluster) leaveNode(p *podState) {
	p.node.pods.remove(p)
	p.node = nil
	c.cpuMillis.Add(-p.cpu)
	c.memoryBytes.Add(-p.memory)
}

func (c *Cluster) seePower(name string, on bool) {
	n := c.node(name)
	if n.down && on {
		n.blame = ""
	}
	n.down = !on
	for _, p := range n.pods {
		c.updateServing(p)
	}
}

func (c *Cluster) seeNode(old, node *corev1.Node) {
	switch {
	case old == nil:
		c.recordNode(node, record.Entry{Kind: record.NodeAdded, Message: node.Labels[corev1.LabelTopologyZone]})
		c.seePower(node.Name, c.cluster.Kube.Kubelet.IsUp(node.Name))
	case node == nil:
		c.recordNode(old, record.Entry{Kind: record.NodeRemoved})
		c.seePower(old.Name, false)
	default:
		if ready := nodestate.Ready(node); ready && !nodestate.Ready(old) {
			c.recordNode(node, record.Entry{Kind: record.NodeReady})
		} else if !ready && nodestate.Ready(old) {
			c.recordNode(node, record.Entry{Kind: record.NodeNotReady})
		}
		c.recordTaints(record.NodeTainted, node, old)
		c.recordTaints(record.NodeUntainted, old, node)
	}
}

// recordTaints records each taint of with that without lacks.
func (c *Cluster) recordTaints(kind record.Kind, with, without *corev1.Node) {
	for _, taint := range with.Spec.Taints {
		if !nodestate.HasTaint(without.Spec.Taints, taint.Key, taint.Effect) {
			c.recordNode(with, record.Entry{Kind: kind, Reason: string(taint.Effect), Message: taint.Key})
		}
	}
}

// recordNode takes whatever last happened to the node, or its machine, as the cause.
func (c *Cluster) recordNode(node *corev1.Node, entry record.Entry) {
	entry.Subject = record.Node(node.Name)
	entry.Cause = entry.Subject
	c.cluster.Record(entry)
}
