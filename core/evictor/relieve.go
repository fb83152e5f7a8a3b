package evictor

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/podkind"
)

type candidate struct {
	space
	pod      *corev1.Pod
	priority int32
	evicted  bool
	// workload stays as it was when the round began, even if the pod is orphaned during it.
	workload *workload
}

// relief is one round's work on one node.
type relief struct {
	*evictor
	node *node
	// usage is the node's, less what is on its way out.
	usage   load.Amounts
	evicted int
	// roomless tells, for each resource, that a pod which uses some is too large for every opening.
	roomless [load.Resources]bool
	why      Reason
	retryAt  time.Time
}

func (e *evictor) relieve(ctx context.Context, n *node) (why Reason, evicted bool) {
	switch {
	case n.Object == nil || n.Sample.Missing:
		return NoMetrics, false
	case e.isStale(e.nodes.TimeOf(n)):
		return StaleMetrics, false
	}
	r := relief{evictor: e, node: n, usage: n.Sample.Usage, why: NothingMovable, retryAt: e.now.Add(e.config.Retry.Std())}
	if e.config.CreditEvicted {
		r.usage.Add(n.State.leaving, -1)
	}
	if r.isRelieved() {
		return Relieved, false
	}
	if r.isStuck() {
		n.State.retryAt = r.retryAt
		return r.why, false
	}
	if err := r.findCandidates(ctx); err != nil {
		return NoMetrics, false
	}
	if r.isRelieved() {
		return Relieved, false
	}
	for resource := range load.Resources {
		r.shed(ctx, resource)
	}
	if r.evicted == 0 {
		n.State.retryAt = r.retryAt
	}
	return r.why, r.evicted > 0
}

// excess is how far the node is above a threshold that it has breached.
func (r *relief) excess(resource load.Resource) int64 {
	if !r.breached(r.node, resource) {
		return 0
	}
	return r.usage[resource] - r.node.State.limits[resource]
}

func (r *relief) isRelieved() bool { return r.excess(load.CPU) <= 0 && r.excess(load.Memory) <= 0 }

// isStuck tells that no pod could go whatever it uses, which spares the query. That
// is the usual state of a node in an overloaded fleet.
func (r *relief) isStuck() bool {
	why, retryAt := NothingMovable, r.retryAt
	nowhere := r.config.CheckDestination && !r.hasRoom(&space{})
	for i := range r.node.State.home.cards {
		switch pod := &r.node.State.home.cards[i]; {
		case pod.evicted != nil:
		case pod.terminating: // its usage may be credited
			return false
		case pod.workload == nil:
		case nowhere:
			why = NoDestination
		case !r.now.Before(pod.workload.cooledAt):
			return false
		default:
			if why = CoolingDown; pod.workload.cooledAt.Before(retryAt) {
				retryAt = pod.workload.cooledAt
			}
		}
	}
	r.why, r.retryAt = why, retryAt
	return true
}

func (r *relief) findCandidates(ctx context.Context) error {
	samples, err := r.Metrics.Pods(ctx, r.node.Name)
	r.candidates, r.cooling = r.candidates[:0], r.cooling[:0]
	rest := r.node.State.home.cards
	for i := range samples {
		switch pod, usage := take(samples[i].Pod, &rest), samples[i].Usage; {
		case pod == nil || pod.evicted != nil:
		case pod.terminating && r.config.CreditEvicted:
			r.usage.Add(usage, -1)
		case !pod.terminating && pod.workload != nil:
			r.consider(pod, space{usage, pod.requests})
		}
	}
	return err
}

func (r *relief) consider(pod *card, needed space) {
	if !r.config.CheckDestination || r.hasRoom(&needed) {
		r.candidates = append(r.candidates, candidate{space: needed, pod: pod.pod, priority: pod.priority, workload: pod.workload})
		return
	}
	for resource, used := range needed.usage {
		r.roomless[resource] = r.roomless[resource] || used > 0
	}
}

// shed evicts until the node is under one threshold, or may lose no more.
func (r *relief) shed(ctx context.Context, resource load.Resource) {
	if r.excess(resource) <= 0 {
		return
	}
	if r.left = r.left[:0]; r.roomless[resource] {
		r.refuse(NoDestination)
	}
	for i := range r.candidates {
		if c := &r.candidates[i]; c.usage[resource] > 0 && !c.evicted && r.mayGo(c) {
			r.left = append(r.left, c)
		}
	}
	left := r.left
	for len(left) > 0 && r.excess(resource) > 0 && r.evicted < r.config.MaxPerNode && ctx.Err() == nil {
		excess, best := r.excess(resource), 0
		for i := range left {
			if compareVictims(left[i], left[best], resource, excess) < 0 {
				best = i
			}
		}
		if r.isWorthWaiting(left, left[best], resource) {
			return
		}
		r.evict(ctx, left[best], resource)
		left = slices.Delete(left, best, best+1)
	}
}

// isWorthWaiting tells that all the pods left would not be enough, while one in its
// cooldown would be on its own. Evicting the next now would only add to the count.
func (r *relief) isWorthWaiting(left []*candidate, next *candidate, resource load.Resource) bool {
	excess := r.excess(resource)
	if !slices.ContainsFunc(r.cooling, func(c *candidate) bool { return c.usage[resource] >= excess && c.priority <= next.priority }) {
		return false
	}
	for _, c := range left {
		if !r.isCooling(c) {
			excess -= c.usage[resource]
		}
	}
	return excess > 0
}

// compareVictims puts the lowest priority first. Within it come the smallest pod
// that is enough on its own, and else the largest, which makes for the fewest.
func compareVictims(a, b *candidate, resource load.Resource, excess int64) int {
	if a.priority != b.priority {
		return cmp.Compare(a.priority, b.priority)
	}
	order := cmp.Compare(a.usage[resource], b.usage[resource])
	if min(a.usage[resource], b.usage[resource]) < excess {
		order = -order
	}
	if order != 0 {
		return order
	}
	return podkind.ByKey(a.pod, b.pod)
}

func (r *relief) refuse(why Reason) { r.why = max(r.why, why) }

// mayGo makes the checks that are cheap.
func (r *relief) mayGo(c *candidate) bool {
	if r.config.CheckDestination && !r.mightFit(c) {
		r.refuse(NoDestination)
		return false
	}
	if r.isCooling(c) {
		if end := c.workload.cooledAt; end.Before(r.retryAt) {
			r.retryAt = end
		}
		r.cooling = append(r.cooling, c)
		r.refuse(CoolingDown)
		return false
	}
	return true
}

func (r *relief) isCooling(c *candidate) bool { return r.now.Before(c.workload.cooledAt) }

func (r *relief) evict(ctx context.Context, c *candidate, resource load.Resource) {
	if !r.mayGo(c) {
		return
	}
	if r.costsQuorum(c.pod) {
		r.refuse(Quorum)
		return
	}
	var destination *opening
	if r.config.CheckDestination {
		if destination = r.destinationFor(ctx, c, resource); destination == nil {
			r.refuse(NoDestination)
			return
		}
	}
	name := metav1.ObjectMeta{Namespace: c.pod.Namespace, Name: c.pod.Name}
	request := &policyv1.Eviction{ObjectMeta: name, DeleteOptions: metav1.NewPreconditionDeleteOptions(string(c.pod.UID))}
	switch err := r.env.Client.SubResource("eviction").Create(ctx, c.pod, request); {
	case apierrors.IsTooManyRequests(err) && apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause):
		r.refuse(Budget)
		return
	case err != nil:
		r.refuse(APIError)
		return
	}
	r.noteEviction(c, resource, destination)
}

func (r *relief) noteEviction(c *candidate, resource load.Resource, destination *opening) {
	eviction := Eviction{
		Pod: c.pod, Resource: resource, NodeUsage: r.usage[resource], Limit: r.node.State.limits[resource],
		PodUsage: c.usage[resource], Allocatable: r.node.Allocatable[resource],
	}
	var to *node
	if destination != nil {
		to, eviction.Candidate = destination.node, destination.node.Name
		defer r.search.fill(destination)
	}
	r.observer.Evicted(eviction)
	r.addMove(c, r.node, to)
	c.workload.cooledAt = r.now.Add(r.config.Cooldown.Std())
	r.usage.Add(c.usage, -1)
	r.evicted++
}
