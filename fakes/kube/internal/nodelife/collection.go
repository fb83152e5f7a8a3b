package nodelife

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

const (
	collectionPeriod = 20 * time.Second
	// quarantine is how long a node must stay missing before its pods are removed.
	quarantine = 40 * time.Second
)

// podCollection removes the pods that no kubelet will: those of nodes that are gone
// or out of service, and the oldest finished ones when there are too many.
type podCollection struct {
	*cluster
	missingUntil  map[string]time.Duration
	outOfService  map[string]bool
	finished      control.Agenda[store.Key] // by creation time
	finishedCount int
	orphans       *loop.Queue[string]
	terminating   *loop.Queue[string]
	surplus       *loop.Queue[struct{}]
}

func startPodCollection(c *cluster) {
	g := &podCollection{
		cluster: c, missingUntil: map[string]time.Duration{}, outOfService: map[string]bool{},
	}
	g.orphans = loop.NewQueue(c.loop, g.collectOrphans)
	g.terminating = loop.NewQueue(c.loop, g.collectTerminating)
	g.surplus = loop.NewQueue(c.loop, func(struct{}) { g.collectSurplus() })
	c.nodes.Observe(g.seeNode)
	c.pods.Observe(g.seePod)
}

func (g *podCollection) untilRound() time.Duration { return g.loop.UntilTick(0, collectionPeriod) }

func (g *podCollection) seeNode(old, node *corev1.Node) {
	if node == nil {
		delete(g.outOfService, old.Name)
		g.noteMissing(old.Name)
		return
	}
	delete(g.missingUntil, node.Name)
	delete(g.outOfService, node.Name)
	if !nodestate.Ready(node) && nodestate.Tainted(node, corev1.TaintNodeOutOfService) {
		g.outOfService[node.Name] = true
		g.terminating.AddAfter(node.Name, g.untilRound())
	}
}

func (g *podCollection) noteMissing(node string) {
	if _, noted := g.missingUntil[node]; !noted {
		wait := g.loop.Latency(g.untilRound() + quarantine)
		g.missingUntil[node] = g.loop.Elapsed() + wait
		g.orphans.AddAfter(node, wait)
	}
}

func (g *podCollection) seePod(old, pod *corev1.Pod) {
	g.countFinished(old, pod)
	if pod == nil {
		return
	}
	node := pod.Spec.NodeName
	// A partial dump may name nodes that it does not hold; those are not gone.
	if node != "" && (old == nil || old.Spec.NodeName == "") && !g.loop.Settling() && g.nodes.Get("", node) == nil {
		g.noteMissing(node)
	}
	if pod.DeletionTimestamp != nil && g.outOfService[node] {
		g.terminating.AddAfter(node, g.untilRound())
	}
}

func (g *podCollection) countFinished(old, pod *corev1.Pod) {
	counts := func(pod *corev1.Pod) bool {
		return pod != nil && podkind.Finished(pod) && pod.DeletionTimestamp == nil
	}
	switch was, is := counts(old), counts(pod); {
	case g.TerminatedPodGCThreshold == 0:
	case was && !is:
		g.finished.Remove(store.KeyOf(old))
		g.finishedCount--
	case is && !was:
		g.finished.Set(store.KeyOf(pod), pod.CreationTimestamp.Time)
		if g.finishedCount++; g.finishedCount > g.TerminatedPodGCThreshold {
			g.surplus.AddAfter(struct{}{}, g.untilRound())
		}
	}
}

func (g *podCollection) collectOrphans(node string) {
	until, missing := g.missingUntil[node]
	if !missing || !g.orphans.Reached(node, g.loop.Epoch().Add(until)) {
		return
	}
	delete(g.missingUntil, node)
	for pod := range store.PodsOn(g.pods, node) {
		g.remove(pod, podstate.Disruption("DeletionByPodGC", "PodGC: node no longer exists"))
	}
}

func (g *podCollection) collectTerminating(node string) {
	for pod := range store.PodsOn(g.pods, node) {
		if pod.DeletionTimestamp != nil && g.outOfService[node] && (len(pod.Finalizers) == 0 || !podkind.Finished(pod)) {
			g.remove(pod)
		}
	}
}

func (g *podCollection) collectSurplus() {
	if g.finishedCount <= g.TerminatedPodGCThreshold {
		return
	}
	for key := range g.finished.Due(g.loop.Now()) {
		if g.remove(g.pods.Get(key.Namespace, key.Name)); g.finishedCount <= g.TerminatedPodGCThreshold {
			return
		}
	}
}

func (g *podCollection) remove(pod *corev1.Pod, conditions ...corev1.PodCondition) {
	if !podkind.Finished(pod) {
		pod = g.pods.Edit(pod, func(pod *corev1.Pod) {
			pod.Status.Phase = corev1.PodFailed
			podstate.SetConditions(pod, g.store.Timestamp(), conditions...)
		})
	}
	if pod != nil {
		_ = g.api.Delete(pod, metav1.DeleteOptions{GracePeriodSeconds: new(int64)}) // It is there, and nothing refuses a deletion.
	}
}
