package evictor

import (
	"math"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/requests"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// home is the running pods of one node name.
type home struct {
	cards     []card
	requested load.Amounts
}

// card is a running pod, and what a round asks of it. A node's cards lie side by
// side, as reading from the objects would be most of the evictor's cost.
type card struct {
	pod *corev1.Pod
	// sampledAs is the key that the metrics last gave for it.
	sampledAs *types.NamespacedName
	// workload is nil for a pod that nothing would bring back on another node.
	workload *workload
	// evicted is its move, if the evictor has evicted it.
	evicted     *move
	requests    load.Amounts
	priority    int32
	terminating bool
}

// find returns the place of any version of a pod, or -1.
func (h *home) find(pod *corev1.Pod) int {
	for at := range h.cards {
		if h.cards[at].pod == pod {
			return at
		}
	}
	return slices.IndexFunc(h.cards, func(c card) bool { return podkind.Key(c.pod) == podkind.Key(pod) })
}

// workload is a pod's top owner, as far as the pod itself tells.
type workload struct {
	cooledAt time.Time
	// A pod that needed homeless found no place in the round numbered homelessIn.
	homelessIn int
	homeless   space
	// alike is false for a StatefulSet, whose pods differ in their volumes.
	alike bool
	// awaited are its moves that have no replacement yet, the oldest first.
	awaited []*move
}

// taintKind is empty where a toleration takes any.
type taintKind struct {
	key    string
	effect corev1.TaintEffect
}

type workloadKey struct{ namespace, kind, name string }

// residents indexes the running pods.
type residents struct {
	// members are the nodes of the pods of TidbClusters.
	members   map[types.NamespacedName]*home
	homes     map[string]*home
	workloads map[workloadKey]*workload
	requests  requests.Cache
	// leastRequests is no more than any pod that can be moved has asked for.
	leastRequests load.Amounts
	// tolerated holds the key and effect of each toleration that such a pod has had.
	tolerated map[taintKind]bool
}

func newResidents() residents {
	return residents{
		members: map[types.NamespacedName]*home{}, homes: map[string]*home{}, workloads: map[workloadKey]*workload{},
		leastRequests: load.Amounts{math.MaxInt64, math.MaxInt64}, tolerated: map[taintKind]bool{},
	}
}

func (x *residents) homeOn(node string) *home {
	h := x.homes[node]
	if h == nil {
		h = &home{}
		x.homes[node] = h
	}
	return h
}

func isRunning(pod *corev1.Pod) bool { return pod != nil && pod.Status.Phase == corev1.PodRunning }

func (x *residents) workloadOf(pod *corev1.Pod) *workload {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || podkind.OfNode(pod) {
		return nil
	}
	key, isReplica := workloadKey{pod.Namespace, owner.Kind, owner.Name}, owner.Kind == "ReplicaSet"
	if isReplica {
		key.name = strings.TrimSuffix(owner.Name, pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	}
	w := x.workloads[key]
	if w == nil {
		w = &workload{alike: isReplica}
		x.workloads[key] = w
	}
	return w
}

func (e *evictor) seePod(old, current *corev1.Pod) {
	x := &e.pods
	switch was, is := isRunning(old), isRunning(current); {
	case is && was:
		h := x.homeOn(old.Spec.NodeName)
		x.update(h, &h.cards[h.find(old)], current)
	case is:
		h := x.homeOn(current.Spec.NodeName)
		h.cards = append(h.cards, card{})
		c := &h.cards[len(h.cards)-1]
		if x.update(h, c, current); c.workload != nil && len(c.workload.awaited) > 0 {
			c.workload.awaited[0].replace(e.nodes.Get(current.Spec.NodeName), e.env.Clock.Now())
		}
	case was:
		if evicted := x.remove(old); evicted != nil {
			evicted.stoppedAt = e.env.Clock.Now()
		}
	}
}

func (x *residents) update(h *home, c *card, pod *corev1.Pod) {
	old := c.pod
	c.pod, c.terminating = pod, pod.DeletionTimestamp != nil
	if old != nil && (c.terminating || podkind.SameButForStatus(old, pod)) {
		return
	}
	h.requested.Add(c.requests, -1)
	c.workload, c.requests, c.priority = x.workloadOf(pod), x.requests.Compute(pod), corehelpers.PodPriority(pod)
	h.requested.Add(c.requests, 1)
	if _, _, member := tidbapi.ClusterOf(pod); member {
		x.members[podkind.Key(pod)] = h
	}
	if c.workload != nil {
		for r := range load.Resources {
			x.leastRequests[r] = min(x.leastRequests[r], c.requests[r])
		}
		for i := range pod.Spec.Tolerations {
			x.tolerated[taintKind{pod.Spec.Tolerations[i].Key, pod.Spec.Tolerations[i].Effect}] = true
		}
	}
}

// repelsAll tells whether a taint keeps off every pod that can be moved.
func (x *residents) repelsAll(t corev1.Taint) bool {
	return t.Effect != corev1.TaintEffectPreferNoSchedule && !x.tolerated[taintKind{t.Key, t.Effect}] &&
		!x.tolerated[taintKind{key: t.Key}] && !x.tolerated[taintKind{effect: t.Effect}] && !x.tolerated[taintKind{}]
}

func (x *residents) remove(pod *corev1.Pod) (evicted *move) {
	delete(x.members, podkind.Key(pod))
	h := x.homeOn(pod.Spec.NodeName)
	c, last := &h.cards[h.find(pod)], len(h.cards)-1
	h.requested.Add(c.requests, -1)
	evicted, *c = c.evicted, h.cards[last]
	h.cards = slices.Delete(h.cards, last, last+1)
	return evicted
}

// take finds a pod among the rest of a node's cards, and moves it out of them.
// That leaves them in the order of the samples, so the next search is short.
func take(key *types.NamespacedName, rest *[]card) *card {
	cards := *rest
	if len(cards) == 0 || cards[0].sampledAs != key {
		at := slices.IndexFunc(cards, func(c card) bool { return c.sampledAs == key })
		if at < 0 {
			at = slices.IndexFunc(cards, func(c card) bool { return podkind.Key(c.pod) == *key })
		}
		if at < 0 {
			return nil
		}
		cards[0], cards[at] = cards[at], cards[0]
		cards[0].sampledAs = key
	}
	*rest = cards[1:]
	return &cards[0]
}
