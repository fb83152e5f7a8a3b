package census

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/unchanged"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// owner is an object that controls pods, or other owners. Pods may name one that
// is not stored, or not yet, so its workload can change.
type owner struct {
	uid      types.UID
	workload *workload
	tally    tally
	pods     int
	// own is the part of tally that comes from the stored object.
	own tally
}

// tally adds up from owners to workloads.
type tally struct {
	objects, ready, pending int64
	desired, updated        int64
	// A Deployment speaks for its ReplicaSets, so it is kept apart from them.
	deployments, deploymentDesired, deploymentUpdated int64
	// strays are a DaemonSet's pods on nodes that would not be given one now.
	strays int64
}

func (t tally) plus(sign int64, u tally) tally {
	return tally{
		t.objects + sign*u.objects, t.ready + sign*u.ready, t.pending + sign*u.pending,
		t.desired + sign*u.desired, t.updated + sign*u.updated, t.deployments + sign*u.deployments,
		t.deploymentDesired + sign*u.deploymentDesired, t.deploymentUpdated + sign*u.deploymentUpdated,
		t.strays + sign*u.strays,
	}
}

func replicas(desired *int32, updated int32) tally {
	return tally{desired: int64(ptr.Deref(desired, 1)), updated: int64(updated)}
}

func (c *Cluster) observeOwners() {
	observeOwner(c, func(d *appsv1.Deployment) tally {
		t := replicas(d.Spec.Replicas, d.Status.UpdatedReplicas)
		return tally{deployments: 1, deploymentDesired: t.desired, deploymentUpdated: t.updated}
	})
	observeOwner(c, func(r *appsv1.ReplicaSet) tally { return replicas(r.Spec.Replicas, r.Status.Replicas) })
	observeOwner(c, func(r *corev1.ReplicationController) tally { return replicas(r.Spec.Replicas, r.Status.Replicas) })
	observeOwner(c, func(s *appsv1.StatefulSet) tally { return replicas(s.Spec.Replicas, s.Status.UpdatedReplicas) })
	observeOwner(c, func(d *appsv1.DaemonSet) tally {
		t := replicas(&d.Status.DesiredNumberScheduled, d.Status.UpdatedNumberScheduled)
		t.strays = int64(d.Status.NumberMisscheduled)
		return t
	})
	observeOwner(c, func(j *batchv1.Job) tally { return replicas(new(wantedPods(j)), j.Status.Active) })
	observeOwner(c, func(*batchv1.CronJob) tally { return tally{} })
}

// wantedPods is how many pods of the Job should be running now.
func wantedPods(job *batchv1.Job) int32 {
	for _, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			return 0 // it is complete, failed, suspended, or about to be
		}
	}
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	if job.Spec.Completions != nil {
		return max(0, min(parallelism, *job.Spec.Completions-job.Status.Succeeded))
	}
	if job.Status.Succeeded > 0 {
		return job.Status.Active
	}
	return parallelism
}

func observeOwner[T any, P interface {
	*T
	store.Object
}](c *Cluster, measure func(P) tally) {
	table := store.Of[T, P](c.cluster.Store)
	table.Observe(func(old, current P) {
		if current == nil {
			o := c.owners[old.GetUID()]
			c.setOwn(o, tally{})
			c.release(o)
			return
		}
		own := measure(current)
		if old != nil && measure(old) == own && unchanged.List(old.GetOwnerReferences(), current.GetOwnerReferences()) {
			return
		}
		id := topOwner(table.GVK.Kind, current)
		o := c.owner(current.GetUID(), id)
		c.moveOwner(o, id)
		own.objects = 1
		c.setOwn(o, own)
	})
}

// topOwner looks through ReplicaSets and a CronJob's Jobs. A StatefulSet or
// Deployment is a workload even when an operator's resource owns it.
func topOwner(kind string, obj store.Object) WorkloadID {
	above := metav1.GetControllerOfNoCopy(obj)
	if above != nil && (kind == "ReplicaSet" || kind == "Job" && above.Kind == "CronJob") {
		return WorkloadID{above.Kind, obj.GetNamespace(), above.Name}
	}
	return WorkloadID{kind, obj.GetNamespace(), obj.GetName()}
}

func (c *Cluster) owner(uid types.UID, id WorkloadID) *owner {
	o := c.owners[uid]
	if o == nil {
		o = &owner{uid: uid, workload: c.joinWorkload(id)}
		c.owners[uid] = o
	}
	return o
}

func (c *Cluster) release(o *owner) {
	if o.pods == 0 && o.own.objects == 0 {
		delete(c.owners, o.uid)
		c.leaveWorkload(o.workload)
	}
}

func (c *Cluster) moveOwner(o *owner, id WorkloadID) {
	if o.workload.id != id {
		c.addToWorkload(o.workload, -1, o.tally)
		c.leaveWorkload(o.workload)
		o.workload = c.joinWorkload(id)
		c.addToWorkload(o.workload, +1, o.tally)
	}
}

func (c *Cluster) setOwn(o *owner, own tally) {
	c.addToOwner(o, own.plus(-1, o.own))
	o.own = own
}

func (c *Cluster) addToOwner(o *owner, delta tally) {
	if o != nil && delta != (tally{}) {
		o.tally = o.tally.plus(+1, delta)
		c.addToWorkload(o.workload, +1, delta)
	}
}

// setOwner follows adoption and orphaning, moving the pod's counts along.
func (c *Cluster) setOwner(p *podState, controller *metav1.OwnerReference) {
	if p.owner == nil && controller == nil || p.owner != nil && controller != nil && p.owner.uid == controller.UID {
		return
	}
	var counts tally
	if p.serving {
		counts.ready = 1
	}
	if p.stage == pending {
		counts.pending = 1
	}
	if previous := p.owner; previous != nil {
		c.addToOwner(previous, tally{}.plus(-1, counts))
		previous.pods--
		c.release(previous)
	}
	if p.owner = nil; controller != nil {
		p.owner = c.owner(controller.UID, WorkloadID{controller.Kind, p.pod.Namespace, controller.Name})
		p.owner.pods++
		c.addToOwner(p.owner, counts)
	}
}
