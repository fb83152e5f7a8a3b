package nodelife

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// taintEviction deletes pods from nodes with NoExecute taints when their tolerations end.
type taintEviction struct {
	*cluster
	tainted map[string]*taintedNode
	queue   *loop.Queue[string]
}

type taintedNode struct {
	taints []corev1.Taint
	// due holds the time at which each pod's toleration ends. The first reckoning
	// stands, so that a second taint does not start the wait again.
	due map[types.UID]time.Duration
}

func startTaintEviction(c *cluster) {
	e := &taintEviction{cluster: c, tainted: map[string]*taintedNode{}}
	e.queue = loop.NewQueue(c.loop, e.sync)
	c.nodes.Observe(e.seeNode)
	c.pods.Observe(func(old, pod *corev1.Pod) {
		if pod == nil || e.tainted[pod.Spec.NodeName] == nil {
			return
		}
		if old == nil || old.Spec.NodeName == "" || len(old.Spec.Tolerations) != len(pod.Spec.Tolerations) {
			e.seeArrival(pod)
		}
	})
}

func (e *taintEviction) seeNode(old, node *corev1.Node) {
	if node == nil {
		delete(e.tainted, old.Name)
		return
	}
	taints := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectNoExecute })
	state := e.tainted[node.Name]
	switch {
	case len(taints) == 0:
		delete(e.tainted, node.Name)
	case state == nil:
		e.tainted[node.Name] = &taintedNode{taints: taints, due: map[types.UID]time.Duration{}}
		e.queue.Add(node.Name)
	default:
		state.taints = taints
		e.queue.Add(node.Name)
	}
}

// seeArrival gives a pod that comes to a tainted node a second at least, or its
// owner could replace it endlessly within one instant.
func (e *taintEviction) seeArrival(pod *corev1.Pod) {
	if stay := toleratedFor(pod, e.tainted[pod.Spec.NodeName].taints); stay != control.Forever {
		e.queue.AddAfter(pod.Spec.NodeName, time.Second)
	}
}

func toleratedFor(pod *corev1.Pod, taints []corev1.Taint) time.Duration {
	stay := control.Forever
	for i := range taints {
		toleration := nodestate.Toleration(pod.Spec.Tolerations, &taints[i])
		if toleration == nil {
			return 0
		}
		if toleration.TolerationSeconds != nil {
			stay = min(stay, podstate.Seconds(max(0, *toleration.TolerationSeconds)))
		}
	}
	return stay
}

func (e *taintEviction) sync(node string) {
	state, now := e.tainted[node], e.loop.Elapsed()
	if state == nil {
		return
	}
	earlier := state.due
	state.due = map[types.UID]time.Duration{}
	for pod := range store.PodsOn(e.pods, node) {
		stay := toleratedFor(pod, state.taints)
		if stay == control.Forever || pod.DeletionTimestamp != nil || podkind.Static(pod) {
			continue
		}
		due, planned := earlier[pod.UID]
		if !planned || stay == 0 {
			due = now + stay
		}
		if due > now {
			state.due[pod.UID] = due
			e.queue.AddAfter(node, due-now)
			continue
		}
		why := podstate.Disruption("DeletionByTaintManager", "Taint manager: deleting due to NoExecute taint")
		_ = e.api.Disrupt(pod, why, metav1.DeleteOptions{}) // It is there, and nothing refuses a deletion.
	}
}
