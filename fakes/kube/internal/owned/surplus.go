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

// ranking is the pods of a large set that are next to go.
type ranking struct {
	pods []*corev1.Pod
	at   time.Time
	// unready are those that have been seen so since, which go before any that is ready.
	unready []*corev1.Pod
}

func (r *ranking) seeUnready(pod *corev1.Pod, members int) {
	if len(r.pods) == 0 || len(r.unready) > members {
		*r = ranking{}
	} else {
		r.unready = append(r.unready, pod)
	}
}

// Surplus picks the n active pods that are least worth keeping, in Kubernetes' order.
// Unless nil, relatives lists the workload's pods, by which crowded nodes lose theirs first.
//
// A large set that shrinks a pod at a time, as in a rollout, is ranked once for
// each sixteenth of it, as if those went in one batch.
func (b *Brood) Surplus(n int, relatives func() []*corev1.Pod, now time.Time) []*corev1.Pod {
	const large, batches, longestKept = 200, 16, 5 * time.Minute
	if n == 0 {
		return nil
	}
	picked, r := []*corev1.Pod(nil), &b.ranking
	if now.Sub(r.at) <= longestKept {
		r.unready = leastWorth(slices.DeleteFunc(r.unready, b.isOutdated), len(r.unready), nil, now)
		picked = b.take(&r.pods, b.take(&r.unready, nil, n), n)
	}
	if len(picked) == n {
		return picked
	}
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
	*r = ranking{pods: leastWorth(b.Pods(), n+ahead, crowding, now), at: now}
	return b.take(&r.pods, nil, n)
}

func (b *Brood) isOutdated(pod *corev1.Pod) bool {
	m := b.memberOf(pod)
	return m == nil || m.pod != pod
}

// take moves pods from the head of a list until n are picked.
func (b *Brood) take(from *[]*corev1.Pod, picked []*corev1.Pod, n int) []*corev1.Pod {
	for ; len(picked) < n && len(*from) > 0; *from = (*from)[1:] {
		if pod := (*from)[0]; !b.isOutdated(pod) {
			picked = append(picked, pod)
		}
	}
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
