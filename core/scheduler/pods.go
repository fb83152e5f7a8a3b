package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

func (s *Scheduler) onPod(key types.NamespacedName, old, pod *corev1.Pod) {
	live := pod != nil && !podkind.Finished(pod)
	// The commonest event is the echo of the latest binding.
	e := s.latest
	if e == nil || e.state == gone || e.Object() != old {
		e = s.pods[key]
	}
	if e != nil && (!live || pod.UID != e.Object().UID) {
		s.forget(key, e)
		e = nil
	}
	switch {
	case !live:
	case e == nil:
		s.pods[key] = s.admit(pod)
	case e.state == assumed || e.state == bound:
		s.updatePlaced(e, pod)
	default:
		s.updateUnplaced(e, pod)
	}
}

func (s *Scheduler) admit(pod *corev1.Pod) *entry {
	e := &entry{}
	s.cluster.SetPod(&e.Pod, pod)
	if pod.Spec.NodeName == "" {
		s.listClaimant(e, true)
		s.cluster.Nominate(&e.Pod, pod.Status.NominatedNodeName)
	}
	s.sort(e)
	return e
}

func (s *Scheduler) updateUnplaced(e *entry, pod *corev1.Pod) {
	if s.cluster.SetPod(&e.Pod, pod) && e.trouble != nil && e.class != nil && e.likeness != s.cluster.Class(&e.Pod) {
		if e.state == trying {
			e.nudged = true
		} else {
			s.queue.take(e, held)
		}
	}
	s.sort(e)
}

// sort moves a pod that has no node yet to where its object says that it belongs.
func (s *Scheduler) sort(e *entry) {
	switch pod := e.Object(); {
	case pod.Spec.NodeName != "":
		s.confirm(e)
	case pod.DeletionTimestamp != nil:
		s.nominate(e, "")
		s.queue.take(e, held)
	case e.state == held && (len(pod.Spec.SchedulingGates) == 0 || !e.Profile().Runs[profile.SchedulingGates]):
		s.queue.push(e)
	}
}

func (s *Scheduler) updatePlaced(e *entry, pod *corev1.Pod) {
	wasTerminating := e.Object().DeletionTimestamp != nil
	if s.cluster.SetPod(&e.Pod, pod) {
		s.queue.noteMove(e)
		if wasTerminating == (pod.DeletionTimestamp != nil) {
			s.queue.noteRoom(s.cluster.Node(e.Node()))
		}
	}
	if e.state == assumed && pod.Spec.NodeName != "" {
		s.confirm(e)
	}
}

// confirm notes that the API has a pod on a node, whoever put it there.
func (s *Scheduler) confirm(e *entry) {
	if node := e.Object().Spec.NodeName; node != e.Node() {
		s.unplace(e)
		s.place(e, node)
	}
	s.queue.take(e, bound)
	s.listClaimant(e, false)
	e.notifyOfClaims()
	e.trouble = nil
}

func (s *Scheduler) forget(key types.NamespacedName, e *entry) {
	s.queue.take(e, gone)
	s.listClaimant(e, false)
	s.nominate(e, "")
	s.unplace(e)
	s.cluster.Forget(&e.Pod)
	e.notifyOfClaims()
	delete(s.pods, key)
}

func (s *Scheduler) place(e *entry, node string) {
	s.cluster.Place(&e.Pod, node)
	s.nominate(e, "")
	s.queue.noteMove(e)
}

func (s *Scheduler) unplace(e *entry) {
	if e.Node() == "" {
		return
	}
	s.queue.noteMove(e)
	s.queue.noteRoom(s.cluster.Node(e.Node()))
	s.cluster.Unplace(&e.Pod)
	for name := range podkind.Claims(e.Object()) {
		s.retryClaimants(types.NamespacedName{Namespace: e.Object().Namespace, Name: name})
	}
}

func (s *Scheduler) nominate(e *entry, node string) {
	if was := e.Nominated(); was != node {
		if was != e.Node() {
			s.queue.noteRoom(s.cluster.Node(was))
		}
		s.cluster.Nominate(&e.Pod, node)
	}
}

func (s *Scheduler) listClaimant(e *entry, in bool) {
	if !e.HasClaims() {
		return
	}
	for name := range podkind.Claims(e.Object()) {
		key := types.NamespacedName{Namespace: e.Object().Namespace, Name: name}
		if in {
			s.claimants[key] = append(s.claimants[key], e)
		} else if s.claimants[key] = slices.DeleteFunc(s.claimants[key], func(each *entry) bool { return each == e }); len(s.claimants[key]) == 0 {
			delete(s.claimants, key)
		}
	}
}
