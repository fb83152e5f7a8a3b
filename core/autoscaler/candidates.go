package autoscaler

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/miginfo"
	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/requests"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/units"
)

// shrinkage is what scale-down keeps from loop to loop. A node is measured when it
// or its pods change. One that is little used is then examined, and becomes either
// unneeded or due for another examination.
type shrinkage struct {
	touched nodeSet
	// remeasure holds the nodes whose use changes with time alone, as pods become stuck.
	remeasure control.Agenda[*node]
	examine   control.Agenda[*node]
	unneeded  nodeSet
	// destinations are where the plan moves the unneeded nodes' pods, and receiving those nodes.
	destinations map[types.UID]string
	receiving    map[string]bool
	planStale    bool
	plannedAt    time.Time

	// marked and barred are the nodes that show the soft and the hard taint.
	marked, barred nodeSet
	// going are the nodes that are being removed, and draining counts those that had pods.
	going    nodeSet
	draining int
	// ended holds the group of each removal that is over, until targets are read again.
	ended               []*group
	deletedAt, failedAt time.Time
}

// candidacy is how a node stands for removal.
type candidacy struct {
	utilization units.Fraction
	// empty says that none of its pods, of which it had so many, is a tenant.
	empty         bool
	pods          int64
	unneededSince time.Time
	// recheckAt is when a node that could not be removed may be examined again, which
	// is of use only if the cluster's changes have moved on from refusedAsOf.
	recheckAt   time.Time
	refusedAsOf uint64
	told        verdict
	// condemned says that its removal has begun and has not failed.
	condemned bool
}

func newShrinkage() shrinkage {
	return shrinkage{touched: nodeSet{}, unneeded: nodeSet{}, marked: nodeSet{}, barred: nodeSet{}, going: nodeSet{}}
}

func (d *shrinkage) seeNode(n *node) {
	if n.group != nil {
		d.marked.set(n, nodestate.Tainted(n.object, compute.CandidateTaint))
		d.barred.set(n, nodestate.Tainted(n.object, compute.ToBeDeletedTaint))
	}
	d.touch(n)
}

func (d *shrinkage) touch(n *node) {
	d.planStale = d.planStale || d.receiving[n.name]
	if n.group != nil {
		d.touched.set(n, true)
	}
}

func (d *shrinkage) touchAll(g *group) {
	for n := range g.nodes {
		d.touched.set(n, true)
	}
}

func (d *shrinkage) forget(n *node) {
	d.planStale = d.planStale || d.receiving[n.name]
	d.withdraw(n)
	d.remeasure.Remove(n)
	delete(d.touched, n)
	delete(d.marked, n)
	delete(d.barred, n)
}

// withdraw makes a node no candidate.
func (d *shrinkage) withdraw(n *node) {
	delete(d.unneeded, n)
	d.examine.Remove(n)
}

// keep withdraws a node, and tells why if that is news.
func (a *autoscaler) keep(n *node, why verdict) {
	a.down.withdraw(n)
	if why != n.told {
		n.told = why
		a.tellOfNode(Kept, n, why)
	}
}

func (a *autoscaler) markUnneeded(n *node) {
	a.down.examine.Remove(n)
	if !a.down.unneeded.has(n) {
		a.down.unneeded.set(n, true)
		n.unneededSince, n.told = a.Clock.Now(), verdict{}
		a.tellOfNode(Unneeded, n, n.whyUnneeded())
	}
}

func (n *node) whyUnneeded() verdict {
	switch {
	case !n.ready:
		return verdict{"Unready", "it is not ready, and no pod needs it"}
	case n.empty:
		return verdict{"Empty", "no pod needs it"}
	default:
		return because("Underused", "only %v of it is requested, and its pods fit elsewhere", n.utilization/1000*1000)
	}
}

// measureTouched sorts the nodes that have changed by the rules that need no trial.
func (a *autoscaler) measureTouched(view scheduler.View) {
	d, now := &a.down, a.Clock.Now()
	for n := range d.remeasure.Due(now) {
		d.touched.set(n, true)
	}
	touched := d.touched.sorted()
	d.touched = nodeSet{}
	for _, n := range touched {
		switch seen := view.Node(n.name); {
		case seen == nil:
			d.touched.set(n, true) // the scheduler has yet to hear of it
		case n.condemned || n.dismissed:
			d.withdraw(n)
		case n.group.target <= n.group.Min:
			a.keep(n, verdict{"MinSize", "its group is at its minimum size"})
		case n.object.Annotations[compute.ScaleDownDisabled] == "true":
			a.keep(n, verdict{"Disabled", "it is annotated scale-down-disabled"})
		default:
			a.measure(n, seen)
		}
	}
}

func (a *autoscaler) measure(n *node, seen scheduler.Node) {
	d, now := &a.down, a.Clock.Now()
	resources, threshold := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}, n.group.options.ScaleDownUtilizationThreshold
	if seen.Allocatable(miginfo.GPU) > 0 {
		resources, threshold = []corev1.ResourceName{miginfo.GPU}, n.group.options.ScaleDownGpuUtilizationThreshold
	}
	if n.utilization = a.utilization(n, seen, resources); n.utilization >= threshold.Fraction {
		if n.told.reason != "InUse" {
			a.keep(n, because("InUse", "at least %v of it is requested", threshold))
		}
		return
	}
	n.empty, n.pods = true, seen.Requested(corev1.ResourcePods)
	for pod := range seen.Pods() {
		if a.isTenant(pod) {
			n.empty = false
			break
		}
	}
	switch {
	case d.unneeded.has(n):
		d.planStale = d.planStale || !n.empty
	case n.recheckAt.After(now):
		d.examine.Set(n, n.recheckAt)
	case n.empty:
		a.markUnneeded(n)
		d.planStale = d.planStale || d.receiving[n.name]
	default:
		if _, queued := d.examine.When(n); !queued {
			d.examine.Set(n, now)
		}
	}
}

// utilization is the largest share of a resource that is requested. What is ignored
// comes off both sides, as room that the node never had.
func (a *autoscaler) utilization(n *node, seen scheduler.Node, resources []corev1.ResourceName) (most units.Fraction) {
	var ignored, absent []requests.Amounts
	if !n.ready || a.Config.IgnoreDaemonsetsUtilization || a.Config.IgnoreMirrorPodsUtilization || a.anyExpendable {
		now, leaving := a.Clock.Now(), false
		for pod := range seen.Pods() {
			switch {
			case a.Config.IgnoreDaemonsetsUtilization && podkind.Daemon(pod), a.Config.IgnoreMirrorPodsUtilization && podkind.Static(pod):
				ignored = append(ignored, a.requests.Of(pod))
			case isStuck(pod, now) || isExpendable(pod, a.Config.ExpendablePodsPriorityCutoff):
				absent = append(absent, a.requests.Of(pod))
			case pod.DeletionTimestamp != nil:
				leaving = true
			}
		}
		if leaving {
			a.down.remeasure.Set(n, now.Add(terminationHeadroom))
		}
	}
	for _, name := range resources {
		overhead := sum(ignored, name)
		most = max(most, units.Fraction(millionths(seen.Requested(name)-overhead-sum(absent, name), seen.Allocatable(name)-overhead)))
	}
	return most
}

// sum is in the units of scheduler.Node.
func sum(lists []requests.Amounts, name corev1.ResourceName) (total int64) {
	for _, list := range lists {
		total += list[name]
	}
	return total
}
