package autoscaler

import (
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
)

const (
	safeToEvict      = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeLocalVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"

	// terminationHeadroom is how long past its grace period a pod may take to go.
	terminationHeadroom = 30 * time.Second
	// anyReplicas is the count of a controller that minReplicaCount does not apply to.
	anyReplicas = math.MaxInt32
)

// isStuck tells whether a deleted pod should have gone by now. Its deletion time includes its grace.
func isStuck(pod *corev1.Pod, now time.Time) bool {
	return pod.DeletionTimestamp != nil && now.After(pod.DeletionTimestamp.Add(terminationHeadroom))
}

// isTenant tells whether a drain would have to wait for the pod.
func (a *autoscaler) isTenant(pod *corev1.Pod) bool {
	return !podkind.OfNode(pod) && !isStuck(pod, a.Clock.Now()) && !isExpendable(pod, a.Config.ExpendablePodsPriorityCutoff)
}

func (a *autoscaler) tenants(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !a.isTenant(pod) })
}

// blocker names the first of a node's tenants that must not be evicted.
func (a *autoscaler) blocker(n *node, tenants []*corev1.Pod) verdict {
	for _, pod := range tenants {
		// A trial may have brought pods from elsewhere, which have answered for themselves.
		if pod.DeletionTimestamp == nil && pod.Spec.NodeName == n.name {
			if why := a.objection(pod); why.reason != "" {
				return because(why.reason, "pod %s/%s %s", pod.Namespace, pod.Name, why.message)
			}
		}
	}
	return verdict{}
}

// objection applies the rules in order; the first that decides stands.
func (a *autoscaler) objection(pod *corev1.Pod) verdict {
	owner := metav1.GetControllerOfNoCopy(pod)
	watched := owner != nil && slices.Contains([]string{"ReplicaSet", "StatefulSet", "Job"}, owner.Kind)
	if watched {
		if replicas, exists := a.replicas[owner.UID]; !exists {
			return because("ControllerNotFound", "has lost its %s", owner.Kind)
		} else if int(replicas) < a.Config.MinReplicaCount {
			return because("MinReplicas", "has fewer replicas than minReplicaCount")
		}
	}
	if pod.Annotations[safeToEvict] == "true" {
		return verdict{}
	}
	budgets := a.budgetsOf(pod)
	switch {
	case owner == nil:
		return because("NotReplicated", "has no controller")
	case !watched && owner.Kind != "ReplicationController" && a.Config.SkipNodesWithCustomControllerPods:
		return because("NotReplicated", "belongs to a %s, which is not known to replace it", owner.Kind)
	case pod.Namespace == metav1.NamespaceSystem && len(budgets) == 0 && a.Config.SkipNodesWithSystemPods:
		return because("SystemPod", "is in kube-system and has no PodDisruptionBudget")
	case pod.Annotations[safeToEvict] == "false":
		return because("NotSafeToEvict", "is annotated safe-to-evict=false")
	}
	if volume := localVolume(pod); volume != "" && a.Config.SkipNodesWithLocalStorage {
		return because("LocalStorage", "keeps data on the node, in volume %s", volume)
	}
	for _, budget := range budgets {
		if budget.Status.DisruptionsAllowed < 1 {
			return because("DisruptionBudget", "is held by PodDisruptionBudget %s/%s", budget.Namespace, budget.Name)
		}
	}
	return verdict{}
}

func (a *autoscaler) budgetsOf(pod *corev1.Pod) (budgets []*policyv1.PodDisruptionBudget) {
	for _, key := range a.budgetSelectors.Matching(pod) {
		budgets = append(budgets, a.budgets[key])
	}
	return budgets
}

func localVolume(pod *corev1.Pod) string {
	for _, volume := range pod.Spec.Volumes {
		local := volume.HostPath != nil || volume.EmptyDir != nil && volume.EmptyDir.Medium != corev1.StorageMediumMemory
		if local && !slices.Contains(strings.Split(pod.Annotations[safeLocalVolumes], ","), volume.Name) {
			return volume.Name
		}
	}
	return ""
}
