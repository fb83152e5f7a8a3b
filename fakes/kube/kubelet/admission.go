package kubelet

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/requests"
)

// refusal says why the kubelet will not run a pod, or is nil. What a scheduler has
// checked is checked again only on a node that it may have misjudged.
func (k *Kubelet) refusal(w *worker) *ending {
	pod, node := w.pod, w.machine.node
	if w.machine.shutdown.Active() {
		return rejected("NodeShutdown", "Pod was rejected as the node is shutting down.")
	}
	if !w.unchecked || podkind.Static(pod) {
		return nil
	}
	var neighbours []*corev1.Pod
	for _, other := range k.workersOn(w.machine) {
		if waiting := other.unchecked && other.stage <= refused; !waiting && !podkind.Finished(other.pod) {
			neighbours = append(neighbours, other.pod)
		}
	}
	if short := shortage(pod, node, neighbours); short != nil {
		return short
	}
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !matches {
		return rejected("NodeAffinity", "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector")
	}
	if slices.ContainsFunc(neighbours, func(other *corev1.Pod) bool { return sharePort(pod, other) }) {
		return rejected("NodePorts", "Predicate NodePorts failed: node(s) didn't have free ports for the requested pod ports")
	}
	if !nodestate.Tolerates(pod.Spec.Tolerations, node, corev1.TaintEffectNoExecute) {
		return rejected("TaintToleration", "Predicate TaintToleration failed: node(s) had taints that the pod didn't tolerate")
	}
	return nil
}

func rejected(reason, message string) *ending {
	return &ending{code: exitKilled, reason: reason, message: "Pod was rejected: " + message}
}

func shortage(pod *corev1.Pod, node *corev1.Node, neighbours []*corev1.Pod) *ending {
	wanted, used := requestsOf(pod), map[corev1.ResourceName]int64{}
	for _, other := range neighbours {
		for name, request := range requestsOf(other) {
			used[name] += requests.AmountOf(name, request)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		allocatable, stated := node.Status.Allocatable[name]
		if !stated && (name == corev1.ResourcePods || name == corev1.ResourceEphemeralStorage) {
			continue // A real node always states these; one written by hand may not.
		}
		if request, capacity := requests.AmountOf(name, wanted[name]), requests.AmountOf(name, allocatable); request > 0 && request > capacity-used[name] {
			return rejected("OutOf"+string(name), fmt.Sprintf(
				"Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d", name, request, used[name], capacity))
		}
	}
	return nil
}

func requestsOf(pod *corev1.Pod) corev1.ResourceList {
	list := podresource.PodRequests(pod, podresource.PodResourcesOptions{})
	list[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return list
}

func sharePort(a, b *corev1.Pod) bool {
	everywhere := func(ip string) bool { return ip == "" || ip == "0.0.0.0" }
	for _, mine := range hostPorts(a) {
		for _, theirs := range hostPorts(b) {
			if mine.HostPort == theirs.HostPort && mine.Protocol == theirs.Protocol &&
				(mine.HostIP == theirs.HostIP || everywhere(mine.HostIP) || everywhere(theirs.HostIP)) {
				return true
			}
		}
	}
	return false
}

func hostPorts(pod *corev1.Pod) (ports []corev1.ContainerPort) {
	for i := range pod.Spec.Containers {
		for _, port := range pod.Spec.Containers[i].Ports {
			if port.HostPort > 0 {
				ports = append(ports, port)
			}
		}
	}
	return ports
}
