package kubelet

import (
	"encoding"
	"fmt"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
)

// Annotations by which a pod, or a workload's pod template, says how it behaves.
const (
	// StartTime and StopTime are durations that replace PodStart and PodStop.
	StartTime = "fleetsim.io/start-time"
	StopTime  = "fleetsim.io/stop-time"
	// RunTime is the duration after which the containers exit.
	RunTime = "fleetsim.io/run-time"
	// ExitCode is what they exit with when they fail. Without a FailureRate they always do.
	ExitCode = "fleetsim.io/exit-code"
	// FailureRate is the share of runs that fail.
	FailureRate = "fleetsim.io/failure-rate"
	// Ready set to "false" makes the readiness probe fail for ever.
	Ready = "fleetsim.io/ready"
)

// behaviour is what a pod's annotations say. A nil time was not given.
type behaviour struct {
	start, stop, run *units.Duration
	exitCode         int32
	failureRate      units.Share
	neverReady       bool
}

// CheckAnnotations refuses values of the annotations above that cannot be read.
func CheckAnnotations(annotations map[string]string) error {
	_, err := readBehaviour(annotations)
	return err
}

func readBehaviour(annotations map[string]string) (behaviour, error) {
	if len(annotations) == 0 {
		return behaviour{}, nil
	}
	var b behaviour
	for _, key := range [...]string{StartTime, StopTime, RunTime, ExitCode, FailureRate, Ready} {
		if text, ok := annotations[key]; ok {
			var err error
			if b, err = b.with(key, text); err != nil {
				return b, fmt.Errorf("annotation %s: %w", key, err)
			}
		}
	}
	return b, nil
}

func (b behaviour) with(key, text string) (behaviour, error) {
	duration := new(units.Duration)
	var value encoding.TextUnmarshaler = duration
	switch key {
	case StartTime:
		b.start = duration
	case StopTime:
		b.stop = duration
	case RunTime:
		b.run = duration
	case FailureRate:
		value = &b.failureRate
	case ExitCode:
		code, err := strconv.ParseUint(text, 10, 8)
		if err != nil {
			return b, fmt.Errorf("%q is not an exit code; write a number from 0 to 255", text)
		}
		if b.exitCode = int32(code); code != 0 {
			b.failureRate.Fraction = units.Whole
		}
		return b, nil
	case Ready:
		ready, err := strconv.ParseBool(text)
		if err != nil {
			return b, fmt.Errorf(`%q is neither "true" nor "false"`, text)
		}
		b.neverReady = !ready
		return b, nil
	}
	err := value.UnmarshalText([]byte(text))
	return b, err
}

func (k *Kubelet) behaviour(w *worker) behaviour {
	b, err := readBehaviour(w.pod.Annotations)
	if err != nil {
		k.loop.Fail(fmt.Errorf("pod %s/%s: %w", w.pod.Namespace, w.pod.Name, err))
	}
	return b
}

// draws differ for each start of a pod, and for each pod that has had its name.
func (k *Kubelet) draws(w *worker, purpose string) *draw.Stream {
	pod := w.pod
	subject := pod.Namespace + "/" + pod.Name
	if w.starts > 0 {
		subject += "/" + strconv.Itoa(int(w.starts))
	}
	if _, numbered := pod.Labels[appsv1.StatefulSetPodNameLabel]; numbered {
		return k.store.Draws().Stream(purpose, subject)
	}
	return k.store.Draws().Fresh(purpose, subject)
}

func (k *Kubelet) delay(w *worker, purpose string, own *units.Duration, usual draw.Delay) time.Duration {
	switch {
	case own != nil:
		return own.Std()
	case usual.IsRandom():
		return usual.Draw(k.draws(w, purpose))
	}
	return usual.Fixed.Std()
}

func (k *Kubelet) startTime(w *worker) time.Duration {
	return k.loop.Latency(k.delay(w, "pod start", k.behaviour(w).start, k.config.PodStart))
}

func (k *Kubelet) stopTime(w *worker, grace time.Duration) time.Duration {
	if w.stage != running && w.stage != probing && w.stage != stuck || podkind.Static(w.pod) {
		return 0
	}
	var hook time.Duration
	for i := range w.pod.Spec.Containers {
		if l := w.pod.Spec.Containers[i].Lifecycle; l != nil && l.PreStop != nil && l.PreStop.Sleep != nil {
			hook = max(hook, podstate.Seconds(l.PreStop.Sleep.Seconds))
		}
	}
	return k.loop.Latency(min(grace, hook+k.delay(w, "pod stop", k.behaviour(w).stop, k.config.PodStop)))
}

// runTime is how long the containers run, if they ever exit. Nothing tells how
// much work a dumped pod has left, so it runs on.
func (k *Kubelet) runTime(w *worker) (time.Duration, bool) {
	b := k.behaviour(w)
	owner := metav1.GetControllerOfNoCopy(w.pod)
	if b.run == nil && (w.dumped || owner == nil || owner.Kind != "Job") {
		return 0, false
	}
	// A run of no time would let a pod that restarts keep the clock from moving.
	return max(time.Millisecond, k.delay(w, "pod run", b.run, k.config.JobRun)), true
}

func (k *Kubelet) exitCode(w *worker) int32 {
	if b := k.behaviour(w); b.failureRate.Fraction > 0 && k.draws(w, "pod failure").Chance(b.failureRate.Float()) {
		return max(1, b.exitCode)
	}
	return 0
}

// probeDelay is how long after the containers start they can first be found ready.
func probeDelay(pod *corev1.Pod) time.Duration {
	var longest int32
	for i := range pod.Spec.Containers {
		for _, probe := range [...]*corev1.Probe{pod.Spec.Containers[i].StartupProbe, pod.Spec.Containers[i].ReadinessProbe} {
			if probe != nil {
				longest = max(longest, probe.InitialDelaySeconds)
			}
		}
	}
	return podstate.Seconds(longest)
}

func graceOf(pod *corev1.Pod) int64 {
	if pod.DeletionGracePeriodSeconds != nil {
		return *pod.DeletionGracePeriodSeconds
	}
	return ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
}
