package evictor

import (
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
)

// resident is a running pod. It holds what a round asks of every pod on a hot
// node, as reading that from the objects would be most of the evictor's cost.
type resident struct {
	key types.NamespacedName
	// workload is nil for a pod that nothing would bring back on another node.
	workload    *workload
	priority    int32
	terminating bool
	// evicted is its move, if the evictor has evicted it.
	evicted *move
	pod     *corev1.Pod
}

// workload is a pod's top owner, as far as the pod itself tells.
type workload struct {
	cooledAt time.Time
	// A pod that used homeless found no place in the round numbered homelessIn.
	homelessIn int
	homeless   load.Amounts
	// alike is false for a StatefulSet, whose pods differ in their volumes.
	alike bool
	// awaited are its moves that have no replacement yet, the oldest first.
	awaited []*move
}

type workloadKey struct{ namespace, kind, name string }

// residents indexes the running pods.
type residents struct {
	byKey     map[types.NamespacedName]*resident
	byNode    map[string][]*resident
	workloads map[workloadKey]*workload
}

func newResidents() residents {
	return residents{map[types.NamespacedName]*resident{}, map[string][]*resident{}, map[workloadKey]*workload{}}
}

func keyOf(pod *corev1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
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
		x.update(x.byKey[keyOf(current)], current)
	case is:
		r, node := &resident{key: keyOf(current)}, current.Spec.NodeName
		x.byKey[r.key], x.byNode[node] = r, append(x.byNode[node], r)
		if x.update(r, current); r.workload != nil && len(r.workload.awaited) > 0 {
			r.workload.awaited[0].replace(e.nodes.Get(node), now)
		}
	case was:
		r, node := x.byKey[keyOf(old)], old.Spec.NodeName
		delete(x.byKey, r.key)
		if x.byNode[node] = slices.DeleteFunc(x.byNode[node], func(other *resident) bool { return other == r }); len(x.byNode[node]) == 0 {
			delete(x.byNode, node)
		}
		if r.evicted != nil {
			r.evicted.stoppedAt = now
		}
	}
}

func (x *residents) update(r *resident, pod *corev1.Pod) {
	r.pod, r.workload, r.priority, r.terminating = pod, x.workloadOf(pod), corehelpers.PodPriority(pod), pod.DeletionTimestamp != nil
}

// take finds a pod among the rest of a node's residents, and moves it out of them.
// That leaves them in the order of the samples, so the next search is short.
func take(key types.NamespacedName, rest *[]*resident) *resident {
	list := *rest
	for i, r := range list {
		if r.key == key {
			list[0], list[i], *rest = r, list[0], list[1:]
			return r
		}
	}
	return nil
}
