package census

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/unchanged"
	"github.com/fleetsim/fleetsim/sim/record"
)

// stage is where a pod is in its life. Each stored pod is in exactly one.
type stage uint8

const (
	pending  stage = iota // it has no node
	starting              // bound, and not yet Running
	running
	terminating
	finished
	stages
	absent = stages
)

var stageNames = [stages]string{"pending", "starting", "running", "terminating", "finished"}

func stageOf(pod *corev1.Pod) stage {
	switch {
	case pod == nil:
		return absent
	case podkind.Finished(pod):
		return finished
	case pod.DeletionTimestamp != nil:
		return terminating
	case pod.Spec.NodeName == "":
		return pending
	case pod.Status.Phase == corev1.PodRunning:
		return running
	default:
		return starting
	}
}

func (s stage) active() bool { return s <= running }

type podState struct {
	pod       *corev1.Pod // the latest version
	ref       record.Ref
	stage     stage
	serving   bool
	refused   bool
	owner     *owner
	node      *nodeState // while the pod takes room there
	slot      int        // its index in node.pods, or else in waiting
	cpu       int64
	memory    int64
	createdAt time.Duration
	// downSince is when it last stopped serving, or its creation.
	downSince time.Duration
	replaces  *Eviction
}

// roll is a set of pods. A pod is in at most one.
type roll []*podState

func (r *roll) add(p *podState) { p.slot, *r = len(*r), append(*r, p) }

func (r *roll) remove(p *podState) {
	pods, last := *r, len(*r)-1
	pods[p.slot], pods[last].slot = pods[last], p.slot
	pods[last], *r = nil, pods[:last]
}

func (c *Cluster) seePod(old, pod *corev1.Pod) {
	if old == nil {
		c.addPod(pod)
		return
	}
	p := c.pods.Get(old)
	if pod != nil {
		p.pod = pod
		c.noteScheduling(p, old)
	}
	next := stageOf(pod)
	if p.stage.active() && !next.active() {
		c.noteLeaving(p)
	}
	if next == finished && p.stage != finished {
		c.record(p, record.Entry{Kind: record.PodFinished, Reason: string(pod.Status.Phase), Message: pod.Status.Reason})
	}
	if pod == nil {
		c.record(p, record.Entry{Kind: record.PodDeleted})
	}
	if pod != nil && !unchanged.List(old.OwnerReferences, pod.OwnerReferences) {
		c.setOwner(p, metav1.GetControllerOfNoCopy(pod))
	}
	c.advance(p, next)
	if pod == nil {
		c.setOwner(p, nil)
		c.pods.Set(old, nil)
	}
}

func (c *Cluster) addPod(pod *corev1.Pod) {
	p := &podState{pod: pod, ref: record.Pod(pod.Namespace, pod.Name), stage: absent, createdAt: c.now(), downSince: c.now()}
	c.pods.Set(pod, p)
	c.created.Add(1)
	c.setOwner(p, metav1.GetControllerOfNoCopy(pod))
	entry := record.Entry{Kind: record.PodCreated}
	if p.owner != nil {
		entry.Cause = p.owner.workload.ref
		if p.replaces = p.owner.workload.claimEviction(pod, c.now()); p.replaces != nil {
			p.replaces.successor = p
			p.replaces.Destination = pod.Spec.NodeName
			entry.Cause, entry.Reason = record.Pod(pod.Namespace, p.replaces.Pod), "Replacement"
		}
	}
	c.record(p, entry)
	c.advance(p, stageOf(pod))
}

func (c *Cluster) noteScheduling(p *podState, old *corev1.Pod) {
	if old.Spec.NodeName != "" {
		return
	}
	if p.pod.Spec.NodeName == "" {
		if message := refusal(p.pod); message != "" && message != refusal(old) {
			p.refused = true
			c.record(p, record.Entry{Kind: record.PodUnschedulable, Message: message})
		}
		return
	}
	entry := record.Entry{Kind: record.PodBound}
	if p.refused {
		entry.Cause = record.Node(p.pod.Spec.NodeName)
	}
	c.record(p, entry)
	if p.replaces != nil {
		p.replaces.Destination = p.pod.Spec.NodeName
	}
}

// advance brings every count up to date with the pod's latest version.
func (c *Cluster) advance(p *podState, next stage) {
	if next != p.stage {
		c.countStage(p, -1)
		p.stage = next
		c.countStage(p, +1)
	}
	if takesRoom := next < finished && p.pod.Spec.NodeName != ""; takesRoom && p.node == nil {
		c.enterNode(p)
	} else if !takesRoom && p.node != nil {
		c.leaveNode(p)
	}
	if next == starting && obstacle(p.pod) != "" {
		if _, known := c.blocked[p]; !known {
			c.record(p, record.Entry{Kind: record.PodBlocked, Message: obstacle(p.pod)})
		}
		c.blocked[p] = struct{}{}
	} else {
		delete(c.blocked, p)
	}
	c.updateServing(p)
}

func (c *Cluster) countStage(p *podState, delta int64) {
	if p.stage == absent {
		return
	}
	c.byStage[p.stage].Add(delta)
	if p.stage != pending {
		return
	}
	c.addToOwner(p.owner, tally{pending: delta})
	if delta > 0 {
		c.waiting.add(p)
		return
	}
	c.waiting.remove(p)
	if !c.cluster.World.Kernel.Settling() {
		c.waits.Add(c.now() - p.createdAt)
	}
}

func (c *Cluster) updateServing(p *podState) {
	serving := p.stage == running && !p.node.down && podkind.Ready(p.pod)
	if serving == p.serving {
		return
	}
	if p.serving = serving; serving {
		c.ready.Add(1)
		c.addToOwner(p.owner, tally{ready: 1})
		c.record(p, record.Entry{Kind: record.PodReady})
		p.replaces.end(c.now(), false)
	} else {
		c.ready.Add(-1)
		c.addToOwner(p.owner, tally{ready: -1})
		p.downSince = c.now()
		c.noteStopped(p)
	}
	for _, tell := range c.onServing {
		tell(p.pod, serving)
	}
}

// noteStopped records a pod that serves no more, unless it is leaving, which has its own entries.
func (c *Cluster) noteStopped(p *podState) {
	if !p.stage.active() {
		return
	}
	entry := record.Entry{Kind: record.PodStoppedServing}
	if p.node.down {
		entry.Cause = p.node.ref
	}
	c.record(p, entry)
}

func (c *Cluster) record(p *podState, entry record.Entry) {
	entry.Subject, entry.Node = p.ref, p.pod.Spec.NodeName
	if p.owner != nil {
		entry.Workload = p.owner.workload.key
	}
	c.cluster.Record(entry)
}

// obstacle is the kubelet's reason for not starting the pod, if it gave one.
func obstacle(pod *corev1.Pod) string {
	if containers := podkind.Condition(pod, corev1.ContainersReady); containers != nil && containers.Status == corev1.ConditionFalse {
		return containers.Message
	}
	return ""
}

// refusal is the scheduler's reason for not placing the pod, if it gave one.
func refusal(pod *corev1.Pod) string {
	if scheduled := podkind.Condition(pod, corev1.PodScheduled); scheduled != nil && scheduled.Status == corev1.ConditionFalse {
		return scheduled.Message
	}
	return ""
}
