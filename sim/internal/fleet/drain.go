package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/record"
)

const (
	// drainer is the process that drains.
	drainer = "drain"
	// evictionRetry is kubectl's.
	evictionRetry = 5 * time.Second

	drainStarted record.Kind = "drain.started"
	drainBlocked record.Kind = "drain.blocked"
	drainEnded   record.Kind = "drain.ended"
)

// outcome is how a drain ended.
type outcome string

const (
	unfinished outcome = "unfinished"
	drained    outcome = "drained"
	timedOut   outcome = "timed out"
	calledOff  outcome = "called off"
)

// drains runs a cluster's drains, and keeps them for the report.
type drains struct {
	cluster *Cluster
	all     []*drain
	active  map[string][]*drain // by node
	waiting []*drain            // those that a budget holds up now
	blocked figures.Integral
}

type drain struct {
	node         *Node
	began, ended time.Duration
	outcome      outcome
	// left holds the pods that it set out to evict, and that are still there.
	left    []*corev1.Pod
	evicted int
	// budget and pod are those of the latest refusal.
	budget, pod string
	blocked     figures.Integral
	wake        control.Signal
}

func newDrains(c *Cluster) *drains {
	d := &drains{cluster: c}
	c.Figures.At("drains", "blockedSeconds").Measure(func() (float64, error) { return d.blocked.Seconds(c.World.Kernel.Elapsed()), nil })
	c.Section(d.section)
	return d
}

// watch makes drains wake when a pod of theirs goes or a budget allows more, so that none polls.
func (d *drains) watch() {
	d.active = map[string][]*drain{}
	d.cluster.pods().Observe(func(old, current *corev1.Pod) {
		if old != nil && (current == nil || current.Status.Phase != old.Status.Phase || current.DeletionTimestamp != old.DeletionTimestamp) {
			d.wake(old.Spec.NodeName)
		}
	})
	d.budgets().Observe(func(_, _ *policyv1.PodDisruptionBudget) {
		for _, blocked := range d.waiting {
			blocked.wake.Notify()
		}
	})
}

func (d *drains) budgets() store.Table[*policyv1.PodDisruptionBudget] {
	return store.Of[policyv1.PodDisruptionBudget](d.cluster.Store)
}

func (d *drains) wake(node string) {
	for _, running := range d.active[node] {
		running.wake.Notify()
	}
}

// run evicts the pods that a cordoned node has now, and waits until they are gone.
func (d *drains) run(ctx context.Context, n *Node, cause record.Ref, timeout time.Duration) outcome {
	if d.active == nil {
		d.watch()
	}
	k := d.cluster.World.Kernel
	job := &drain{node: n, began: k.Elapsed(), outcome: unfinished, wake: k.NewSignal()}
	job.left = slices.DeleteFunc(slices.SortedFunc(store.PodsOn(d.cluster.pods(), n.Name), podkind.ByKey), podkind.OfNode)
	d.all, d.active[n.Name] = append(d.all, job), append(d.active[n.Name], job)
	n.record(drainStarted, cause, "", "")

	job.outcome = d.work(ctx, job, timeout)
	job.ended = k.Elapsed()
	d.setBlocked(job, false)
	d.active[n.Name] = slices.DeleteFunc(d.active[n.Name], func(other *drain) bool { return other == job })
	n.record(drainEnded, cause, string(job.outcome), "")
	return job.outcome
}

func (d *drains) work(ctx context.Context, job *drain, timeout time.Duration) outcome {
	k := d.cluster.World.Kernel
	remaining := func() time.Duration { return timeout - (k.Elapsed() - job.began) }
	for ctx.Err() == nil {
		failed := d.evict(ctx, job)
		switch {
		case len(job.left) == 0:
			return drained
		case remaining() <= 0:
			return timedOut
		case !failed:
			_ = job.wake.Wait(ctx, remaining())
		}
		if failed || job.blocked.Level() > 0 {
			_ = k.Sleep(ctx, min(remaining(), evictionRetry-(k.Elapsed()-job.began)%evictionRetry))
		}
	}
	return calledOff
}

// evict makes one pass over the pods that are left, and tells whether a call
// failed for another reason than a budget.
func (d *drains) evict(ctx context.Context, job *drain) (failed bool) {
	evictions, blocked := d.cluster.Env().Client.SubResource("eviction"), false
	for _, pod := range job.left {
		if pod = d.present(job, pod); pod == nil || pod.DeletionTimestamp != nil {
			continue
		}
		target := metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}
		err := evictions.Create(ctx, pod, &policyv1.Eviction{ObjectMeta: target})
		if err == nil {
			job.evicted++
			continue
		}
		blocked = blocked || d.blame(job, pod, err)
		failed = failed || !apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause)
	}
	job.left = slices.DeleteFunc(job.left, func(pod *corev1.Pod) bool { return d.present(job, pod) == nil })
	d.setBlocked(job, blocked)
	return failed
}

// present returns the latest version of a pod that the drain must still wait for.
// One that is deleted from a dead machine will never finish, and runs no more.
func (d *drains) present(job *drain, pod *corev1.Pod) *corev1.Pod {
	latest := d.cluster.pods().Get(pod.Namespace, pod.Name)
	if job.node.gone || latest == nil || latest.UID != pod.UID || podkind.Finished(latest) ||
		latest.DeletionTimestamp != nil && !d.cluster.Kube.Kubelet.IsUp(job.node.Name) {
		return nil
	}
	return latest
}

// blame tells whether budgets are behind a refusal, and notes which. The API also
// refuses, with a server error, to evict a pod that has two.
func (d *drains) blame(job *drain, pod *corev1.Pod, err error) bool {
	var names []string
	for _, budget := range d.cluster.API.BudgetsOf(pod) {
		names = append(names, budget.String())
	}
	if len(names) < 2 && !apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause) {
		return false
	}
	budget, key := cmp.Or(strings.Join(names, " and "), "unknown"), store.KeyOf(pod).String()
	if budget != job.budget || key != job.pod {
		job.budget, job.pod = budget, key
		d.cluster.Record(record.Entry{
			Kind: drainBlocked, Subject: record.Pod(pod.Namespace, pod.Name), Cause: record.Node(job.node.Name), Node: job.node.Name,
			Reason: "DisruptionBudget", Message: "PodDisruptionBudget " + budget + " refuses its eviction",
		})
	}
	return true
}

func (d *drains) setBlocked(job *drain, blocked bool) {
	now := d.cluster.World.Kernel.Elapsed()
	switch was := job.blocked.Level() > 0; {
	case blocked && !was:
		job.blocked.Set(now, 1)
		d.waiting = append(d.waiting, job)
	case was && !blocked:
		job.blocked.Set(now, 0)
		d.waiting = slices.DeleteFunc(d.waiting, func(other *drain) bool { return other == job })
	}
	d.blocked.Set(now, int64(min(1, len(d.waiting))))
}
