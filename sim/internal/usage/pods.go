package usage

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/unchanged"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/fakes/metrics"
)

// pod is kept from when it first runs until it has ended.
type pod struct {
	object *corev1.Pod
	node   *node
	shape  *shape
	// wanted is its class for each resource, while its containers run.
	wanted  [load.Resources]*class
	members [load.Resources]member
	// lanes are the series that it holds, under a rule that matches by pod.
	lanes   [load.Resources]*lane
	driven  bool
	sampled metrics.Pod
}

// shape is what the replicas of a template have in common.
type shape struct {
	requests, limits load.Amounts
	// requested are the classes of pods that use what they request.
	requested [load.Resources]*class
}

func (l *Ledger) shapeOf(object *corev1.Pod) *shape {
	const mostShapes = 1 << 16
	var template *corev1.Container
	if len(object.Spec.Containers) > 0 {
		template = &object.Spec.Containers[0]
	}
	if s := l.shapes[template]; s != nil {
		return s
	}
	if len(l.shapes) >= mostShapes {
		clear(l.shapes)
	}
	s := &shape{requests: l.census.Requests.Compute(object), limits: limitsOf(object)}
	for r := range load.Resources {
		s.requested[r] = l.classOf(classKey{resource: r, base: s.requests[r], limit: noLimit})
	}
	l.shapes[template] = s
	return s
}

// limitsOf is the pod's own limit, or else the sum for the containers that keep
// running. If one of those has no limit, neither has the pod.
func limitsOf(object *corev1.Pod) load.Amounts {
	limits := load.AmountsOf(object.Spec.Overhead)
	add := func(c *corev1.Container) {
		for r, limit := range load.AmountsOf(c.Resources.Limits) {
			if limit == 0 || limits[r] == noLimit {
				limits[r] = noLimit
			} else {
				limits[r] += limit
			}
		}
	}
	for i := range object.Spec.Containers {
		add(&object.Spec.Containers[i])
	}
	for i := range object.Spec.InitContainers {
		if c := &object.Spec.InitContainers[i]; c.RestartPolicy != nil {
			add(c)
		}
	}
	if own := object.Spec.Resources; own != nil {
		for r, limit := range load.AmountsOf(own.Limits) {
			limits[r] = cmp.Or(limit, limits[r])
		}
	}
	return limits
}

func isRunning(object *corev1.Pod) bool {
	return object != nil && object.Status.Phase == corev1.PodRunning && object.Spec.NodeName != ""
}

// containersRun is false between a crash and the restart.
func containersRun(object *corev1.Pod) bool {
	statuses := object.Status.ContainerStatuses
	for i := range statuses {
		if statuses[i].State.Waiting == nil && statuses[i].State.Terminated == nil {
			return true
		}
	}
	return len(statuses) == 0
}

func (l *Ledger) seePod(old, object *corev1.Pod) {
	switch {
	case isRunning(object):
		p := l.pods.Get(object)
		known := p != nil
		if !known {
			p = l.addPod(object)
		}
		if p.object = object; object.DeletionTimestamp != nil {
			l.releaseLanes(p)
		}
		if !known || !unchanged.List(old.Status.ContainerStatuses, object.Status.ContainerStatuses) {
			l.place(p)
		}
	case isRunning(old):
		l.removePod(l.pods.Get(old))
	case old == nil && l.rules.anyShared:
		l.startSharedDemand(object)
	}
}

func (l *Ledger) addPod(object *corev1.Pod) *pod {
	p := &pod{object: object, node: l.node(object.Spec.NodeName), shape: l.shapeOf(object)}
	p.sampled.Key, p.wanted = store.KeyOf(object), p.shape.requested
	p.members[load.CPU].pod, p.members[load.Memory].pod = p, p
	l.pods.Set(object, p)
	p.node.pods = append(p.node.pods, p)
	p.node.requestedMemory += p.shape.requests[load.Memory]
	if len(l.rules.forPods) > 0 {
		l.applyRules(p)
	}
	return p
}

func (l *Ledger) removePod(p *pod) {
	l.releaseLanes(p)
	p.wanted = [load.Resources]*class{}
	l.place(p)
	at := slices.Index(p.node.pods, p)
	p.node.pods = slices.Delete(p.node.pods, at, at+1)
	p.node.requestedMemory -= p.shape.requests[load.Memory]
	l.pods.Set(p.object, nil)
}

// want makes a pod follow a source.
func (l *Ledger) want(p *pod, s *source) {
	r := s.resource
	p.wanted[r] = l.classOf(classKey{s, r, p.shape.requests[r], p.shape.limits[r]})
}

// place puts a pod in the classes that its state calls for.
func (l *Ledger) place(p *pod) {
	classes := p.wanted
	if !p.node.up || !containersRun(p.object) {
		classes = [load.Resources]*class{}
	}
	moved := false
	for r, c := range classes {
		if c != nil && c.source != nil && c.source.shared && !l.census.Serving(p.object) {
			c = l.classOf(classKey{resource: c.resource, limit: noLimit})
		}
		if m := &p.members[r]; m.class != c {
			l.move(m, c, p.node.index)
			moved = true
		}
	}
	switch cpu, memory := p.members[load.CPU].class, p.members[load.Memory].class; {
	case !moved:
	case cpu == nil:
		l.Metrics.Stop(&p.sampled)
	default:
		l.Metrics.Start(&p.sampled, p.node.sampled, [...]*metrics.Meter{&cpu.meter, &memory.meter})
	}
}

// Sampled is the handle by which the metrics back end knows a running pod, or nil.
// It stays good until the pod has ended.
func (l *Ledger) Sampled(object *corev1.Pod) *metrics.Pod {
	if p := l.pods.Get(object); p != nil {
		return &p.sampled
	}
	return nil
}
