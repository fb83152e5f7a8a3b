package evictor

import (
	"context"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/scheduler"
)

// search holds what one round has learnt about room on other nodes. Room only
// shrinks within a round, so what found no place need not be tried again.
type search struct {
	round    int
	surveyed bool
	cool     []*node
	mostRoom load.Amounts
}

func (s *search) reset() { *s = search{round: s.round + 1, cool: s.cool[:0]} }

// room is what a node can take before it is above a threshold.
func room(n *node) load.Amounts {
	free := n.State.limits
	free.Add(n.Sample.Usage, -1)
	free.Add(n.State.arriving, -1)
	return free
}

func within(usage, most load.Amounts) bool {
	return usage[load.CPU] <= most[load.CPU] && usage[load.Memory] <= most[load.Memory]
}

func (e *evictor) survey() {
	s := &e.search
	s.surveyed, s.mostRoom = true, load.Amounts{-1, -1}
	for _, n := range e.nodes.All() {
		free := room(n)
		if n.Sample.Missing || !within(load.Amounts{}, free) || !n.Sample.StalledAt.IsZero() && e.isStale(n.Sample.StalledAt) {
			continue
		}
		s.cool = append(s.cool, n)
		s.mostRoom = load.Amounts{max(s.mostRoom[load.CPU], free[load.CPU]), max(s.mostRoom[load.Memory], free[load.Memory])}
	}
}

// mightFit rules out a pod without asking the scheduler.
func (e *evictor) mightFit(c candidate) bool {
	if !e.search.surveyed {
		e.survey()
	}
	return within(c.usage, e.search.mostRoom) && (c.workload.homelessIn != e.search.round || !within(c.workload.homeless, c.usage))
}

// destinationFor returns a node that the scheduler's filters let the pod onto and
// that stays under the thresholds with it, or nil. It takes the one with the most
// room for the resource, as that is where the scores lead the scheduler.
func (e *evictor) destinationFor(ctx context.Context, c candidate, resource load.Resource) *node {
	var found *node
	err := e.Trials.Try(ctx, func(trial scheduler.Trial) {
		feasible, most := trial.Feasible(c.pod, nil), int64(-1)
		if feasible.Len() == 0 {
			return
		}
		for _, n := range e.search.cool {
			if free := room(n); free[resource] > most && within(c.usage, free) && n.Name != c.pod.Spec.NodeName && feasible.Has(n.Name) {
				found, most = n, free[resource]
			}
		}
	})
	if err == nil && found == nil && c.workload.alike {
		c.workload.homelessIn, c.workload.homeless = e.search.round, c.usage
	}
	return found
}
