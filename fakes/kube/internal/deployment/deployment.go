// Package deployment rolls Deployments out through their ReplicaSets.
package deployment

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/selectors"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/replicaset"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/selection"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

type controller struct {
	*owned.Env
	deployments store.Table[*appsv1.Deployment]
	sets        *replicaset.Controller
	queue       *loop.Queue[store.Key]
	recounts    *loop.Queue[*memory]
	memories    map[types.UID]*memory
	ofCurrent   store.Notes[memory] // by the ReplicaSet that was current when it was last steady
	selectors   selectors.Index
	orphanSets  int
	recreating  int // counts the Deployments of that strategy
	writing     bool
	// unread says that nothing outside has looked at a Deployment or a ReplicaSet's status.
	unread bool
}

// memory spares a sync from comparing templates.
type memory struct {
	current types.UID // the ReplicaSet of the present template, if known
	synced  bool
	// A dumped ReplicaSet may stand for a template that it does not equal.
	dumpedTemplate *corev1.PodTemplateSpec
	dumpedSet      types.UID
	mark           store.Bookmark
	// steady is the latest sync, if it left nothing to roll out and only counts have changed since.
	steady *rollout
}

// Start starts the controller.
func Start(env *owned.Env, sets *replicaset.Controller) {
	c := &controller{Env: env, deployments: store.Of[appsv1.Deployment](env.Store), sets: sets, memories: map[types.UID]*memory{}}
	c.queue = loop.NewQueue(env.Loop, c.sync)
	c.recounts = loop.NewQueue(env.Loop, c.recount)
	c.ofCurrent = store.NewNotes[memory](sets.Owners.Kind)
	c.unread = c.deployments.Defer(c.catchUp) && sets.Owners.Defer(c.catchUp)
	c.deployments.Observe(c.seeDeployment)
	sets.Owners.Observe(func(old, rs *appsv1.ReplicaSet) {
		if !c.seeCounts(old, rs) {
			c.seeSet(old, -1)
			c.seeSet(rs, 1)
		}
	})
	env.Pods.Observe(func(old, pod *corev1.Pod) {
		if c.recreating > 0 && old != nil && old.DeletionTimestamp != nil && (pod == nil || pod.Status.Phase != old.Status.Phase) {
			c.seeStopped(old)
		}
	})
}

func (c *controller) seeDeployment(old, d *appsv1.Deployment) {
	if c.writing {
		return
	}
	c.recreating += recreates(d) - recreates(old)
	switch {
	case d == nil:
		c.memories[old.UID].steady = nil
		delete(c.memories, old.UID)
		c.selectors.Remove(store.KeyOf(old))
		return
	case old == nil:
		c.memories[d.UID] = &memory{mark: c.deployments.Bookmark(d)}
		c.selectors.Set(store.KeyOf(d), selection.Parse(d.Spec.Selector))
	case !owned.SameTemplate(&old.Spec.Template, &d.Spec.Template):
		c.memories[d.UID].current = ""
	}
	c.memories[d.UID].steady = nil
	c.queue.Add(store.KeyOf(d))
}

func recreates(d *appsv1.Deployment) int {
	if d != nil && d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return 1
	}
	return 0
}

func (c *controller) seeSet(rs *appsv1.ReplicaSet, n int) {
	if rs == nil {
		return
	}
	if owner := metav1.GetControllerOfNoCopy(rs); owner == nil {
		c.orphanSets += n
		for _, key := range c.selectors.Matching(rs) {
			c.queue.Add(key)
		}
	} else if owner.Kind == "Deployment" {
		c.queue.Add(store.Key{Namespace: rs.Namespace, Name: owner.Name})
	}
}

// seeStopped wakes a Deployment that may be waiting for its old pods to be gone.
func (c *controller) seeStopped(pod *corev1.Pod) {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "ReplicaSet" {
		if rs := c.sets.Owners.Get(pod.Namespace, owner.Name); rs != nil && size(rs) == 0 && c.sets.Family(rs).Terminating == 0 {
			c.seeSet(rs, 0)
		}
	}
}

// rollout is one sync of one Deployment.
type rollout struct {
	*controller
	memory   *memory
	d        *appsv1.Deployment
	replicas int32
	// surge and unavailable are maxSurge and maxUnavailable, as numbers.
	surge, unavailable int32
	current            *appsv1.ReplicaSet   // nil until the present template has one
	old                []*appsv1.ReplicaSet // oldest first
	status             appsv1.DeploymentStatus
}

func (c *controller) sync(key store.Key) {
	d := c.deployments.Get(key.Namespace, key.Name)
	if d == nil || c.Closing(d.Namespace) {
		return
	}
	r := &rollout{controller: c, memory: c.memories[d.UID], d: d, replicas: ptr.Deref(d.Spec.Replicas, 1), status: d.Status}
	r.memory.steady = nil
	r.surge, r.unavailable = r.bounds()
	r.adoptSets()
	r.old = store.Typed[*appsv1.ReplicaSet](c.sets.Owners.ByOwner().List(string(d.UID)))
	for i, rs := range r.old {
		r.old[i] = c.sets.CatchUp(rs)
	}
	slices.SortFunc(r.old, func(a, b *appsv1.ReplicaSet) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(revision(a), revision(b)), cmp.Compare(a.Name, b.Name))
	})
	r.findCurrent()
	r.notePause()
	rolling := false
	switch {
	case d.DeletionTimestamp != nil:
	case d.Spec.Paused || r.wasResized():
		r.resize()
	case d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		r.recreate()
		rolling = true
	default:
		r.roll()
		rolling = true
	}
	r.report(rolling, r.current != nil && revision(r.current) != revision(d))
	if rolling {
		r.noteIfSteady()
	}
}

// report writes the status, and the current revision's number if that is new.
func (r *rollout) report(rolling, renumbered bool) {
	r.count()
	if rolling {
		r.noteProgress()
	}
	if r.d.DeletionTimestamp == nil && (r.d.Spec.Paused || r.complete()) {
		r.trimHistory()
	}
	r.writeStatus(renumbered)
}

func (r *rollout) adoptSets() {
	if r.orphanSets == 0 || r.d.DeletionTimestamp != nil {
		return
	}
	for _, rs := range selection.Select(r.sets.Owners, r.d.Namespace, selection.Parse(r.d.Spec.Selector)) {
		if metav1.GetControllerOfNoCopy(rs) == nil && rs.DeletionTimestamp == nil {
			r.sets.Owners.Edit(rs, func(rs *appsv1.ReplicaSet) {
				rs.OwnerReferences = append(owned.Without(rs.OwnerReferences, r.d.UID), *metav1.NewControllerRef(r.d, r.deployments.GVK))
			})
		}
	}
}

func size(rs *appsv1.ReplicaSet) int32 { return ptr.Deref(rs.Spec.Replicas, 1) }

// all lists the ReplicaSets, the current one last.
func (r *rollout) all() []*appsv1.ReplicaSet {
	if r.current == nil {
		return r.old
	}
	return append(slices.Clip(r.old), r.current)
}

func (r *rollout) sum(of func(*appsv1.ReplicaSet) int32) (total int32) {
	for _, rs := range r.old {
		total += of(rs)
	}
	if r.current != nil {
		total += of(r.current)
	}
	return total
}
