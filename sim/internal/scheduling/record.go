package scheduling

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

// The scheduler's entries give the reasons behind the census's pod entries.
const (
	chose      record.Kind = "scheduler.chose"
	refused    record.Kind = "scheduler.refused"
	preempting record.Kind = "scheduler.preempting"
)

type recorder struct{ cluster *world.Cluster }

func refOf(pod *corev1.Pod) record.Ref { return record.Pod(pod.Namespace, pod.Name) }

func (r recorder) Bound(pod *corev1.Pod, choice scheduler.Choice) {
	amounts := []record.Amount{
		{Name: "feasibleNodes", Value: int64(choice.Feasible)},
		{Name: "score", Value: choice.Score},
		{Name: "tiedNodes", Value: int64(choice.Tied)},
	}
	if choice.Tied == 0 {
		amounts = amounts[:1]
	}
	r.cluster.Record(record.Entry{Kind: chose, Subject: refOf(pod), Node: choice.Node, Amounts: amounts})
}

func (r recorder) Refused(pod *corev1.Pod, _ string, closest []scheduler.Miss) {
	if len(closest) == 0 {
		return
	}
	misses := make([]string, len(closest))
	for i, miss := range closest {
		misses[i] = miss.Node + ": " + miss.Why
	}
	r.cluster.Record(record.Entry{Kind: refused, Subject: refOf(pod), Message: "closest were " + strings.Join(misses, "; ")})
}

func (r recorder) Preempting(pod, victim *corev1.Pod, node string) {
	r.cluster.Record(record.Entry{
		Kind: preempting, Subject: refOf(victim), Cause: refOf(pod), Node: node,
		Message: "to make room for " + pod.Namespace + "/" + pod.Name,
		Amounts: []record.Amount{
			{Name: "priority", Value: int64(helpers.PodPriority(victim))},
			{Name: "preemptorPriority", Value: int64(helpers.PodPriority(pod))},
		},
	})
}
