package evictor

import (
	"context"
	"slices"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/scheduler"
)

// space is what a pod takes of a node, or what a node has left: usage below the
// thresholds, and requests, beyond which no kubelet admits a pod.
type space struct{ usage, requests load.Amounts }

// holds has no branches, as it is asked of many spaces and hard to predict.
func (s *space) holds(other *space) bool {
	return (s.usage[load.CPU]-other.usage[load.CPU])|(s.usage[load.Memory]-other.usage[load.Memory])|
		(s.requests[load.CPU]-other.requests[load.CPU])|(s.requests[load.Memory]-other.requests[load.Memory]) >= 0
}

type opening struct {
	space
	node *node
}

// measure finds what the node has left.
func (o *opening) measure() {
	n, h := o.node, &o.node.State
	for r := range load.Resources {
		o.usage[r] = h.limits[r] - n.Sample.Usage[r] - h.arriving[r]
		o.requests[r] = max(n.Allocatable[r]-h.home.requested[r], 0)
	}
}

// search holds what one round has learnt about room on other nodes. Room only
// shrinks within a round, so what found no place need not be tried again.
type search struct {
	round    int
	surveyed bool
	// openings are the nodes that may take a pod, by name.
	openings []opening
	// largest are the spaces that no other holds. A pod that fits anywhere fits in one of these few.
	largest []space
	// shrunk is set once an opening has less than when largest was made.
	shrunk bool
}

func (s *search) reset() { s.round, s.surveyed = s.round+1, false }

func (e *evictor) survey() {
	s, least := &e.search, space{requests: e.pods.leastRequests}
	s.surveyed, s.openings = true, s.openings[:0]
	for _, n := range e.nodes.All() {
		if n.Sample.Usage[load.CPU] > n.State.limits[load.CPU] {
			continue // which spares a look at its pods
		}
		o := opening{node: n}
		if o.measure(); o.holds(&least) && e.isSampled(n) && !slices.ContainsFunc(n.State.taints, e.pods.repelsAll) {
			s.openings = append(s.openings, o)
		}
	}
	s.findLargest()
}

func (e *evictor) isSampled(n *node) bool {
	return !n.Sample.Missing && (n.Sample.StalledAt.IsZero() || !e.isStale(n.Sample.StalledAt))
}

func (s *search) findLargest() {
	s.largest, s.shrunk = s.largest[:0], false
	for i := range s.openings {
		if next := &s.openings[i].space; !s.hasRoom(next) {
			s.largest = append(slices.DeleteFunc(s.largest, func(kept space) bool { return next.holds(&kept) }), *next)
		}
	}
}

// hasRoom moves the space that it finds to the front, as that tends to hold the next one too.
func (s *search) hasRoom(needed *space) bool {
	for i := range s.largest {
		if s.largest[i].holds(needed) {
			if i > 0 {
				s.largest[0], s.largest[i] = s.largest[i], s.largest[0]
			}
			return true
		}
	}
	return false
}

func (e *evictor) hasRoom(needed *space) bool {
	if !e.search.surveyed {
		e.survey()
	}
	return e.search.hasRoom(needed)
}

// mightFit rules out a pod without asking the scheduler.
func (e *evictor) mightFit(c *candidate) bool {
	return e.hasRoom(&c.space) && (c.workload.homelessIn != e.search.round || !c.holds(&c.workload.homeless))
}

// destinationFor returns a node that the scheduler's filters let the pod onto and
// that stays under the thresholds with it, or nil.
func (e *evictor) destinationFor(ctx context.Context, c *candidate, resource load.Resource) *opening {
	var found *opening
	err := e.Trials.Try(ctx, func(trial scheduler.Trial) {
		if feasible := trial.Feasible(c.pod, nil); feasible.Len() > 0 {
			found = e.search.roomiest(c, resource, feasible)
		}
	})
	if err == nil && found == nil {
		if c.workload.alike {
			c.workload.homelessIn, c.workload.homeless = e.search.round, c.space
		}
		if e.search.shrunk {
			e.search.findLargest()
		}
	}
	return found
}

// roomiest takes the node with the most room for the resource, as that is where
// the scores lead the scheduler.
func (s *search) roomiest(c *candidate, resource load.Resource, feasible scheduler.Nodes) (found *opening) {
	needed := c.space
	for i := range s.openings {
		if o := &s.openings[i]; o.holds(&needed) && o.node.Name != c.pod.Spec.NodeName && feasible.Has(o.node.Name) {
			found, needed.usage[resource] = o, o.usage[resource]+1
		}
	}
	return found
}

// fill takes note that a pod is on its way to an opening.
func (s *search) fill(o *opening) {
	o.measure()
	s.shrunk = true
}
