package kubelet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/unchanged"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
)

// ending is how a pod's containers came to stop.
type ending struct {
	code int32
	// cause goes on the containers; reason and message go on the pod.
	cause, reason, message string
	disruption             bool
}

// startedStatus is what the pod that started last was given. Pods tend to start
// together, and then share their conditions; replicas share the rest too.
type startedStatus struct {
	at                 time.Duration
	ready              bool
	before, conditions []corev1.PodCondition
	containers         []corev1.Container
	statuses           []corev1.ContainerStatus
}

func (k *Kubelet) reportStarted(w *worker, probed bool) {
	now, ready := k.store.Timestamp(), probed && !k.behaviour(w).neverReady
	if k.started.at != k.loop.Elapsed() || k.started.ready != ready {
		k.started = startedStatus{at: k.loop.Elapsed(), ready: ready}
	}
	k.write(w, func(pod *corev1.Pod) {
		pod.Status.Phase = corev1.PodRunning
		if pod.Status.StartTime == nil {
			pod.Status.StartTime = &metav1.Time{Time: k.loop.Epoch().Add(w.since).Truncate(time.Second)}
		}
		k.addresses.assign(pod, w.machine.node)
		k.started.setContainers(pod, now)
		k.started.setConditions(pod, now)
	})
}

func (s *startedStatus) setContainers(pod *corev1.Pod, now metav1.Time) {
	fresh := len(pod.Status.ContainerStatuses) == 0
	if fresh && unchanged.List(pod.Spec.Containers, s.containers) {
		pod.Status.ContainerStatuses = s.statuses
		return
	}
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
	setContainers(pod, func(c *corev1.ContainerStatus) {
		if c.LastTerminationState.Terminated != nil {
			c.RestartCount++
		}
		c.State, c.Ready = state, s.ready
	})
	if fresh {
		s.containers, s.statuses = pod.Spec.Containers, pod.Status.ContainerStatuses
	}
}

func (s *startedStatus) setConditions(pod *corev1.Pod, now metav1.Time) {
	before, gated := pod.Status.Conditions, len(pod.Spec.ReadinessGates) > 0
	if !gated && s.conditions != nil && (unchanged.List(before, s.before) || slices.Equal(before, s.before)) {
		pod.Status.Conditions = s.conditions
		return
	}
	containersReady, podReady := readiness(pod, s.ready)
	podstate.SetConditions(pod, now, corev1.PodCondition{Type: corev1.PodInitialized, Status: corev1.ConditionTrue}, podReady, containersReady)
	if !podkind.Holds(pod, corev1.PodScheduled) {
		podstate.SetConditions(pod, now, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
	}
	if !gated {
		s.before, s.conditions = before, pod.Status.Conditions
	}
}

// reportReadiness brings a running pod's conditions up to date.
func (k *Kubelet) reportReadiness(w *worker) {
	ready := !k.behaviour(w).neverReady
	containersReady, podReady := readiness(w.pod, ready)
	if podkind.Holds(w.pod, corev1.ContainersReady) == ready && podstate.Status(podkind.Ready(w.pod)) == podReady.Status {
		return
	}
	k.write(w, func(pod *corev1.Pod) {
		setContainers(pod, func(c *corev1.ContainerStatus) { c.Ready = ready })
		podstate.SetConditions(pod, k.store.Timestamp(), podReady, containersReady)
	})
}

func (k *Kubelet) reportCrashed(w *worker, end ending) {
	k.write(w, func(pod *corev1.Pod) {
		now := k.store.Timestamp()
		setContainers(pod, func(c *corev1.ContainerStatus) {
			c.LastTerminationState, c.Ready = end.state(c, now), false
			c.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		})
		containersReady, podReady := readiness(pod, false)
		podstate.SetConditions(pod, now, podReady, containersReady)
	})
}

func (k *Kubelet) reportFinished(w *worker, end ending) {
	k.write(w, func(pod *corev1.Pod) {
		now := k.store.Timestamp()
		if pod.Status.Phase == corev1.PodRunning {
			setContainers(pod, func(c *corev1.ContainerStatus) { c.State, c.Ready = end.state(c, now), false })
		}
		pod.Status.Phase, pod.Status.Reason, pod.Status.Message = corev1.PodFailed, end.reason, end.message
		containersReady, podReady := readiness(pod, false)
		podReady.Reason = "PodFailed"
		if end.code == 0 {
			pod.Status.Phase, podReady.Reason = corev1.PodSucceeded, "PodCompleted"
		}
		containersReady.Reason = podReady.Reason
		podstate.SetConditions(pod, now, podReady, containersReady)
		if end.disruption {
			podstate.SetConditions(pod, now, podstate.Disruption(corev1.PodReasonTerminationByKubelet, end.message))
		}
	})
}

func (e ending) state(c *corev1.ContainerStatus, now metav1.Time) corev1.ContainerState {
	terminated := &corev1.ContainerStateTerminated{ExitCode: e.code, Reason: cmp.Or(e.cause, "Error"), FinishedAt: now}
	if e.code == 0 {
		terminated.Reason = "Completed"
	}
	if c.State.Running != nil {
		terminated.StartedAt = c.State.Running.StartedAt
	}
	return corev1.ContainerState{Terminated: terminated}
}

func setContainers(pod *corev1.Pod, change func(*corev1.ContainerStatus)) {
	statuses := slices.Clone(pod.Status.ContainerStatuses)
	if len(statuses) == 0 {
		statuses = make([]corev1.ContainerStatus, len(pod.Spec.Containers))
		for i := range statuses {
			statuses[i].Name, statuses[i].Image = pod.Spec.Containers[i].Name, pod.Spec.Containers[i].Image
		}
	}
	for i := range statuses {
		change(&statuses[i])
	}
	pod.Status.ContainerStatuses = statuses
}

func readiness(pod *corev1.Pod, ready bool) (containers, whole corev1.PodCondition) {
	containers = corev1.PodCondition{Type: corev1.ContainersReady, Status: podstate.Status(ready)}
	if !ready {
		containers.Reason = "ContainersNotReady"
	}
	whole = containers
	whole.Type = corev1.PodReady
	if ready && slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool { return !isOpen(pod, gate) }) {
		whole.Status, whole.Reason = corev1.ConditionFalse, "ReadinessGatesNotReady"
	}
	return containers, whole
}

// loadBalancerGates are opened by cloud controllers that no run has.
var loadBalancerGates = []string{"cloud.google.com/load-balancer-neg-ready", "target-health."}

func isOpen(pod *corev1.Pod, gate corev1.PodReadinessGate) bool {
	if condition := podkind.Condition(pod, gate.ConditionType); condition != nil {
		return condition.Status == corev1.ConditionTrue
	}
	return slices.ContainsFunc(loadBalancerGates, func(prefix string) bool { return strings.HasPrefix(string(gate.ConditionType), prefix) })
}
