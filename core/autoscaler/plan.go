package autoscaler

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/scheduler"
)

// A plan with this many nodes to drain is costly to make, and has work for minutes, so it is made less often.
const (
	largePlan       = 10
	largePlanPeriod = time.Minute
)

// replan takes the unneeded nodes out of a trial one after another, and then the
// nodes that are due, so that no two of them count on the same room.
func (a *autoscaler) replan(trial scheduler.Trial) {
	d, now := &a.down, a.Clock.Now()
	occupied := 0
	for n := range d.unneeded {
		if !n.empty {
			occupied++
		}
	}
	if occupied >= largePlan && now.Sub(d.plannedAt) < largePlanPeriod {
		return
	}
	due := a.dueForExamination(cmp.Or(a.Config.ScaleDownNonEmptyCandidatesCount, math.MaxInt) - occupied)
	if len(due) == 0 && !d.planStale {
		return
	}
	hints := d.destinations
	d.destinations, d.receiving, d.planStale, d.plannedAt = map[types.UID]string{}, map[string]bool{}, false, now
	a.setAsideGoing(trial)
	for _, n := range emptyFirst(append(d.unneeded.sorted(), due...)) {
		moves, why := a.vacate(trial, n, hints)
		if why.reason != "" {
			a.refuse(n, why)
			continue
		}
		a.markUnneeded(n)
		for _, m := range moves {
			d.destinations[m.pod], d.receiving[m.to] = m.to, true
		}
	}
}

func emptyFirst(nodes []*node) []*node {
	rank := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(rank[a.empty], rank[b.empty]) })
	return nodes
}

// dueForExamination takes up to most nodes off the agenda, and settles those that need no trial.
func (a *autoscaler) dueForExamination(most int) (due []*node) {
	d, now := &a.down, a.Clock.Now()
	pool := max(1, a.Config.ScaleDownCandidatesPoolMinCount, int(a.Config.ScaleDownCandidatesPoolRatio.Of(int64(len(a.nodes)))))
	var unchanged []*node
	for n := range d.examine.Due(now) {
		if len(due) >= min(most, pool) && !n.empty {
			d.examine.Set(n, now)
			break
		}
		if n.refusedAsOf == a.changes {
			unchanged = append(unchanged, n)
		} else {
			due = append(due, n)
		}
	}
	for _, n := range unchanged {
		d.examine.Set(n, now.Add(a.Config.UnremovableNodeRecheckTimeout.Std()))
	}
	return due
}

// refuse keeps a node that could not be emptied. What its own pods are cannot change
// unless they do, and then it is touched; anything else is looked at again in time.
func (a *autoscaler) refuse(n *node, why verdict) {
	a.keep(n, why)
	n.recheckAt, n.refusedAsOf = a.Clock.Now().Add(a.Config.UnremovableNodeRecheckTimeout.Std()), a.changes
	if !slices.Contains([]string{"NotReplicated", "NotSafeToEvict", "LocalStorage"}, why.reason) {
		a.down.examine.Set(n, n.recheckAt)
	}
}

// setAsideGoing makes room for the pods that running drains have yet to evict.
func (a *autoscaler) setAsideGoing(trial scheduler.Trial) {
	for _, n := range a.down.going.sorted() {
		if trial.Node(n.name) == nil {
			continue
		}
		pods := a.tenants(podsIn(trial, n))
		trial.RemoveNode(n.name)
		for _, pod := range pods {
			if pod.DeletionTimestamp == nil {
				trial.Place(pod, nil)
			}
		}
	}
}

type move struct {
	pod types.UID
	to  string
}

// vacate takes a node out of the trial and finds its pods other nodes, or leaves
// the trial as it was and says why not.
func (a *autoscaler) vacate(trial scheduler.Trial, n *node, hints map[types.UID]string) (moves []move, why verdict) {
	var pods []*corev1.Pod
	// An empty node may hold many pods that are stuck, which need not be read again.
	if seen := trial.Node(n.name); seen != nil && (!n.empty || a.down.touched.has(n) || seen.Requested(corev1.ResourcePods) != n.pods) {
		pods = a.tenants(podsIn(trial, n))
	}
	if why := a.blocker(n, pods); why.reason != "" {
		return nil, why
	}
	rollBack := trial.Checkpoint()
	trial.RemoveNode(n.name)
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		to := rehouse(trial, pod, hints[pod.UID])
		if to == "" {
			rollBack()
			if pod.Spec.NodeName != n.name {
				return nil, because("Destination", "it is needed for the pods of %s, which can go", pod.Spec.NodeName)
			}
			return nil, because("NoPlace", "pod %s/%s fits on no other node", pod.Namespace, pod.Name)
		}
		moves = append(moves, move{pod.UID, to})
	}
	return moves, verdict{}
}

// rehouse tries first where the last plan put the pod.
func rehouse(trial scheduler.Trial, pod *corev1.Pod, hint string) string {
	if hint != "" && !needsWholeCluster(pod) && trial.Place(pod, scheduler.Only(hint)) != "" {
		return hint
	}
	return trial.Place(pod, nil)
}
