package job

import (
	"cmp"
	"reflect"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
)

// finish is the condition that says that a Job is over, or nil.
func finish(job *batchv1.Job) *batchv1.JobCondition {
	for i := range job.Status.Conditions {
		if c := &job.Status.Conditions[i]; c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) {
			return c
		}
	}
	return nil
}

func failure(reason, message string) *batchv1.JobCondition {
	return &batchv1.JobCondition{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, Reason: reason, Message: message}
}

func (c *controller) countOutcome(f *family, pod *corev1.Pod) {
	job, s := f.Owner, &f.State
	index, indexed := indexOf(pod)
	if pod.Status.Phase == corev1.PodSucceeded {
		if s.streak = (streak{}); !indexed || s.indexes.completed.add(index) {
			s.succeeded++
		}
		return
	}
	action := actionFor(job.Spec.PodFailurePolicy, pod)
	if action != batchv1.PodFailurePolicyActionIgnore {
		s.failed++
	}
	if action == batchv1.PodFailurePolicyActionFailJob && s.verdict == nil {
		s.verdict = failure(batchv1.JobReasonPodFailurePolicy, "Pod "+pod.Namespace+"/"+pod.Name+" matches a FailJob rule")
	}
	failures := &s.streak
	if limit := job.Spec.BackoffLimitPerIndex; indexed && limit != nil {
		attempts := s.indexes.attemptsOf(index)
		if failures = &attempts.streak; action != batchv1.PodFailurePolicyActionIgnore {
			attempts.counted++
		}
		if attempts.counted > *limit || action == batchv1.PodFailurePolicyActionFailIndex {
			s.indexes.failed.add(index)
		}
	}
	failures.failures++
	failures.retryAt = c.Loop.Now().Add(c.Loop.Latency(failureBackoff.After(failures.failures)))
}

func actionFor(policy *batchv1.PodFailurePolicy, pod *corev1.Pod) batchv1.PodFailurePolicyAction {
	if policy == nil {
		return batchv1.PodFailurePolicyActionCount
	}
	for _, rule := range policy.Rules {
		if matchesExit(rule.OnExitCodes, pod) || slices.ContainsFunc(rule.OnPodConditions, func(p batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
			condition := podkind.Condition(pod, p.Type)
			return condition != nil && condition.Status == cmp.Or(p.Status, corev1.ConditionTrue)
		}) {
			return rule.Action
		}
	}
	return batchv1.PodFailurePolicyActionCount
}

func matchesExit(rule *batchv1.PodFailurePolicyOnExitCodesRequirement, pod *corev1.Pod) bool {
	return rule != nil && slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		exit := c.State.Terminated
		return exit != nil && exit.ExitCode != 0 && ptr.Deref(rule.ContainerName, c.Name) == c.Name &&
			slices.Contains(rule.Values, exit.ExitCode) == (rule.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn)
	})
}

// judge says how the Job ends, if that is now certain.
func (c *controller) judge(f *family, status *batchv1.JobStatus) *batchv1.JobCondition {
	spec, s := &f.Owner.Spec, &f.State
	limit, failedIndexes := ptr.Deref(spec.BackoffLimit, 6), s.indexes.failed.size()
	restarts := spec.Template.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	switch {
	case s.failed > limit || restarts && s.restarts >= max(1, limit):
		return failure(batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit")
	case spec.ActiveDeadlineSeconds != nil && status.StartTime != nil && !ptr.Deref(spec.Suspend, false) &&
		c.Queue.Reached(f, status.StartTime.Add(podstate.Seconds(*spec.ActiveDeadlineSeconds))):
		return failure(batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline")
	case spec.MaxFailedIndexes != nil && failedIndexes > *spec.MaxFailedIndexes:
		return failure(batchv1.JobReasonMaxFailedIndexesExceeded, "Job has exceeded the specified maximal number of failed indexes")
	case failedIndexes > 0 && failedIndexes+s.succeeded >= ptr.Deref(spec.Completions, 0):
		return failure(batchv1.JobReasonFailedIndexes, "Job has failed indexes")
	case meetsSuccessPolicy(spec.SuccessPolicy, s):
		return &batchv1.JobCondition{Type: batchv1.JobComplete, Status: corev1.ConditionTrue, Reason: batchv1.JobReasonSuccessPolicy}
	case s.succeeded >= ptr.Deref(spec.Completions, 1) && f.Active == 0:
		return &batchv1.JobCondition{
			Type: batchv1.JobComplete, Status: corev1.ConditionTrue, Reason: batchv1.JobReasonCompletionsReached,
			Message: "Reached expected number of succeeded pods",
		}
	}
	return nil
}

func meetsSuccessPolicy(policy *batchv1.SuccessPolicy, s *state) bool {
	return policy != nil && slices.ContainsFunc(policy.Rules, func(rule batchv1.SuccessPolicyRule) bool {
		if rule.SucceededIndexes == nil {
			return rule.SucceededCount != nil && s.succeeded >= *rule.SucceededCount
		}
		named := parseRanges(*rule.SucceededIndexes)
		return named.overlap(s.indexes.completed) >= ptr.Deref(rule.SucceededCount, named.size())
	})
}

func (c *controller) setCondition(status *batchv1.JobStatus, condition batchv1.JobCondition) {
	if !hasCondition(status, condition.Type, condition.Status) {
		condition.LastProbeTime, condition.LastTransitionTime = c.Store.Timestamp(), c.Store.Timestamp()
		others := slices.DeleteFunc(slices.Clone(status.Conditions), func(c batchv1.JobCondition) bool { return c.Type == condition.Type })
		status.Conditions = slices.Concat(others, []batchv1.JobCondition{condition})
	}
}

func hasCondition(status *batchv1.JobStatus, kind batchv1.JobConditionType, value corev1.ConditionStatus) bool {
	return slices.ContainsFunc(status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == kind && c.Status == value })
}

// noteSuspension also keeps the start time, from which the deadline counts.
func (c *controller) noteSuspension(job *batchv1.Job, status *batchv1.JobStatus) {
	switch {
	case ptr.Deref(job.Spec.Suspend, false):
		c.setCondition(status, batchv1.JobCondition{Type: batchv1.JobSuspended, Status: corev1.ConditionTrue, Reason: "JobSuspended", Message: "Job suspended"})
	case hasCondition(status, batchv1.JobSuspended, corev1.ConditionTrue):
		c.setCondition(status, batchv1.JobCondition{Type: batchv1.JobSuspended, Status: corev1.ConditionFalse, Reason: "JobResumed", Message: "Job resumed"})
		status.StartTime = new(c.Store.Timestamp())
	case status.StartTime == nil:
		status.StartTime = new(c.Store.Timestamp())
	}
}

func (c *controller) writeStatus(f *family, status batchv1.JobStatus) {
	s := &f.State
	if status.Succeeded != s.succeeded {
		status.CompletedIndexes = s.indexes.completed.String()
	}
	status.Active, status.Succeeded, status.Failed = f.Active, s.succeeded, s.failed
	status.Ready, status.Terminating = new(f.Ready), new(f.Terminating)
	if f.Owner.Spec.BackoffLimitPerIndex != nil {
		status.FailedIndexes = new(s.indexes.failed.String())
	}
	if s.verdict != nil {
		interim := *s.verdict
		if interim.Type = batchv1.JobFailureTarget; s.verdict.Type == batchv1.JobComplete {
			interim.Type = batchv1.JobSuccessCriteriaMet
		}
		if c.setCondition(&status, interim); f.Active+f.Terminating == 0 {
			if c.setCondition(&status, *s.verdict); s.verdict.Type == batchv1.JobComplete {
				status.CompletionTime = new(c.Store.Timestamp())
			}
			c.Queue.Add(f) // Its time to live begins.
		}
	}
	if !reflect.DeepEqual(&status, &f.Owner.Status) {
		c.SetStatus(f, func(job *batchv1.Job) { job.Status = status })
	}
}
