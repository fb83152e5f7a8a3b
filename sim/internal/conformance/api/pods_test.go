package api

import (
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func (s *session) bind(pod *corev1.Pod, uid types.UID) error {
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: uid}, Target: corev1.ObjectReference{Name: "n1"}}
	return s.api.SubResource("binding").Create(s.ctx, pod, binding)
}

func (s *session) evict(pod *corev1.Pod, dryRun ...string) error {
	return s.api.SubResource("eviction").Create(s.ctx, pod, &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{DryRun: dryRun}})
}

func (s *session) condition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	s.t.Helper()
	s.refresh(pod)
	at := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == conditionType })
	s.NotEqual(-1, at, "no %s condition", conditionType)
	return pod.Status.Conditions[at]
}

func (s *session) running(name string, ready corev1.ConditionStatus) *corev1.Pod {
	pod := s.pod(name, `{metadata: {labels: {app: web}}, spec: {nodeName: n1}}`)
	s.create(pod)
	pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}
	s.NoError(s.api.Status().Update(s.ctx, pod))
	return pod
}

// budget asks for two pods, and has the status that its controller would write for so many healthy ones.
func (s *session) budget(name string, healthy int32, layers ...string) *policyv1.PodDisruptionBudget {
	budget := object[policyv1.PodDisruptionBudget](s, name, append(layers, `{spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}}`)...)
	s.create(budget)
	budget.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: 1, ExpectedPods: 3, DesiredHealthy: 2, CurrentHealthy: healthy, DisruptionsAllowed: max(0, healthy-2),
	}
	s.NoError(s.api.Status().Update(s.ctx, budget))
	return budget
}

func init() {
	behaviours["a pod is bound once"] = func(s *session) {
		pod := s.pod("a")
		s.refused(http.StatusNotFound, s.bind(pod, ""))
		s.create(pod)
		s.refused(http.StatusConflict, s.bind(pod, "another"))
		s.NoError(s.bind(pod, pod.UID))
		s.Equal(corev1.ConditionTrue, s.condition(pod, corev1.PodScheduled).Status)
		s.Equal("n1", pod.Spec.NodeName)
		s.EqualValues(1, pod.Generation)
		s.refused(http.StatusConflict, s.bind(pod, ""))
	}
	behaviours["a gated or terminating pod is not bound"] = func(s *session) {
		gated, leaving := s.pod("a", `{spec: {schedulingGates: [{name: wait}]}}`), s.pod("b", `{metadata: {finalizers: [example.com/hold]}}`)
		s.create(gated, leaving)
		s.NoError(s.api.Delete(s.ctx, leaving))
		s.refused(http.StatusConflict, s.bind(leaving, ""))
		s.refused(http.StatusConflict, s.bind(gated, ""))
		s.Equal(corev1.PodReasonSchedulingGated, s.condition(gated, corev1.PodScheduled).Reason)
		s.NoError(s.patch(gated, types.MergePatchType, `{spec: {schedulingGates: null}}`))
		s.NoError(s.bind(gated, ""))
	}
	behaviours["eviction uses up a budget"] = func(s *session) {
		first, second, budget := s.running("a", "True"), s.running("b", "True"), s.budget("web", 3)
		s.NoError(s.evict(second, metav1.DryRunAll))
		s.NoError(s.evict(first))
		s.Equal("EvictionByEvictionAPI", s.condition(first, corev1.DisruptionTarget).Reason)
		s.EqualValues(30, *first.DeletionGracePeriodSeconds)
		s.refresh(budget)
		s.Zero(budget.Status.DisruptionsAllowed)
		s.Contains(budget.Status.DisruptedPods, "a")

		err := s.evict(second)
		s.refused(http.StatusTooManyRequests, err)
		s.EqualError(err, "Cannot evict pod as it would violate the pod's disruption budget.")
		cause, _ := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
		s.Contains(cause.Message, "The disruption budget web ")
		s.NoError(s.evict(first), "a terminating pod needs no budget")
	}
	behaviours["a pod that is not running or not selected needs no budget"] = func(s *session) {
		s.budget("web", 0)
		pending, other := s.pod("a", `{metadata: {labels: {app: web}}}`), s.running("b", "True")
		s.create(pending)
		s.NoError(s.patch(other, types.MergePatchType, `{metadata: {labels: {app: other}}}`))
		s.NoError(s.evict(pending))
		s.NoError(s.evict(other))
		s.Equal([]string{"b"}, s.podNames())
	}
	behaviours["an unready pod goes if the budget is met, or always allows it"] = func(s *session) {
		unready, short := s.running("a", "False"), s.budget("short", 1)
		s.refused(http.StatusTooManyRequests, s.evict(unready))
		s.NoError(s.api.Delete(s.ctx, short))
		met := s.budget("met", 2)
		s.NoError(s.evict(unready))
		s.NoError(s.api.Delete(s.ctx, met))
		s.budget("lenient", 0, `{spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}`)
		s.NoError(s.evict(s.running("b", "False")))
	}
	behaviours["a pod under two budgets cannot be evicted"] = func(s *session) {
		s.budget("one", 3)
		s.budget("two", 3)
		s.refused(http.StatusInternalServerError, s.evict(s.running("a", "True")))
	}
}
