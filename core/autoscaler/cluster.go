package autoscaler

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/selectors"
)

// cluster is what the watches have shown. Which pods are on a node is left to the scheduler's view.
type cluster struct {
	nodes      map[string]*node
	byInstance map[compute.Ref]*node
	// unplaced are the nodes whose group is not known yet.
	unplaced, unready nodeSet
	// starting counts the unready nodes that are still within their time to start.
	starting int
	capacity load.Amounts
	// anyExpendable says that such a pod has been seen, so that nodes must be searched for them.
	anyExpendable bool
	// changes counts what could alter where a pod fits, or whether it may move.
	changes uint64

	daemonSets map[types.UID]*appsv1.DaemonSet
	// daemonChanges counts the changes to their specs.
	daemonChanges   uint64
	replicas        map[types.UID]int32 // of the controllers that exist
	budgets         map[types.NamespacedName]*policyv1.PodDisruptionBudget
	budgetSelectors selectors.Index
}

type node struct {
	name     string
	object   *corev1.Node
	instance compute.Ref
	size     load.Amounts // its capacity
	group    *group       // nil for one that the autoscaler does not manage

	ready, everReady bool
	readySince       time.Time
	// dismissed says that its instance is being deleted.
	dismissed bool
	candidacy
}

type nodeSet map[*node]struct{}

func (s nodeSet) set(n *node, member bool) {
	if member {
		s[n] = struct{}{}
	} else {
		delete(s, n)
	}
}

func (s nodeSet) has(n *node) bool {
	_, ok := s[n]
	return ok
}

func (s nodeSet) sorted() []*node {
	return slices.SortedFunc(maps.Keys(s), func(a, b *node) int { return cmp.Compare(a.name, b.name) })
}

func newCluster() cluster {
	return cluster{
		nodes: map[string]*node{}, byInstance: map[compute.Ref]*node{}, unplaced: nodeSet{}, unready: nodeSet{},
		daemonSets: map[types.UID]*appsv1.DaemonSet{}, replicas: map[types.UID]int32{},
		budgets: map[types.NamespacedName]*policyv1.PodDisruptionBudget{},
	}
}

func (a *autoscaler) watch(ctx context.Context) error {
	err := errors.Join(
		control.Watch(ctx, a.Watcher, a.seeNode),
		control.Watch(ctx, a.Watcher, a.seePod),
		control.Watch(ctx, a.Watcher, a.seeDaemonSet),
		control.Watch(ctx, a.Watcher, a.seeBudget),
		a.Watcher.Watch(control.SpecOnly(ctx), &appsv1.ReplicaSet{}, a.seeController),
		a.Watcher.Watch(ctx, &appsv1.StatefulSet{}, a.seeController),
		a.Watcher.Watch(ctx, &batchv1.Job{}, a.seeController),
	)
	if err == nil && a.Config.Expander.Has(Priority) {
		return control.Watch(ctx, a.Watcher, a.seeConfigMap)
	}
	return err
}

func (a *autoscaler) seeNode(old, object *corev1.Node) {
	a.changes++
	n := a.nodes[cmp.Or(object, old).Name]
	if n != nil && (object == nil || object.UID != n.object.UID || object.Spec.ProviderID != n.object.Spec.ProviderID) {
		a.forgetNode(n)
		n = nil
	}
	if object == nil {
		return
	}
	if n == nil {
		n = a.addNode(object)
	}
	n.object, n.ready = object, false
	for _, condition := range object.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			n.ready, n.readySince = condition.Status == corev1.ConditionTrue, condition.LastTransitionTime.Time
			// Only a node that has reported before can fall silent.
			n.everReady = n.everReady || condition.Status != corev1.ConditionFalse
		}
	}
	a.unready.set(n, !n.ready)
	a.down.seeNode(n)
}

func (a *autoscaler) addNode(object *corev1.Node) *node {
	n := &node{name: object.Name, size: load.AmountsOf(object.Status.Capacity)}
	a.nodes[n.name] = n
	a.capacity.Add(n.size, 1)
	if instance, onGCE := compute.ParseProviderID(object.Spec.ProviderID); onGCE {
		n.instance, a.byInstance[instance] = instance, n
		a.unplaced.set(n, true)
	}
	return n
}

func (a *autoscaler) forgetNode(n *node) {
	delete(a.nodes, n.name)
	delete(a.byInstance, n.instance)
	if a.unplaced.has(n) {
		for _, g := range a.groups {
			g.forget(n.instance)
		}
	}
	delete(a.unplaced, n)
	delete(a.unready, n)
	a.capacity.Add(n.size, -1)
	a.down.forget(n)
	if g := n.group; g != nil {
		delete(g.nodes, n)
		g.forget(n.instance)
		g.stale = true
	}
}

func (a *autoscaler) seePod(old, pod *corev1.Pod) {
	if old != nil && pod != nil && old.Spec.NodeName != "" && sameForNode(old, pod) {
		return
	}
	if old == nil || old.Spec.NodeName == "" {
		a.up.seePod(old, pod, a.Config.ExpendablePodsPriorityCutoff, &a.requests)
	}
	if n := a.nodes[cmp.Or(pod, old).Spec.NodeName]; n != nil {
		a.changes++
		a.anyExpendable = a.anyExpendable || pod != nil && isExpendable(pod, a.Config.ExpendablePodsPriorityCutoff)
		a.down.touch(n)
	}
}

// sameForNode tells whether a change to a bound pod leaves its node's prospects as they were.
func sameForNode(old, pod *corev1.Pod) bool {
	return podkind.Finished(old) == podkind.Finished(pod) && (old.DeletionTimestamp == nil) == (pod.DeletionTimestamp == nil) &&
		old.Generation == pod.Generation && old.Annotations[safeToEvict] == pod.Annotations[safeToEvict]
}

func (a *autoscaler) seeDaemonSet(old, set *appsv1.DaemonSet) {
	if old == nil || set == nil || old.Generation != set.Generation {
		a.daemonChanges++
	}
	if set == nil {
		delete(a.daemonSets, old.UID)
	} else {
		a.daemonSets[set.UID] = set
	}
}

func (a *autoscaler) seeBudget(old, current *policyv1.PodDisruptionBudget) {
	a.changes++
	if current == nil {
		delete(a.budgets, client.ObjectKeyFromObject(old))
	} else {
		a.budgets[client.ObjectKeyFromObject(current)] = current
	}
	a.budgetSelectors.SeeBudget(old, current)
}

func (a *autoscaler) seeController(old, current client.Object) {
	switch typed := current.(type) {
	case nil:
		delete(a.replicas, old.GetUID())
	case *appsv1.ReplicaSet:
		if was, _ := old.(*appsv1.ReplicaSet); was == nil || was.UID != typed.UID || was.Spec.Replicas != typed.Spec.Replicas {
			a.replicas[typed.UID] = ptr.Deref(typed.Spec.Replicas, 1)
		}
	default:
		a.replicas[typed.GetUID()] = anyReplicas
	}
}
