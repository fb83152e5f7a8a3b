package deployment

import (
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
)

const (
	revisionKey = "deployment.kubernetes.io/revision"
	desiredKey  = "deployment.kubernetes.io/desired-replicas"
	ceilingKey  = "deployment.kubernetes.io/max-replicas"
	hashKey     = appsv1.DefaultDeploymentUniqueLabelKey
)

func annotated(obj metav1.Object, key string) (int32, bool) {
	text, ok := obj.GetAnnotations()[key]
	if !ok {
		return 0, false
	}
	n, err := strconv.ParseInt(text, 10, 32)
	return int32(n), err == nil
}

func revision(obj metav1.Object) int32 {
	n, _ := annotated(obj, revisionKey)
	return n
}

func decimal(n int32) string { return strconv.Itoa(int(n)) }

// findCurrent takes the ReplicaSet of the present template out of the old ones,
// and makes it the newest revision.
func (r *rollout) findCurrent() {
	m := r.memory
	at := slices.IndexFunc(r.old, func(rs *appsv1.ReplicaSet) bool { return rs.UID == m.current })
	if at < 0 && !m.synced && r.Loop.Settling() {
		if at = r.dumpedCurrent(); at >= 0 {
			m.dumpedTemplate, m.dumpedSet = &r.d.Spec.Template, r.old[at].UID
		}
	}
	if m.synced = true; at < 0 {
		at = slices.IndexFunc(r.old, func(rs *appsv1.ReplicaSet) bool {
			return rs.UID == m.dumpedSet && owned.SameTemplate(m.dumpedTemplate, &r.d.Spec.Template) || r.hasTemplate(rs)
		})
	}
	if at < 0 {
		return
	}
	r.current, m.current = r.old[at], r.old[at].UID
	r.old = slices.Delete(r.old, at, at+1)
	if next := r.nextRevision(); revision(r.current) < next || r.current.Spec.MinReadySeconds != r.d.Spec.MinReadySeconds {
		r.edit(&r.current, func(rs *appsv1.ReplicaSet) {
			rs.Annotations = owned.With(rs.Annotations, revisionKey, decimal(max(next, revision(rs))))
			rs.Spec.MinReadySeconds = r.d.Spec.MinReadySeconds
		})
	}
}

func (r *rollout) hasTemplate(rs *appsv1.ReplicaSet) bool {
	mine, theirs := r.d.Spec.Template, rs.Spec.Template
	mine.Labels, theirs.Labels = maps.Clone(mine.Labels), maps.Clone(theirs.Labels)
	delete(mine.Labels, hashKey)
	delete(theirs.Labels, hashKey)
	return owned.SameTemplate(&mine, &theirs)
}

// dumpedCurrent finds the ReplicaSet that was current when a dump was taken, where
// templates cannot tell: defaults differ between releases, and values get redacted.
func (r *rollout) dumpedCurrent() int {
	d := r.d
	unrolled := d.Status.ObservedGeneration > 0 && (d.Status.ObservedGeneration < d.Generation || d.Spec.Paused && d.Status.UpdatedReplicas == 0)
	if revision(d) == 0 || unrolled || slices.ContainsFunc(r.old, r.hasTemplate) {
		return -1
	}
	// Other containers mean that someone has edited the dump, to see the rollout.
	return slices.IndexFunc(r.old, func(rs *appsv1.ReplicaSet) bool {
		return revision(rs) == revision(d) && owned.SameContainers(&d.Spec.Template.Spec, &rs.Spec.Template.Spec)
	})
}

func (r *rollout) nextRevision() int32 {
	var newest int32
	for _, rs := range r.old {
		newest = max(newest, revision(rs))
	}
	return newest + 1
}

// createCurrent makes the ReplicaSet of the present template.
func (r *rollout) createCurrent(replicas int32) {
	d := r.d
	hash := owned.Hash(&d.Spec.Template, ptr.Deref(r.status.CollisionCount, 0))
	for r.sets.Owners.Get(d.Namespace, d.Name+"-"+hash) != nil {
		r.status.CollisionCount = new(ptr.Deref(r.status.CollisionCount, 0) + 1)
		hash = owned.Hash(&d.Spec.Template, *r.status.CollisionCount)
	}
	template, selector := d.Spec.Template, ptr.Deref(d.Spec.Selector, metav1.LabelSelector{})
	template.Labels, selector.MatchLabels = owned.With(template.Labels, hashKey, hash), owned.With(selector.MatchLabels, hashKey, hash)
	rs := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: d.Namespace, Name: d.Name + "-" + hash, Generation: 1, Labels: template.Labels,
			Annotations:     r.withSizes(map[string]string{revisionKey: decimal(r.nextRevision())}),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(d, r.deployments.GVK)},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: &replicas, MinReadySeconds: d.Spec.MinReadySeconds, Selector: &selector, Template: template},
	}
	if r.sets.Owners.Create(rs) != nil {
		return // The run is over a limit, and has failed.
	}
	r.current, r.memory.current = rs, rs.UID
	r.setProgress(corev1.ConditionTrue, "NewReplicaSetCreated", "Created new replica set "+strconv.Quote(rs.Name))
}

func (r *rollout) edit(rs **appsv1.ReplicaSet, change func(*appsv1.ReplicaSet)) {
	if edited := r.sets.Owners.Edit(*rs, change); edited != nil {
		*rs = edited
	}
}

func (r *rollout) trimHistory() {
	if r.d.Spec.RevisionHistoryLimit == nil || len(r.old) <= int(*r.d.Spec.RevisionHistoryLimit) {
		return
	}
	history := slices.Clone(r.old)
	slices.SortStableFunc(history, func(a, b *appsv1.ReplicaSet) int { return int(revision(a) - revision(b)) })
	for _, rs := range history[:len(history)-int(max(0, *r.d.Spec.RevisionHistoryLimit))] {
		if size(rs) == 0 && rs.Status.Replicas == 0 && rs.DeletionTimestamp == nil {
			r.Delete(rs)
		}
	}
}
