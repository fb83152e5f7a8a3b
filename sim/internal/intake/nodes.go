package intake

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// Retired is a dumped node that was never stored, because a pool is rebuilt in its place.
type Retired struct {
	Node       *corev1.Node
	StaticPods []*corev1.Pod
}

// Retired lists those of a cluster, in the order of the manifests.
func (s *System) Retired(c *world.Cluster) []*Retired { return s.clusters[c].retired }

// UpcomingNodes lists the Nodes that will be applied during the run.
func (s *System) UpcomingNodes(c *world.Cluster) (nodes []*corev1.Node) {
	for _, item := range s.clusters[c].upcoming {
		if node, ok := item.Object.(*corev1.Node); ok {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// retireNodes takes the nodes of rebuilt pools out of the batch, with the pods that
// belong to them. Their other pods are left to be scheduled again.
func (b *batch) retireNodes() {
	byName := map[string]*Retired{}
	for node := range each[*corev1.Node](b) {
		if slices.ContainsFunc(b.Spec.NodePools, func(p scenarios.NodePool) bool { return p.Rebuilds() && p.Adopt.Matches(node) }) {
			byName[node.Name] = &Retired{Node: node}
			b.retired = append(b.retired, byName[node.Name])
		}
	}
	if len(byName) == 0 {
		return
	}
	b.items = slices.DeleteFunc(b.items, func(item manifests.Item) bool {
		switch obj := item.Object.(type) {
		case *corev1.Node:
			return byName[obj.Name] != nil
		case *corev1.Pod:
			home := byName[obj.Spec.NodeName]
			return home != nil && !home.release(obj)
		default:
			return false
		}
	})
}

// release unbinds a pod, and tells whether it outlives the node.
func (r *Retired) release(pod *corev1.Pod) bool {
	switch {
	case podkind.Finished(pod) || pod.DeletionTimestamp != nil || podkind.Daemon(pod):
		return false
	case podkind.Static(pod):
		r.StaticPods = append(r.StaticPods, pod)
		return false
	}
	pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{Phase: corev1.PodPending, QOSClass: pod.Status.QOSClass}
	return true
}
