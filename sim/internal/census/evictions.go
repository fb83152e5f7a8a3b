package census

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/sim/record"
)

// The causes of evictions, as evictions.byCause names them.
const (
	Load           = "load"
	Preemption     = "preemption"
	Drain          = "drain"
	NodeFailure    = "nodeFailure"
	ScaleDown      = "scaleDown"
	Spot           = "spot"
	MemoryPressure = "memoryPressure"
)

var causes = []string{Load, Preemption, Drain, NodeFailure, ScaleDown, Spot, MemoryPressure}

// repeatWindow is how soon after a load eviction another one is a repeat.
const repeatWindow = time.Hour

// Eviction is a pod that was made to leave, and what became of its work.
type Eviction struct {
	At             time.Duration
	Namespace, Pod string
	// Workload is zero for a pod that has no owner.
	Workload WorkloadID
	Node     string
	Cause    string
	Repeat   bool
	// Destination is empty until a new pod is bound.
	Destination string

	downSince time.Duration
	// recovered is set once it is over: a replacement served, or was unwanted.
	recovered, unwanted bool
	recoveredAt         time.Duration
	successor           *podState
	// earlier is an eviction whose replacement was this pod, which never served.
	earlier *Eviction
}

// Downtime runs from when the pod stopped serving, which a failure puts before
// its eviction, until a replacement served or else until now.
func (e *Eviction) Downtime(now time.Duration) time.Duration {
	if e.recovered {
		now = e.recoveredAt
	}
	return now - e.downSince
}

func (e *Eviction) end(now time.Duration, unwanted bool) {
	for ; e != nil && !e.recovered; e = e.earlier {
		e.recovered, e.unwanted, e.recoveredAt, e.successor = true, unwanted, now, nil
	}
}

// Evictions lists every eviction so far, in order.
func (c *Cluster) Evictions() []*Eviction { return c.evictions }

// Replaces returns the eviction that a stored pod was made in answer to, or nil.
func (c *Cluster) Replaces(pod *corev1.Pod) *Eviction {
	if p := c.pods.Get(pod); p != nil {
		return p.replaces
	}
	return nil
}

// noteLeaving is called once, when an active pod is deleted or ends.
func (c *Cluster) noteLeaving(p *podState) {
	disruption := podkind.Condition(p.pod, corev1.DisruptionTarget)
	if disruption == nil || disruption.Status != corev1.ConditionTrue || p.node == nil {
		c.noteUnserved(p)
		return
	}
	e := &Eviction{
		At: c.now(), Namespace: p.pod.Namespace, Pod: p.pod.Name, Node: p.pod.Spec.NodeName,
		Cause: c.causeOf(p, disruption.Reason), downSince: c.now(),
	}
	if p.owner != nil {
		e.Workload = p.owner.workload.id
	}
	// Daemons and static pods belong to their node: going with it is no eviction.
	if kind := e.Workload.Kind; (kind == "DaemonSet" || kind == "Node") && e.Cause != Preemption && e.Cause != MemoryPressure {
		return
	}
	if !p.serving {
		e.downSince = p.downSince
	}
	if before := p.replaces; before != nil {
		e.Repeat = before.Cause == Load && e.At-before.At <= repeatWindow
		if !before.recovered {
			e.earlier = before
		}
	}
	if p.owner != nil {
		p.owner.workload.await(e, c.now())
	}
	c.count(e)
	entry := record.Entry{Kind: record.PodEvicted, Reason: e.Cause, Message: disruption.Message}
	if e.Cause != Preemption && e.Cause != MemoryPressure {
		entry.Cause = p.node.ref
	}
	c.record(p, entry)
}

// noteUnserved follows up an eviction whose replacement goes before it has served.
// One that failed will be replaced in turn; one that was deleted is not wanted.
func (c *Cluster) noteUnserved(p *podState) {
	switch e := p.replaces; {
	case e == nil || e.recovered:
	case stageOf(p.pod) == finished && p.owner != nil:
		p.owner.workload.await(e, c.now())
	default:
		e.end(c.now(), true)
	}
}

func (c *Cluster) count(e *Eviction) {
	c.evictions = append(c.evictions, e)
	c.evicted.Add(1)
	if e.Repeat {
		c.repeats.Add(1)
	}
	byCause := c.byCause[e.Cause]
	if byCause.Add(1); byCause.Value() == 1 {
		c.cluster.Plot("Evictions by cause", "pods so far", e.Cause, func() float64 { return float64(byCause.Value()) })
	}
}

func (c *Cluster) causeOf(p *podState, reason string) string {
	switch reason {
	case corev1.PodReasonPreemptionByScheduler:
		return Preemption
	case "EvictionByEvictionAPI":
		switch c.cluster.World.Kernel.Running() {
		case "evictor":
			return Load
		case "autoscaler":
			return ScaleDown
		}
		return Drain
	case corev1.PodReasonTerminationByKubelet:
		if p.pod.Status.Reason == "Evicted" {
			return MemoryPressure
		}
	}
	return cmp.Or(p.node.blame, NodeFailure)
}

// await keeps an eviction for the workload's next new pod.
func (w *workload) await(e *Eviction, now time.Duration) {
	if w.deleted && w.entry == nil {
		e.end(now, true)
		return
	}
	w.closeUnwanted(now)
	w.unreplaced, w.changedAt = append(w.unreplaced, e), now
}

// Unstored declares an owner that replaces its pods but is no object, and so has no
// desired count. When it has all the pods it wants, it calls satisfied with the time
// up to which it has heard of evictions.
func (c *Cluster) Unstored(id WorkloadID) (satisfied func(heardUpTo time.Duration)) {
	w := c.joinWorkload(id)
	return func(heardUpTo time.Duration) {
		for ; len(w.unreplaced) > 0 && w.unreplaced[0].At <= heardUpTo; w.unreplaced = w.unreplaced[1:] {
			w.unreplaced[0].end(w.unreplaced[0].At, true)
		}
	}
}

// closeUnwanted ends the evictions that a workload did not replace because it had
// all the pods it wanted. It waits for the instant to pass, as a replacement may come in it.
func (w *workload) closeUnwanted(now time.Duration) {
	if len(w.unreplaced) == 0 || now == w.changedAt || w.entry == nil || w.entry.degraded.Level() > 0 {
		return
	}
	w.endUnreplaced(w.changedAt)
}

func (w *workload) endUnreplaced(at time.Duration) {
	for _, e := range w.unreplaced {
		e.end(at, true)
	}
	w.unreplaced = nil
}

// claimEviction picks the eviction that a new pod answers. A StatefulSet's pod
// answers only its namesake's.
func (w *workload) claimEviction(pod *corev1.Pod, now time.Duration) *Eviction {
	w.closeUnwanted(now)
	at := 0
	if w.id.Kind == "StatefulSet" {
		at = slices.IndexFunc(w.unreplaced, func(e *Eviction) bool { return e.Pod == pod.Name })
	}
	if at < 0 || len(w.unreplaced) == 0 {
		return nil
	}
	e := w.unreplaced[at]
	copy(w.unreplaced[1:at+1], w.unreplaced[:at])
	w.unreplaced = w.unreplaced[1:]
	return e
}
