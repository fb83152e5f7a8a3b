package fleet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/sim/record"
)

const (
	nodeCordoned   record.Kind = "node.cordoned"
	nodeUncordoned record.Kind = "node.uncordoned"
	taintOrdered   record.Kind = "node.taintOrdered"
)

// holds are the failures, cordons and taints in force on a node. They overlap:
// when the last of a kind is released, the node is as it was before the first.
type holds struct {
	failures, cordons    int
	wasDown, wasCordoned bool
	// taints is a stack; of those with one key and effect, the top one shows.
	taints []*corev1.Taint
}

func (n *Node) edit(change func(*corev1.Node)) { n.cluster.objects.Edit(n.Object, change) }

// fail silences the machine until release is called.
func (n *Node) fail(cause record.Ref) (release func()) {
	if n.failures++; n.failures == 1 {
		n.record(record.NodeFailed, cause, "", "")
		if n.Object != nil {
			n.powerOff()
		}
	}
	return func() {
		if n.failures--; n.failures > 0 || n.gone {
			return
		}
		n.record(record.NodeRecovered, cause, "", "")
		if n.Object == nil {
			n.join()
		} else if !n.wasDown {
			n.cluster.Kube.Kubelet.SetPower(n.Name, true)
		}
	}
}

func (n *Node) powerOff() {
	kubelet := n.cluster.Kube.Kubelet
	n.wasDown = !kubelet.IsUp(n.Name)
	kubelet.SetPower(n.Name, false)
	n.cluster.drains.wake(n.Name)
}

func (n *Node) cordon(cause record.Ref) (release func()) {
	if n.cordons++; n.cordons == 1 {
		n.wasCordoned = n.Object.Spec.Unschedulable
	}
	n.setUnschedulable(true, nodeCordoned, cause)
	return func() {
		if n.cordons--; n.cordons == 0 && !n.wasCordoned {
			n.setUnschedulable(false, nodeUncordoned, cause)
		}
	}
}

func (n *Node) setUnschedulable(value bool, kind record.Kind, cause record.Ref) {
	if !n.gone && n.Object.Spec.Unschedulable != value {
		n.record(kind, cause, "", "")
		n.edit(func(node *corev1.Node) { node.Spec.Unschedulable = value })
	}
}

func (n *Node) taint(taint corev1.Taint, cause record.Ref) (release func()) {
	n.record(taintOrdered, cause, taint.Key, taint.ToString())
	if taint.Effect == corev1.TaintEffectNoExecute {
		taint.TimeAdded = new(n.cluster.Store.Timestamp())
	}
	if n.topTaint(taint) == nil {
		for _, own := range n.Object.Spec.Taints {
			if own.MatchTaint(&taint) {
				n.taints = append(n.taints, &own)
			}
		}
	}
	n.taints = append(n.taints, &taint)
	n.showTaint(taint)
	return func() {
		n.taints = slices.DeleteFunc(n.taints, func(t *corev1.Taint) bool { return t == &taint })
		n.showTaint(taint)
	}
}

func (n *Node) topTaint(like corev1.Taint) *corev1.Taint {
	for _, taint := range slices.Backward(n.taints) {
		if taint.MatchTaint(&like) {
			return taint
		}
	}
	return nil
}

func (n *Node) showTaint(like corev1.Taint) {
	top := n.topTaint(like)
	shown := top != nil && slices.ContainsFunc(n.Object.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(top) && t.Value == top.Value })
	if n.gone || shown {
		return
	}
	n.edit(func(node *corev1.Node) {
		if node.Spec.Taints = nodestate.WithoutTaint(node.Spec.Taints, like.Key, like.Effect); top != nil {
			node.Spec.Taints = append(node.Spec.Taints, *top)
		}
	})
}

// outage fails the machines that it hits, and those that start while it lasts.
type outage struct {
	hits     func(*Node) bool
	cause    record.Ref
	releases []func()
}

func (o *outage) strike(n *Node) {
	if o.hits(n) {
		o.releases = append(o.releases, n.fail(o.cause))
	}
}

// FailAll silences all of the cluster's machines, present and to come, until end is called.
func (c *Cluster) FailAll(cause record.Ref) (end func()) {
	c.counts.blackOut(1)
	endOutage := c.beginOutage(func(*Node) bool { return true }, cause)
	return func() {
		endOutage()
		c.counts.blackOut(-1)
	}
}

func (c *Cluster) beginOutage(hits func(*Node) bool, cause record.Ref) (end func()) {
	o := &outage{hits: hits, cause: cause}
	c.outages = append(c.outages, o)
	for _, n := range c.allNodes() {
		o.strike(n)
	}
	return func() {
		c.outages = slices.DeleteFunc(c.outages, func(other *outage) bool { return other == o })
		callAll(o.releases)
	}
}

func callAll(functions []func()) {
	for _, call := range functions {
		call()
	}
}
