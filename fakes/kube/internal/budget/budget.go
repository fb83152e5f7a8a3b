// Package budget keeps the status of PodDisruptionBudgets, by which the API
// server allows or refuses evictions.
package budget

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/selectors"
	"github.com/fleetsim/fleetsim/core/unchanged"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/selection"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

type controller struct {
	*owned.Env
	budgets   store.Table[*policyv1.PodDisruptionBudget]
	selectors selectors.Index
	counts    map[store.Key]*counts // missing until the budget's first sync
	queue     *loop.Queue[store.Key]
	writing   bool
}

// counts describes the pods that a budget selects.
type counts struct {
	pods, healthy int32
	byOwner       map[ownerName]int32
}

type ownerName struct{ apiVersion, kind, name string }

// Start starts the controller.
func Start(env *owned.Env) {
	c := &controller{Env: env, budgets: store.Of[policyv1.PodDisruptionBudget](env.Store), counts: map[store.Key]*counts{}}
	c.queue = loop.NewQueue(env.Loop, c.sync)
	c.budgets.Observe(func(old, budget *policyv1.PodDisruptionBudget) {
		if old != nil && (budget == nil || old.Spec.Selector != budget.Spec.Selector) {
			delete(c.counts, store.KeyOf(old))
			c.selectors.Remove(store.KeyOf(old))
		}
		if budget != nil && !c.writing {
			c.queue.Add(store.KeyOf(budget))
		}
	})
	env.Pods.Observe(func(old, pod *corev1.Pod) {
		if len(c.counts) == 0 || old != nil && pod != nil && isHealthy(old) == isHealthy(pod) && podkind.Active(old) == podkind.Active(pod) &&
			unchanged.Labels(old.Labels, pod.Labels) && slices.Equal(old.OwnerReferences, pod.OwnerReferences) {
			return
		}
		c.seePod(old, -1)
		c.seePod(pod, 1)
	})
}

func isHealthy(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && podkind.Ready(pod) }

func (c *controller) seePod(pod *corev1.Pod, n int32) {
	if pod == nil {
		return
	}
	for _, key := range c.selectors.Matching(pod) {
		c.counts[key].add(pod, n)
		c.queue.Add(key)
	}
}

func (c *counts) add(pod *corev1.Pod, n int32) {
	if c.pods += n; isHealthy(pod) {
		c.healthy += n
	}
	if ref := metav1.GetControllerOfNoCopy(pod); ref != nil {
		name := ownerName{ref.APIVersion, ref.Kind, ref.Name}
		if c.byOwner[name] += n; c.byOwner[name] == 0 {
			delete(c.byOwner, name)
		}
	}
}

func (c *controller) countsOf(budget *policyv1.PodDisruptionBudget) *counts {
	key := store.KeyOf(budget)
	if c.counts[key] == nil {
		selector := selection.Parse(budget.Spec.Selector)
		c.selectors.Set(key, selector)
		c.counts[key] = &counts{byOwner: map[ownerName]int32{}}
		for _, pod := range selection.Select(c.Pods, key.Namespace, selector) {
			c.counts[key].add(pod, 1)
		}
	}
	return c.counts[key]
}

func (c *controller) sync(key store.Key) {
	budget := c.budgets.Get(key.Namespace, key.Name)
	if budget == nil {
		return
	}
	counts := c.countsOf(budget)
	status := policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, Conditions: slices.Clone(budget.Status.Conditions)}
	condition := metav1.Condition{
		Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason,
		ObservedGeneration: budget.Generation, LastTransitionTime: c.Store.Timestamp(),
	}
	if expected, desired, ok := c.targets(budget, counts); ok {
		status.ExpectedPods, status.DesiredHealthy, status.CurrentHealthy = expected, desired, counts.healthy
		if expected > 0 && counts.healthy > desired {
			status.DisruptionsAllowed = counts.healthy - desired
			condition.Status, condition.Reason = metav1.ConditionTrue, policyv1.SufficientPodsReason
		}
	} else {
		condition.Reason, condition.Message = policyv1.SyncFailedReason, "the controller of a selected pod does not implement the scale subresource"
	}
	if meta.SetStatusCondition(&status.Conditions, condition) || figuresOf(&status) != figuresOf(&budget.Status) {
		c.writing = true
		c.budgets.Edit(budget, func(budget *policyv1.PodDisruptionBudget) { budget.Status = status })
		c.writing = false
	}
}

func figuresOf(s *policyv1.PodDisruptionBudgetStatus) [6]int64 {
	return [...]int64{
		s.ObservedGeneration, int64(len(s.DisruptedPods)), int64(s.DisruptionsAllowed), int64(s.CurrentHealthy), int64(s.DesiredHealthy), int64(s.ExpectedPods),
	}
}

// targets says how many pods there should be, and how many must be healthy.
func (c *controller) targets(budget *policyv1.PodDisruptionBudget, counts *counts) (expected, desired int32, ok bool) {
	least, most := budget.Spec.MinAvailable, budget.Spec.MaxUnavailable
	switch {
	case most != nil:
		expected, ok = c.scale(budget.Namespace, counts)
		return expected, max(0, expected-owned.Resolve(most, expected, true)), ok
	case least == nil:
		return 0, 0, true
	case least.Type == intstr.Int:
		return counts.pods, least.IntVal, true
	}
	expected, ok = c.scale(budget.Namespace, counts)
	return expected, owned.Resolve(least, expected, true), ok
}

// scale adds up the replicas that the pods' workloads ask for.
func (c *controller) scale(namespace string, counts *counts) (total int32, ok bool) {
	seen := map[store.Object]bool{}
	for name, pods := range counts.byOwner {
		owner := c.find(namespace, name)
		if rs, isSet := owner.(*appsv1.ReplicaSet); isSet {
			if ref := metav1.GetControllerOfNoCopy(rs); ref != nil && ref.Kind == "Deployment" {
				owner = cmp.Or(c.find(namespace, ownerName{ref.APIVersion, ref.Kind, ref.Name}), owner)
			}
		}
		if owner == nil {
			total += pods // A dump left the owner out.
			continue
		}
		replicas, scalable := replicasOf(owner, pods)
		if !scalable {
			return 0, false
		}
		if !seen[owner] {
			seen[owner], total = true, total+replicas
		}
	}
	return total, true
}

func (c *controller) find(namespace string, name ownerName) store.Object {
	return c.API.Table(schema.FromAPIVersionAndKind(name.apiVersion, name.kind)).Get(store.Key{Namespace: namespace, Name: name.name})
}

// replicasOf takes a custom resource to have a scale subresource.
func replicasOf(owner store.Object, pods int32) (replicas int32, scalable bool) {
	switch owner := owner.(type) {
	case *appsv1.Deployment:
		return ptr.Deref(owner.Spec.Replicas, 1), true
	case *appsv1.ReplicaSet:
		return ptr.Deref(owner.Spec.Replicas, 1), true
	case *appsv1.StatefulSet:
		return ptr.Deref(owner.Spec.Replicas, 1), true
	case *corev1.ReplicationController:
		return ptr.Deref(owner.Spec.Replicas, 1), true
	case *appsv1.DaemonSet, *batchv1.Job, *corev1.Node:
		return 0, false
	case *unstructured.Unstructured:
		if stated, ok, _ := unstructured.NestedInt64(owner.Object, "spec", "replicas"); ok {
			return int32(stated), true
		}
	}
	return pods, true
}
