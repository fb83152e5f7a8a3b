package apiserver

import (
	"fmt"
	"maps"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Evict deletes the pod that pod names, unless its disruption budget refuses with
// 429, whose cause names the budget. It only reads pod.
func (s *Server) Evict(pod *corev1.Pod, options metav1.DeleteOptions) error {
	stored := s.pods.Get(pod.Namespace, pod.Name)
	if stored == nil {
		return apierrors.NewNotFound(s.pods.Resource, pod.Name)
	}
	if err := checkPreconditions(s.pods.Kind, stored, options.Preconditions); err != nil {
		return err
	}
	if len(options.DryRun) > 0 {
		s = s.DryRun()
	}
	if err := s.chargeBudget(stored); err != nil || s.dryRun {
		return err
	}
	return s.Disrupt(stored, podstate.Disruption("EvictionByEvictionAPI", "Eviction API: evicting"), options)
}

// Disrupt deletes the latest version of a pod, with a condition that says why.
// Kubernetes makes two writes of that, which a watcher may see as one.
func (s *Server) Disrupt(stored *corev1.Pod, why corev1.PodCondition, options metav1.DeleteOptions) error {
	marked := *stored
	s.disrupted.Set(&marked, s.store.Timestamp(), why)
	if deleted := s.markDeleted(&marked, options); !deleted && same(&marked.Status, &stored.Status) {
		return nil
	}
	return s.pods.Update(&marked)
}

func (s *Server) chargeBudget(pod *corev1.Pod) error {
	if !podkind.Active(pod) || pod.Status.Phase == corev1.PodPending {
		return nil
	}
	budget, err := s.budgetOf(pod)
	if budget == nil || !podkind.Ready(pod) && sparesUnready(budget) {
		return err
	}
	switch status := budget.Status; {
	case status.ObservedGeneration < budget.Generation:
		return overBudget(10, "The disruption budget %s is still being processed by the server.", budget.Name)
	case status.DisruptionsAllowed <= 0:
		return overBudget(0, "The disruption budget %s needs %d healthy pods and has %d currently", budget.Name, status.DesiredHealthy, status.CurrentHealthy)
	}
	charged := *budget
	charged.Status.DisruptionsAllowed--
	charged.Status.DisruptedPods = map[string]metav1.Time{pod.Name: s.store.Timestamp()}
	maps.Copy(charged.Status.DisruptedPods, budget.Status.DisruptedPods)
	return s.replace(s.budgets.Kind, &charged)
}

// sparesUnready tells whether a pod that is not ready may go without using up the budget.
func sparesUnready(budget *policyv1.PodDisruptionBudget) bool {
	return ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
		budget.Status.DesiredHealthy > 0 && budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy
}

func overBudget(retryAfterSeconds int, format string, args ...any) error {
	refusal := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", retryAfterSeconds)
	refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: fmt.Sprintf(format, args...)}}
	return refusal
}

// BudgetsOf lists the disruption budgets that select a stored pod. The list is shared.
func (s *Server) BudgetsOf(pod *corev1.Pod) []store.Key { return s.budgetSelectors.Matching(pod) }

func (s *Server) budgetOf(pod *corev1.Pod) (*policyv1.PodDisruptionBudget, error) {
	var found *policyv1.PodDisruptionBudget
	for _, key := range s.BudgetsOf(pod) {
		if found != nil {
			return nil, &apierrors.StatusError{ErrStatus: metav1.Status{
				Status: metav1.StatusFailure, Code: http.StatusInternalServerError,
				Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
			}}
		}
		found = s.budgets.Get(key.Namespace, key.Name)
	}
	return found, nil
}
