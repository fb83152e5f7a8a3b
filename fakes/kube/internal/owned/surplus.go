package owned

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
)

// Surplus picks the n active pods that are least worth keeping, in Kubernetes' order.
// Unless nil, relatives lists the workload's pods, by which crowded nodes lose theirs first.
//
// A large set that shrinks a pod at a time, as in a rollout, is ranked once for
// each sixteenth of it, as if those went in one batch. A change to a pod that
// stays has it ranked again.
func (b *Brood) Surplus(n int, relatives func() []*corev1.Pod, now time.Time) []*corev1.Pod {
	const large, batches = 200, 16
	if len(b.ranking) < n || slices.ContainsFunc(b.ranking[:n], func(pod *corev1.Pod) bool { m := b.memberOf(pod); return m == nil || m.pod != pod }) {
		crowding, ahead := map[string]int{}, 0
		if relatives != nil {
			for _, pod := range relatives() {
				if podkind.Active(pod) {
					crowding[pod.Spec.NodeName]++
				}
			}
		}
		if b.Active > large {
			ahead = int(b.Active) / batches
		}
		b.ranking = leastWorth(b.Pods(), n+ahead, crowding, now)
	}
	picked := b.ranking[:min(n, len(b.ranking))]
	b.ranking = b.ranking[len(picked):]
	return picked
}

func leastWorth(pods []*corev1.Pod, n int, crowding map[string]int, now time.Time) []*corev1.Pod {
	type ranked struct {
		pod   *corev1.Pod
		worth [8]int32
	}
	candidates := make([]ranked, 0, len(pods))
	for _, pod := range pods {
		if podkind.Active(pod) {
			candidates = append(candidates, ranked{pod, worth(pod, crowding[pod.Spec.NodeName], now)})
		}
	}
	compare := func(a, b ranked) int {
		if order := slices.Compare(a.worth[:], b.worth[:]); order != 0 {
			return order
		}
		return cmp.Compare(a.pod.Name, b.pod.Name)
	}
	if n == 1 && len(candidates) > 0 {
		return []*corev1.Pod{slices.MinFunc(candidates, compare).pod}
	}
	slices.SortFunc(candidates, compare)
	picked := make([]*corev1.Pod, min(n, len(candidates)))
	for i := range picked {
		picked[i] = candidates[i].pod
	}
	return picked
}

// worth lists the criteria by falling importance. The pod with less goes first.
func worth(pod *corev1.Pod, crowding int, now time.Time) [8]int32 {
	var bound, phase, ready, cost, readyFor int32
	if pod.Spec.NodeName != "" {
		bound = 1
	}
	switch pod.Status.Phase {
	case corev1.PodUnknown:
		phase = 1
	case corev1.PodRunning:
		phase = 2
	}
	if c := podkind.Condition(pod, corev1.PodReady); c != nil && c.Status == corev1.ConditionTrue {
		ready, readyFor = 1, magnitude(now.Sub(c.LastTransitionTime.Time))
	}
	if text, ok := pod.Annotations[corev1.PodDeletionCost]; ok {
		parsed, _ := strconv.ParseInt(text, 10, 32) // Kubernetes, too, takes nonsense for 0.
		cost = int32(parsed)
	}
	return [8]int32{bound, phase, ready, cost, -int32(crowding), readyFor, -podstate.Restarts(pod), magnitude(now.Sub(pod.CreationTimestamp.Time))}
}

// magnitude makes ages within the same power of two equal, as Kubernetes does.
func magnitude(age time.Duration) int32 { return int32(bits.Len64(uint64(max(0, age)))) }
