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
)

// resident is a running pod.
type resident struct {
	pod  *corev1.Pod
	home *home
	// evicted is its move, if the evictor has evicted it.
	evicted *move
}

// home is the running pods of one node name.
type home struct {
	cards     []card
	requested load.Amounts
}

// card is what a round asks of every pod on a hot node. A node's cards lie side by
// side, as reading from the objects would be most of the evictor's cost.
type card struct {
	*resident
	key types.NamespacedName
	// workload is nil for a pod that nothing would bring back on another node.
	workload             *workload
	requests             load.Amounts
	priority             int32
	terminating, leaving bool
}

// card finds a resident's own, or nil once it has gone.
func (r *resident) card() *card {
	for i := range r.home.cards {
		if c := &r.home.cards[i]; c.resident == r {
			return c
		}
	}
	return nil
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
	byKey     map[types.NamespacedName]*resident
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
		byKey: map[types.NamespacedName]*resident{}, homes: map[string]*home{}, workloads: map[workloadKey]*workload{},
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
	x, now := &e.pods, e.env.Clock.Now()
	switch was, is := isRunning(old), isRunning(current); {
	case is && was:
		x.update(x.byKey[podkind.Key(current)].card(), current)
	case is:
		if w := x.add(current).workload; w != nil && len(w.awaited) > 0 {
			w.awaited[0].replace(e.nodes.Get(current.Spec.NodeName), now)
		}
	case was:
		if r := x.remove(podkind.Key(old)); r.evicted != nil {
			r.evicted.stoppedAt = now
		}
	}
}

func (x *residents) add(pod *corev1.Pod) *card {
	key, h := podkind.Key(pod), x.homeOn(pod.Spec.NodeName)
	r := &resident{home: h}
	x.byKey[key], h.cards = r, append(h.cards, card{resident: r, key: key})
	c := &h.cards[len(h.cards)-1]
	x.update(c, pod)
	return c
}

func (x *residents) update(c *card, pod *corev1.Pod) {
	old := c.pod
	c.pod, c.priority, c.terminating = pod, corehelpers.PodPriority(pod), pod.DeletionTimestamp != nil
	if old != nil && c.terminating {
		return // it is no candidate any more
	}
	c.home.requested.Add(c.requests, -1)
	c.workload, c.requests = x.workloadOf(pod), x.requests.Compute(pod)
	c.home.requested.Add(c.requests, 1)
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

func (x *residents) remove(key types.NamespacedName) *resident {
	r := x.byKey[key]
	delete(x.byKey, key)
	h, c, last := r.home, r.card(), len(r.home.cards)-1
	h.requested.Add(c.requests, -1)
	*c = h.cards[last]
	h.cards = slices.Delete(h.cards, last, last+1)
	return r
}

// take finds a pod among the rest of a node's cards, and moves it out of them.
// That leaves them in the order of the samples, so the next search is short.
func take(key *types.NamespacedName, rest *[]card) *card {
	cards := *rest
	for i := range cards {
		if cards[i].key == *key {
			if i > 0 {
				cards[0], cards[i] = cards[i], cards[0]
			}
			*rest = cards[1:]
			return &cards[0]
		}
	}
	return nil
}
