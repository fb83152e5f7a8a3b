package kubelet

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

const (
	exitKilled = 137
	// A container that has run for this long starts its backoff afresh.
	crashMemory = 10 * time.Minute
)

var crashBackoff = control.Backoff{First: 10 * time.Second, Max: 5 * time.Minute}

func (k *Kubelet) accept(w *worker) {
	ready := podkind.Condition(w.pod, corev1.PodReady)
	switch {
	case !k.attach(w):
	case w.dumped && ready != nil && ready.Status != corev1.ConditionTrue:
		w.stage = stuck
	case w.dumped && ready != nil && w.pod.Status.Phase == corev1.PodRunning:
		k.beginRunning(w)
	case w.machine.node == nil && !w.dumped:
		w.machine.awaited = true
	case k.refusal(w) == nil:
		k.enter(w, starting, k.startTime(w))
	case metav1.GetControllerOfNoCopy(w.pod) == nil:
		k.enter(w, refused, 0)
	default:
		// Its owner will send another just like it, so this must take time.
		k.enter(w, refused, max(time.Second, k.startTime(w)))
	}
}

func (k *Kubelet) rejectOrStart(w *worker) {
	if refusal := k.refusal(w); refusal != nil {
		k.finish(w, *refusal)
	} else {
		k.enter(w, starting, 0)
	}
}

func (k *Kubelet) runContainers(w *worker) {
	if !k.attach(w) {
		return
	}
	wait := k.loop.Latency(probeDelay(w.pod))
	k.reportStarted(w, wait == 0)
	w.since = k.loop.Elapsed()
	w.starts++
	if wait > 0 {
		k.enter(w, probing, wait)
	} else {
		k.beginRunning(w)
	}
}

func (k *Kubelet) beginRunning(w *worker) {
	w.stage, w.timer = running, nil
	left, ends := k.runTime(w)
	left -= k.loop.Elapsed() - w.since
	if deadline, ok := deadlineOf(w.pod); ok && (!ends || deadline.Sub(k.loop.Now()) < left) {
		left, ends = deadline.Sub(k.loop.Now()), true
	}
	if ends {
		w.timer = k.loop.After(left, func() { k.podQueue.Add(w) })
	}
}

func deadlineOf(pod *corev1.Pod) (time.Time, bool) {
	if pod.Spec.ActiveDeadlineSeconds == nil || pod.Status.StartTime == nil {
		return time.Time{}, false
	}
	return pod.Status.StartTime.Add(podstate.Seconds(*pod.Spec.ActiveDeadlineSeconds)), true
}

func (k *Kubelet) keepRunning(w *worker) {
	if w.timer == nil || w.timer.Active() {
		if len(w.pod.Spec.ReadinessGates) > 0 || !podkind.Ready(w.pod) || k.behaviour(w).neverReady {
			k.reportReadiness(w)
		}
		return
	}
	if deadline, ok := deadlineOf(w.pod); ok && !k.loop.Now().Before(deadline) {
		k.finish(w, ending{code: exitKilled, reason: "DeadlineExceeded", message: "Pod was active on the node longer than the specified deadline"})
		return
	}
	k.exit(w, k.exitCode(w), "")
}

// exit ends the pod's containers, and restarts them if its policy says so.
func (k *Kubelet) exit(w *worker, code int32, cause string) {
	policy := w.pod.Spec.RestartPolicy
	if policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure && code == 0 {
		k.finish(w, ending{code: code, cause: cause})
		return
	}
	if k.loop.Elapsed()-w.since > crashMemory {
		w.crashes = 0
	}
	var backoff time.Duration
	if w.crashes > 0 {
		backoff = crashBackoff.After(int(w.crashes))
	}
	w.crashes++
	k.reportCrashed(w, ending{code: code, cause: cause})
	k.enter(w, starting, backoff+k.startTime(w))
}

// recoverPod deals with a pod whose containers went down with the machine.
func (k *Kubelet) recoverPod(w *worker) {
	if w.pod.Status.Phase != corev1.PodRunning {
		k.enter(w, starting, k.startTime(w))
		return
	}
	const exitUnknown = 255
	w.crashes = 0
	k.exit(w, exitUnknown, "Unknown")
}

func (k *Kubelet) stopContainers(w *worker) {
	switch {
	case w.pod.DeletionTimestamp == nil:
		k.finish(w, ending{
			code: exitKilled, reason: "Terminated", disruption: true,
			message: "Pod was terminated in response to imminent node shutdown.",
		})
	case len(w.pod.Finalizers) > 0:
		k.finish(w, ending{code: exitKilled})
	default:
		k.confirmDeletion(w)
	}
}

// finish gives the pod its last phase.
func (k *Kubelet) finish(w *worker, end ending) {
	w.timer.Stop()
	w.stage = done
	k.reportFinished(w, end)
	k.confirmDeletion(w)
}

// confirmDeletion lets a stopped pod go, if it is being deleted.
func (k *Kubelet) confirmDeletion(w *worker) {
	switch {
	case w.pod == nil || w.pod.DeletionTimestamp == nil:
	case len(w.pod.Finalizers) == 0:
		k.pods.TurnTo(w.mark)
		k.pods.Remove(store.KeyOf(w.pod))
	case graceOf(w.pod) > 0:
		k.write(w, func(pod *corev1.Pod) { pod.DeletionGracePeriodSeconds = new(int64) })
	}
}
