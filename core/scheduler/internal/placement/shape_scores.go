package placement

import (
	"math"
	"math/bits"

	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

// resourceScores returns the weighted sum of the two resource scores, up to date for nodes.
func (a *Attempt) resourceScores(nodes nodeset.Set) *nodeset.Column {
	s := a.pod.template.shape
	fitWeight, balanceWeight := s.profile.Weights[profile.NodeResourcesFit], s.profile.Weights[profile.NodeResourcesBalancedAllocation]
	stale := a.claimStale(&s.scored, nodes)
	if s.isOrdinary(&a.resources) && (fitWeight+balanceWeight)*maxScore <= math.MaxUint8 {
		s.scoreOrdinary(stale, fitWeight, balanceWeight)
	}
	for slot := range stale.All() {
		s.scores.Put(slot, fitWeight*s.fitScore(slot)+balanceWeight*s.balanceScore(slot))
	}
	return &s.scores
}

// isOrdinary tells whether the shape is scored as the default profile does it.
func (s *shape) isOrdinary(r *resources) bool {
	return s.profile.Fit.Type == configv1.LeastAllocated && len(s.fit) == 2 && len(s.balance) == 2 && s.fit[0].weight == s.fit[1].weight &&
		s.fit[0].resource == r.paddedCPU && s.fit[1].resource == r.paddedMemory && s.balance[0].resource == r.cpu && s.balance[1].resource == r.memory
}

// scoreOrdinary is fitScore and balanceScore unrolled, for the loop in which pods of
// many sizes spend most of their time. It takes the nodes that it scores out of stale.
func (s *shape) scoreOrdinary(stale nodeset.Set, fitWeight, balanceWeight int64) {
	// Below this, a quotient in floating point truncates to that of the integers, and is faster.
	const exactBelow = 1 << 45
	paddedCPU, paddedMemory, cpu, memory := s.fit[0].amount, s.fit[1].amount, s.balance[0], s.balance[1]
	var scores [64]uint8
	for w, word := range stale {
		var scored uint64
		for ; word != 0; word &= word - 1 {
			slot := w<<6 | bits.TrailingZeros64(word)
			cpus, bytes := cpu.allocatable[slot], memory.allocatable[slot]
			if cpus == 0 || bytes == 0 || cpus|bytes >= exactBelow {
				continue
			}
			freeCPU := int64(float64(maxScore*max(0, cpus-paddedCPU.with(slot))) / float64(cpus))
			freeMemory := int64(float64(maxScore*max(0, bytes-paddedMemory.with(slot))) / float64(bytes))
			skew := math.Abs(float64(min(cpu.with(slot), cpus))/float64(cpus) - float64(min(memory.with(slot), bytes))/float64(bytes))
			scores[slot&63] = uint8(fitWeight*((freeCPU+freeMemory)>>1) + balanceWeight*int64((1-float64(skew/2))*maxScore))
			scored |= word & -word
		}
		if scored != 0 {
			s.scores.PutBytes(w, scored, &scores)
			stale[w] &^= scored
		}
	}
}

func (s *shape) fitScore(slot int) int64 {
	strategy := &s.profile.Fit
	var sum, weights int64
	for _, r := range s.fit {
		capacity := r.allocatable[slot]
		if capacity == 0 {
			continue
		}
		used := min(r.with(slot), capacity)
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
			fractions = append(fractions, float64(min(r.with(slot), capacity))/float64(capacity))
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
