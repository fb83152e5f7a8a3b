// Package job runs Jobs to completion, and makes them from CronJobs.
package job

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

var failureBackoff = control.Backoff{First: 10 * time.Second, Max: 10 * time.Minute}

type family = owned.Family[*batchv1.Job, state]

type state struct {
	begun bool
	// open holds the pods whose outcome is still to be counted. Kubernetes gives
	// them a finalizer, which an observer that misses nothing does not need.
	open  map[types.UID]bool
	ended []*corev1.Pod

	succeeded, failed, restarts int32
	streak                      streak
	verdict                     *batchv1.JobCondition
	indexes                     indexes
}

// streak is the failures since the last success.
type streak struct {
	failures int
	retryAt  time.Time
}

type controller struct {
	*owned.Controller[*batchv1.Job, state]
}

// Start starts both controllers.
func Start(env *owned.Env) {
	c := &controller{}
	c.Controller = owned.Start(env, store.Of[batchv1.Job](env.Store), owned.Rules[*batchv1.Job, state]{
		Spec: func(job *batchv1.Job) owned.Spec {
			return owned.Spec{Selector: job.Spec.Selector, Template: &job.Spec.Template}
		},
		SeePod: seePod,
		Sync:   c.sync,
	})
	startCronJobs(env, c.Owners)
	releaseDumpedPods(env)
}

// releaseDumpedPods takes the real controller's finalizer off pods that are being deleted.
func releaseDumpedPods(env *owned.Env) {
	isTracking := func(finalizer string) bool { return finalizer == batchv1.JobTrackingFinalizer }
	queue := loop.NewQueue(env.Loop, func(pod *corev1.Pod) {
		env.Pods.Edit(pod, func(pod *corev1.Pod) { pod.Finalizers = slices.DeleteFunc(slices.Clone(pod.Finalizers), isTracking) })
	})
	env.Pods.Observe(func(_, pod *corev1.Pod) {
		if pod != nil && pod.DeletionTimestamp != nil && slices.ContainsFunc(pod.Finalizers, isTracking) {
			queue.Add(pod)
		}
	})
}

func seePod(f *family, old, pod *corev1.Pod) {
	s := &f.State
	if old != nil && podkind.Active(old) {
		s.restarts -= podstate.Restarts(old)
	}
	if pod != nil && podkind.Active(pod) {
		s.restarts += podstate.Restarts(pod)
	}
	if !s.begun || f.Owner == nil {
		return
	}
	if old == nil {
		s.track(pod)
	}
	if last := cmp.Or(pod, old); s.open[last.UID] && (pod == nil || hasEnded(f.Owner, pod)) {
		s.untrack(last)
		s.ended = append(s.ended, last)
	}
}

func (s *state) track(pod *corev1.Pod) {
	s.open[pod.UID] = true
	s.indexes.occupy(pod)
}

func (s *state) untrack(pod *corev1.Pod) {
	delete(s.open, pod.UID)
	s.indexes.vacate(pod)
}

func waitsForFailure(job *batchv1.Job) bool {
	return ptr.Deref(job.Spec.PodReplacementPolicy, "") == batchv1.Failed
}

func hasEnded(job *batchv1.Job, pod *corev1.Pod) bool {
	return podkind.Finished(pod) || pod.DeletionTimestamp != nil && !waitsForFailure(job)
}

func (c *controller) sync(f *family) {
	job, s := f.Owner, &f.State
	if ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName {
		return
	}
	if end := finish(job); end != nil {
		if ttl := job.Spec.TTLSecondsAfterFinished; ttl != nil && job.DeletionTimestamp == nil &&
			c.Queue.Reached(f, end.LastTransitionTime.Add(podstate.Seconds(*ttl))) {
			c.Delete(job)
		}
		return
	}
	if !s.begun {
		c.begin(f)
	}
	for _, pod := range s.ended {
		c.countOutcome(f, pod)
	}
	s.ended = nil
	status := job.Status
	c.noteSuspension(job, &status)
	if s.verdict == nil {
		s.verdict = c.judge(f, &status)
	}
	switch {
	case job.DeletionTimestamp != nil:
	case s.verdict != nil:
		if s.verdict.Type == batchv1.JobFailed {
			s.failed += int32(len(s.open))
		}
		c.dismiss(f, f.Active)
		clear(s.open)
	case ptr.Deref(job.Spec.Suspend, false):
		c.dismiss(f, f.Active)
	default:
		c.resize(f)
	}
	c.writeStatus(f, status)
}

// begin takes over from the status, which in a dump counts pods that are long gone.
func (c *controller) begin(f *family) {
	s, status := &f.State, &f.Owner.Status
	s.begun, s.open = true, map[types.UID]bool{}
	s.indexes.read(f.Owner)
	for _, pod := range f.Pods() {
		switch {
		case !hasEnded(f.Owner, pod):
			s.track(pod)
		case status.StartTime == nil || pod.Status.Phase == corev1.PodSucceeded:
			c.countOutcome(f, pod)
		}
	}
	s.succeeded, s.failed = max(s.succeeded, status.Succeeded), max(s.failed, status.Failed)
}

func isIndexed(job *batchv1.Job) bool {
	return ptr.Deref(job.Spec.CompletionMode, "") == batchv1.IndexedCompletion && job.Spec.Completions != nil
}

func (c *controller) resize(f *family) {
	job, s := f.Owner, &f.State
	wanted := ptr.Deref(job.Spec.Parallelism, 1)
	if job.Spec.Completions != nil {
		wanted = max(0, min(wanted, *job.Spec.Completions-s.succeeded))
	} else if s.succeeded > 0 {
		wanted = f.Active // One success means that the work has run out.
	}
	if f.Active > wanted {
		c.dismiss(f, f.Active-wanted)
	}
	if wanted -= f.Active; waitsForFailure(job) {
		wanted -= f.Terminating
	}
	if wanted <= 0 || !c.Queue.Reached(f, s.streak.retryAt) {
		return
	}
	for range wanted {
		if !c.createPod(f) {
			return
		}
	}
}

// dismiss deletes pods without counting them as failures.
func (c *controller) dismiss(f *family, n int32) {
	for _, pod := range f.Surplus(int(n), nil, c.Loop.Now()) {
		f.State.untrack(pod)
		c.Delete(pod)
	}
}

func (c *controller) createPod(f *family) bool {
	job := f.Owner
	pod, err := c.Cast(f, &f.Mold, &job.Spec.Template, func(pod *corev1.Pod) {
		if isIndexed(job) {
			exposeIndex(&pod.Spec)
		}
	})
	if err != nil {
		return false
	}
	if isIndexed(job) {
		index, found := f.State.indexes.nextFree(*job.Spec.Completions, func(at time.Time) bool { return c.Queue.Reached(f, at) })
		if !found {
			return false
		}
		text := strconv.Itoa(int(index))
		pod.Labels, pod.Annotations = owned.With(pod.Labels, indexKey, text), owned.With(pod.Annotations, indexKey, text)
		pod.GenerateName, pod.Spec.Hostname = job.Name+"-"+text+"-", job.Name+"-"+text
	}
	return c.Pods.Create(pod) == nil
}
