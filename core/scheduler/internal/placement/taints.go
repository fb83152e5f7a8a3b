package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

// taintGroup is the nodes with a taint of one key and effect. Values are apart
// because some, such as the autoscaler's timestamps, differ on every node.
type taintGroup struct {
	key     string
	effect  corev1.TaintEffect
	nodes   nodeset.Set
	byValue map[string]*nodeset.Set
}

func sameTaints(a, b []corev1.Taint) bool {
	return slices.EqualFunc(a, b, func(x, y corev1.Taint) bool { return x.MatchTaint(&y) && x.Value == y.Value })
}

func (c *Cluster) indexTaints(n *Node, in bool) {
	for _, taint := range n.object.Spec.Taints {
		at := slices.IndexFunc(c.taints, func(g *taintGroup) bool { return g.key == taint.Key && g.effect == taint.Effect })
		if at < 0 {
			at = len(c.taints)
			c.taints = append(c.taints, &taintGroup{key: taint.Key, effect: taint.Effect, byValue: map[string]*nodeset.Set{}})
		}
		group := c.taints[at]
		if group.byValue[taint.Value] == nil {
			group.byValue[taint.Value] = &nodeset.Set{}
		}
		group.nodes.Put(n.slot, in)
		group.byValue[taint.Value].Put(n.slot, in)
		if group.byValue[taint.Value].Empty() {
			delete(group.byValue, taint.Value)
		}
		if group.nodes.Empty() {
			c.taints = slices.Delete(c.taints, at, at+1)
		}
	}
}

// untolerated returns the group's nodes whose taint none of the tolerations covers.
// The set must not be changed.
func (c *Cluster) untolerated(group *taintGroup, tolerations []corev1.Toleration) nodeset.Set {
	nodes := group.nodes
	for i := range tolerations {
		t := &tolerations[i]
		switch {
		case t.Effect != "" && t.Effect != group.effect, t.Key != "" && t.Key != group.key:
		case t.Operator == corev1.TolerationOpExists:
			return nil
		case (t.Operator == "" || t.Operator == corev1.TolerationOpEqual) && group.byValue[t.Value] != nil:
			nodes = c.arena.Copy(nodes).Drop(*group.byValue[t.Value])
		}
	}
	return nodes
}

// repelled returns the nodes whose taints keep the pod off.
func (c *Cluster) repelled(pod *corev1.Pod) nodeset.Set {
	nodes := c.arena.New()
	for _, group := range c.taints {
		if group.effect != corev1.TaintEffectPreferNoSchedule {
			nodes.Join(c.untolerated(group, pod.Spec.Tolerations))
		}
	}
	return nodes
}

// cordoned returns the unschedulable nodes, unless the pod tolerates that.
func (c *Cluster) cordoned(pod *corev1.Pod) nodeset.Set {
	if c.unschedulable.Empty() {
		return nil
	}
	return c.untolerated(&taintGroup{
		key: corev1.TaintNodeUnschedulable, effect: corev1.TaintEffectNoSchedule,
		nodes: c.unschedulable, byValue: map[string]*nodeset.Set{"": &c.unschedulable},
	}, pod.Spec.Tolerations)
}

func (a *Attempt) scoreTaints(nodes nodeset.Set) nodeset.Levels {
	levels := a.arena.Flat(nodes)
	for _, group := range a.taints {
		if group.effect == corev1.TaintEffectPreferNoSchedule {
			levels = a.arena.Raise(levels, nodeset.Level{Value: 1, Nodes: a.untolerated(group, a.pod.object.Spec.Tolerations)})
		}
	}
	return shareOfHighest(levels).Map(func(share float64) float64 { return maxScore - share })
}
