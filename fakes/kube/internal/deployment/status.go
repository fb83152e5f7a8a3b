package deployment

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Reasons of the Progressing condition that later syncs look at.
const (
	reasonComplete = "NewReplicaSetAvailable"
	reasonTimedOut = "ProgressDeadlineExceeded"
	reasonPaused   = "DeploymentPaused"
)

func (r *rollout) condition(kind appsv1.DeploymentConditionType) appsv1.DeploymentCondition {
	for _, condition := range r.status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return appsv1.DeploymentCondition{}
}

func (r *rollout) dropCondition(kind appsv1.DeploymentConditionType) {
	r.status.Conditions = slices.DeleteFunc(slices.Clone(r.status.Conditions), func(c appsv1.DeploymentCondition) bool { return c.Type == kind })
}

func (r *rollout) setCondition(kind appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) {
	now, before := r.Store.Timestamp(), r.condition(kind)
	condition := appsv1.DeploymentCondition{Type: kind, Status: status, Reason: reason, Message: message, LastUpdateTime: now, LastTransitionTime: now}
	if before.Status == status {
		condition.LastTransitionTime = before.LastTransitionTime
	}
	if condition != before {
		r.dropCondition(kind)
		r.status.Conditions = append(r.status.Conditions, condition)
	}
}

func (r *rollout) hasDeadline() bool {
	return r.d.Spec.ProgressDeadlineSeconds != nil && *r.d.Spec.ProgressDeadlineSeconds != math.MaxInt32
}

func (r *rollout) setProgress(status corev1.ConditionStatus, reason, message string) {
	if r.hasDeadline() {
		r.setCondition(appsv1.DeploymentProgressing, status, reason, message)
	}
}

func (r *rollout) notePause() {
	switch reason := r.condition(appsv1.DeploymentProgressing).Reason; {
	case reason == reasonTimedOut:
	case r.d.Spec.Paused && reason != reasonPaused:
		r.setProgress(corev1.ConditionUnknown, reasonPaused, "Deployment is paused")
	case !r.d.Spec.Paused && reason == reasonPaused:
		r.setProgress(corev1.ConditionUnknown, "DeploymentResumed", "Deployment is resumed")
	}
}

func (r *rollout) count() {
	s := &r.status
	s.ObservedGeneration, s.UpdatedReplicas = r.d.Generation, 0
	s.Replicas = r.sum(func(rs *appsv1.ReplicaSet) int32 { return rs.Status.Replicas })
	s.ReadyReplicas = r.sum(func(rs *appsv1.ReplicaSet) int32 { return rs.Status.ReadyReplicas })
	s.AvailableReplicas = r.sum(available)
	s.UnavailableReplicas = max(0, r.sum(size)-s.AvailableReplicas)
	if r.current != nil {
		s.UpdatedReplicas = r.current.Status.Replicas
	}
	switch enough, status := s.AvailableReplicas >= r.floor(), r.condition(appsv1.DeploymentAvailable).Status; {
	case status == podstate.Status(enough):
	case enough:
		r.setCondition(appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	default:
		r.setCondition(appsv1.DeploymentAvailable, corev1.ConditionFalse, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}
	r.noteFailure()
}

func (r *rollout) noteFailure() {
	shown := r.condition(appsv1.DeploymentReplicaFailure).Status != ""
	for _, rs := range slices.Backward(r.all()) {
		for _, c := range rs.Status.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure {
				if !shown {
					r.setCondition(appsv1.DeploymentReplicaFailure, c.Status, c.Reason, c.Message)
				}
				return
			}
		}
	}
	if shown {
		r.dropCondition(appsv1.DeploymentReplicaFailure)
	}
}

func (r *rollout) complete() bool {
	return r.status.UpdatedReplicas == r.replicas && r.status.Replicas == r.replicas && r.status.AvailableReplicas == r.replicas
}

func (r *rollout) progressed() bool {
	before, now := &r.d.Status, &r.status
	return now.UpdatedReplicas > before.UpdatedReplicas || now.Replicas-now.UpdatedReplicas < before.Replicas-before.UpdatedReplicas ||
		now.ReadyReplicas > before.ReadyReplicas || now.AvailableReplicas > before.AvailableReplicas
}

func (r *rollout) noteProgress() {
	progress := r.condition(appsv1.DeploymentProgressing)
	if !r.hasDeadline() || progress.Reason == reasonComplete && r.status.Replicas == r.status.UpdatedReplicas {
		return
	}
	subject := "Deployment " + strconv.Quote(r.d.Name)
	if r.current != nil {
		subject = "ReplicaSet " + strconv.Quote(r.current.Name)
	}
	switch {
	case r.complete():
		r.setProgress(corev1.ConditionTrue, reasonComplete, subject+" has successfully progressed.")
		return
	case r.progressed() || progress.Status == "" || progress.Reason == reasonComplete:
		r.setProgress(corev1.ConditionTrue, "ReplicaSetUpdated", subject+" is progressing.")
	case progress.Reason == reasonTimedOut:
		return
	}
	deadline := r.condition(appsv1.DeploymentProgressing).LastUpdateTime.Add(podstate.Seconds(*r.d.Spec.ProgressDeadlineSeconds))
	if r.queue.Reached(store.KeyOf(r.d), deadline) {
		r.setProgress(corev1.ConditionFalse, reasonTimedOut, subject+" has timed out progressing.")
	}
}

func (r *rollout) writeStatus(renumbered bool) {
	annotations, before := r.d.Annotations, &r.d.Status
	if renumbered {
		annotations = owned.With(annotations, revisionKey, r.current.Annotations[revisionKey])
	}
	counts := func(s *appsv1.DeploymentStatus) [5]int32 {
		return [5]int32{s.Replicas, s.UpdatedReplicas, s.ReadyReplicas, s.AvailableReplicas, s.UnavailableReplicas}
	}
	if !renumbered && counts(before) == counts(&r.status) && before.ObservedGeneration == r.status.ObservedGeneration &&
		before.CollisionCount == r.status.CollisionCount && slices.Equal(before.Conditions, r.status.Conditions) {
		return
	}
	r.writing = true
	r.deployments.TurnTo(r.memory.mark)
	r.d = cmp.Or(r.deployments.Edit(r.d, func(d *appsv1.Deployment) { d.Annotations, d.Status = annotations, r.status }), r.d)
	r.writing = false
}
