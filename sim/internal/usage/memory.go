package usage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/record"
)

// The kinds of entry that usage leads to.
const (
	OOMKilled      record.Kind = "usage.oomKilled"
	MemoryPressure record.Kind = "usage.memoryPressure"
)

func (l *Ledger) killOverLimit() {
	victims := l.overLimit
	l.overLimit = nil
	for _, p := range victims {
		c := p.members[load.Memory].class
		if c == nil || c.demand <= c.limit {
			continue
		}
		before, workload := p.object, p.object.Namespace+"/"+p.object.Name
		entry := record.Entry{
			Kind: OOMKilled, Subject: record.Pod(before.Namespace, before.Name), Node: p.node.name,
			Message: fmt.Sprintf("it wanted %s of memory, with a limit of %s", mebibytes(c.demand), mebibytes(c.limit)),
			Amounts: []record.Amount{{Name: "demandBytes", Value: c.demand}, {Name: "limitBytes", Value: c.limit}},
		}
		if id, ok := l.census.WorkloadOf(before); ok {
			workload, entry.Workload = id.Key(), id.Key()
		}
		// The kubelet spares a pod that is already stopping.
		if l.cluster.Kube.Kubelet.OOMKill(before); p.members[load.Memory].class == nil {
			l.kills[workload]++
			l.cluster.Record(entry)
		}
	}
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%dMi", (bytes+1<<20-1)>>20) }

const (
	// criticalPriority is that of system-cluster-critical, from which a kubelet evicts nothing.
	criticalPriority = 2_000_000_000
	// pressureLasts is the kubelet's eviction-pressure-transition-period.
	pressureLasts = 5 * time.Minute
)

// relievePressure evicts until a node's memory fits, and tells whether any pod went.
func (l *Ledger) relievePressure(n *node) bool {
	excess := func() int64 { return l.sums[load.Memory][n.index] - n.allocatable[load.Memory] }
	if !n.pressure.Active() {
		l.cluster.Record(record.Entry{
			Kind: MemoryPressure, Subject: record.Node(n.name), Message: "it is " + mebibytes(excess()) + " short of memory",
			Amounts: []record.Amount{{Name: "shortBytes", Value: excess()}},
		})
		l.reportPressure(n, true)
	}
	n.pressure.Stop()
	n.pressure = l.kernel.After(pressureLasts, func() {
		if !n.up || excess() <= 0 {
			l.reportPressure(n, false)
		} else {
			n.pressure = nil
			l.relievePressure(n)
		}
	})
	before := excess()
	for _, p := range evictionOrder(n.pods) {
		if excess() <= 0 {
			break
		}
		l.cluster.Kube.Kubelet.Evict(p.object, fmt.Sprintf("The node was low on resource: memory. The pod was using %s, request is %s.",
			mebibytes(p.memory()), mebibytes(p.shape.requests[load.Memory])))
	}
	return excess() < before
}

func (p *pod) memory() int64 {
	if c := p.members[load.Memory].class; c != nil {
		return c.level
	}
	return 0
}

// evictionOrder is the kubelet's: pods that use more than they request go first,
// then those of lower priority, then those furthest above their request.
func evictionOrder(pods []*pod) []*pod {
	pods = slices.DeleteFunc(slices.Clone(pods), func(p *pod) bool {
		return p.memory() == 0 || corehelpers.PodPriority(p.object) >= criticalPriority
	})
	slices.SortFunc(pods, func(a, b *pod) int {
		overA, overB := a.memory()-a.shape.requests[load.Memory], b.memory()-b.shape.requests[load.Memory]
		return cmp.Or(
			cmp.Compare(min(max(overB, 0), 1), min(max(overA, 0), 1)),
			cmp.Compare(corehelpers.PodPriority(a.object), corehelpers.PodPriority(b.object)),
			cmp.Compare(overB, overA),
			store.CompareKeys(a.sampled.Key, b.sampled.Key),
		)
	})
	return pods
}

// reportPressure sets a node's condition, and the taint that follows from it.
func (l *Ledger) reportPressure(n *node, short bool) {
	if n.object == nil {
		return
	}
	condition := corev1.NodeCondition{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"}
	condition.LastTransitionTime = l.cluster.Store.Timestamp()
	store.Of[corev1.Node](l.cluster.Store).Edit(n.object, func(object *corev1.Node) {
		object.Spec.Taints = slices.DeleteFunc(slices.Clone(object.Spec.Taints), func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeMemoryPressure })
		if short {
			condition.Status, condition.Reason = corev1.ConditionTrue, "KubeletHasInsufficientMemory"
			object.Spec.Taints = append(object.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeMemoryPressure, Effect: corev1.TaintEffectNoSchedule})
		}
		object.Status.Conditions = slices.DeleteFunc(slices.Clone(object.Status.Conditions), func(c corev1.NodeCondition) bool { return c.Type == condition.Type })
		object.Status.Conditions = append(object.Status.Conditions, condition)
	})
}
