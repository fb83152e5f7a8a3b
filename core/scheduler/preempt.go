package scheduler

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/scheduler/internal/placement"
)

// chooseVictims names no node if preemption would not help.
func (s *Scheduler) chooseVictims(ctx context.Context, e *entry, rules rules, attempt *placement.Attempt) placement.Victims {
	preemption := attempt.Preemption()
	if preemption == nil {
		return placement.Victims{}
	}
	for _, p := range rules.plugins {
		if p.FilterSet == nil {
			continue
		}
		p.filterSet(ctx, Attempt{Pod: e.Object(), Purpose: ForPreemption, Cluster: s.view}, preemption.Candidates)
		if preemption.Candidates.Len() == 0 {
			return placement.Victims{}
		}
	}
	return preemption.Choose()
}

// preempt evicts the victims, and takes the node from less important pods that it was being kept for.
func (s *Scheduler) preempt(ctx context.Context, e *entry, victims placement.Victims) {
	for _, victim := range victims.Pods {
		if e.state == gone {
			return
		}
		if err := s.evict(ctx, e, victim, victims.Node); client.IgnoreNotFound(err) != nil {
			for _, each := range victims.Pods {
				each.Preempted = false
			}
			s.nominate(e, "")
			s.queue.retry(e)
			return
		}
	}
	if n := s.cluster.Node(victims.Node); n != nil {
		for _, nominee := range slices.Clone(n.Nominees()) {
			if loser := s.pods[podkind.Key(nominee.Object())]; loser != nil && loser.priority < e.priority {
				s.nominate(loser, "")
				s.queue.retry(loser)
			}
		}
	}
}

func (s *Scheduler) evict(ctx context.Context, e *entry, victim *placement.Pod, node string) error {
	pod, preemptor := victim.Object(), e.Object()
	if victim.Preempted || pod.DeletionTimestamp != nil {
		victim.Preempted = true
		return nil
	}
	err := s.writeStatus(ctx, pod, pod.Status.NominatedNodeName, corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler,
		Message: fmt.Sprintf("%s: preempting to accommodate a higher priority pod, %s", preemptor.Spec.SchedulerName, podkind.Key(preemptor)),
	})
	if err != nil {
		return err
	}
	s.observer.Preempting(preemptor, pod, node)
	err = s.env.Client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID})
	victim.Preempted = err == nil
	return err
}
