package placement

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

// mostShapes bounds the cache. A shape takes about two bytes a node.
const mostShapes = 4096

// shape is a pod's size under a profile, with how it fits and scores on each node.
// All workloads of one size share it.
type shape struct {
	profile *profile.Profile
	needs   []need
	fit     []weighed
	balance []amount
	dropped bool

	checked, scored freshness
	scores          nodeset.Column
}

// need is an amount that must be free, and the nodes where it is not.
type need struct {
	amount
	short nodeset.Set
}

type weighed struct {
	amount
	weight int64
}

func (c *Cluster) shapeOf(pod *Pod) *shape {
	t := pod.template
	key := t.request.appendKey([]byte(t.profile.Name))
	if s := c.shapes[string(key)]; s != nil {
		return s
	}
	if len(c.shapes) >= mostShapes {
		for _, s := range c.shapes {
			*s = shape{dropped: true}
		}
		clear(c.shapes)
	}
	s := c.newShape(t.profile, t.request)
	c.shapes[string(key)] = s
	return s
}

func (c *Cluster) newShape(p *profile.Profile, asked request) *shape {
	s, r := &shape{profile: p}, &c.resources
	for _, a := range asked {
		if p.Runs[profile.NodeResourcesFit] && a.name != "" && !ignores(p, a.name) {
			s.needs = append(s.needs, need{amount: a})
		}
	}
	for _, spec := range p.Fit.Resources {
		scored := r.named(corev1.ResourceName(spec.Name))
		switch scored {
		case r.cpu:
			scored = r.paddedCPU
		case r.memory:
			scored = r.paddedMemory
		}
		if a := (amount{scored, asked.of(scored)}); a.scored() {
			s.fit = append(s.fit, weighed{a, spec.Weight})
		}
	}
	for _, spec := range p.Balanced {
		scored := r.named(corev1.ResourceName(spec.Name))
		if a := (amount{scored, asked.of(scored)}); a.scored() {
			s.balance = append(s.balance, a)
		}
	}
	if !slices.ContainsFunc(s.balance, func(a amount) bool { return a.value > 0 }) {
		s.balance = nil
	}
	return s
}

// scored leaves out an extended resource that the pod does not use.
func (a amount) scored() bool {
	return a.name == "" || a.name == corev1.ResourceCPU || a.name == corev1.ResourceMemory ||
		a.name == corev1.ResourceEphemeralStorage || isScalar(a.name) && a.value > 0
}

func ignores(p *profile.Profile, name corev1.ResourceName) bool {
	group, _, extended := strings.Cut(string(name), "/")
	return extended && (slices.Contains(p.IgnoredResources, string(name)) || slices.Contains(p.IgnoredResourceGroups, group))
}

// missing is by how much a node falls short of the amount, or else 0 or less.
func (a amount) missing(slot int) int64 { return a.value + a.requested[slot] - a.allocatable[slot] }

// filterResources gives a node one reason for each resource that it lacks.
func (a *Attempt) filterResources(s *sieve) {
	shape := a.pod.template.shape
	stale, candidates := a.claimStale(&shape.checked, s.open), a.arena.Copy(s.open)
	for i := range shape.needs {
		n := &shape.needs[i]
		n.short.Grow(len(stale))
		short := n.short.Drop(stale)
		for slot := range stale.All() {
			if n.missing(slot) > 0 {
				short[slot>>6] |= 1 << (slot & 63)
			}
		}
		s.refuseAmong(candidates, short, stageResources, n.shortage)
	}
}

// resourceScores returns the weighted sum of the two resource scores, up to date for nodes.
func (a *Attempt) resourceScores(nodes nodeset.Set) *nodeset.Column {
	s := a.pod.template.shape
	fitWeight, balanceWeight := s.profile.Weights[profile.NodeResourcesFit], s.profile.Weights[profile.NodeResourcesBalancedAllocation]
	for slot := range a.claimStale(&s.scored, nodes).All() {
		s.scores.Put(slot, fitWeight*s.fitScore(slot)+balanceWeight*s.balanceScore(slot))
	}
	return &s.scores
}

func (s *shape) fitScore(slot int) int64 {
	strategy := &s.profile.Fit
	var sum, weights int64
	for _, r := range s.fit {
		capacity := r.allocatable[slot]
		if capacity == 0 {
			continue
		}
		used := min(r.requested[slot]+r.value, capacity)
		var score int64
		switch strategy.Type {
		case configv1.LeastAllocated:
			score = (capacity - used) * maxScore / capacity
		case configv1.MostAllocated:
			score = used * maxScore / capacity
		default:
			if score = onCurve(strategy.RequestedToCapacityRatio.Shape, used*maxScore/capacity); score == 0 {
				continue
			}
		}
		sum, weights = sum+score*r.weight, weights+r.weight
	}
	switch {
	case weights == 0:
		return 0
	case strategy.Type == configv1.RequestedToCapacityRatio:
		return (2*sum + weights) / (2 * weights)
	}
	return sum / weights
}

// onCurve reads a score off the line through the points, whose scores run from 0 to 10.
func onCurve(points []configv1.UtilizationShapePoint, utilization int64) int64 {
	var lastX, lastY int64
	for i, point := range points {
		x, y := int64(point.Utilization), 10*int64(point.Score)
		if utilization <= x {
			if i == 0 {
				return y
			}
			return lastY + (y-lastY)*(utilization-lastX)/(x-lastX)
		}
		lastX, lastY = x, y
	}
	return lastY
}

// balanceScore is in floating point because Kubernetes' is, and the two must round alike.
func (s *shape) balanceScore(slot int) int64 {
	if s.balance == nil {
		return 0
	}
	fractions := make([]float64, 0, 8)
	for _, r := range s.balance {
		if capacity := r.allocatable[slot]; capacity != 0 {
			fractions = append(fractions, float64(min(r.requested[slot]+r.value, capacity))/float64(capacity))
		}
	}
	return int64((1 - deviation(fractions)) * maxScore)
}

func deviation(values []float64) float64 {
	switch len(values) {
	case 0, 1:
		return 0
	case 2:
		return math.Abs((values[0] - values[1]) / 2)
	}
	var total, squares float64
	for _, value := range values {
		total += value
	}
	mean := total / float64(len(values))
	for _, value := range values {
		squares += float64((value - mean) * (value - mean))
	}
	return math.Sqrt(squares / float64(len(values)))
}
