package placement

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

const mostVictimCaches = 64

// eviction is the least that must leave one node, and what Kubernetes ranks that by.
type eviction struct {
	victims     []*Pod
	violations  int
	topPriority int32
	prioritySum int64
	// topStart is the earliest start among the victims of topPriority.
	topStart int64
}

func (e *eviction) compare(other *eviction) int {
	return cmp.Or(cmp.Compare(e.violations, other.violations), cmp.Compare(e.topPriority, other.topPriority),
		cmp.Compare(e.prioritySum, other.prioritySum), cmp.Compare(len(e.victims), len(other.victims)),
		cmp.Compare(other.topStart, e.topStart))
}

// victimCache keeps each node's eviction, as far as it is a matter of room.
type victimCache struct {
	fresh         freshness
	budgetChanges uint64
	bySlot        []*eviction
}

type victimKey struct {
	shape    *shape
	priority int32
}

// Preemption is the nodes where evictions would make room for a pod.
type Preemption struct {
	// Candidates may be narrowed before Choose.
	Candidates *Nodes
	pod        *Pod
	bySlot     []*eviction
}

func (p *Pod) mayPreempt() bool {
	return !p.template.key.neverPreempts && p.template.profile.Runs[profile.DefaultPreemption]
}

// AwaitsVictims tells whether the pod's nominated node is still being cleared for it.
func (a *Attempt) AwaitsVictims() bool {
	n := a.pod.nominated
	return n != nil && a.evictionsMayHelp().Has(n.slot) && slices.ContainsFunc(n.pods, func(other *Pod) bool {
		return other.Priority() < a.pod.Priority() && (other.Preempted || other.terminating && markedPreempted(other.object))
	})
}

func markedPreempted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler
	})
}

func (a *Attempt) evictionsMayHelp() nodeset.Set {
	nodes := a.arena.New()
	for _, r := range a.sieve.rejections {
		if r.stage.evictionsHelp() {
			nodes.Join(r.nodes)
		}
	}
	return nodes
}

// Preemption returns nil if no eviction would help.
func (a *Attempt) Preemption() *Preemption {
	if !a.pod.mayPreempt() {
		return nil
	}
	nodes := a.arena.New()
	for _, use := range a.priorities {
		if use.priority < a.pod.Priority() {
			use.counts.JoinPositive(nodes)
		}
	}
	if nodes.Keep(a.evictionsMayHelp()).Empty() {
		return nil
	}
	passing := sieve{arena: &a.arena, open: a.arena.Copy(nodes)}
	a.filterPorts(&passing)
	a.filterByNeighbours(&passing)
	// Where the pod senses no neighbour, evictions can make room and change nothing else.
	special := a.arena.Both(nodes, a.nodesWithSensed())
	plain := nodes.Drop(special).Keep(passing.open)
	cache := a.victimCache()
	for slot := range a.claimStale(&cache.fresh, plain).All() {
		cache.bySlot[slot] = a.evictionOn(a.nodes[slot], true)
	}
	for slot := range special.All() {
		cache.bySlot[slot] = a.evictionOn(a.nodes[slot], passing.open.Has(slot))
		cache.fresh.nodes.Remove(slot)
	}
	for slot := range nodes.Join(special).All() {
		if cache.bySlot[slot] == nil {
			nodes.Remove(slot)
		}
	}
	if nodes.Empty() {
		return nil
	}
	return &Preemption{a.nodesOf(nodes), a.pod, cache.bySlot}
}

func (a *Attempt) victimCache() *victimCache {
	key := victimKey{a.pod.template.shape, a.pod.priority}
	cache := a.victims[key]
	if cache == nil || cache.budgetChanges != a.budgetChanges {
		if len(a.victims) >= mostVictimCaches {
			clear(a.victims)
		}
		cache = &victimCache{budgetChanges: a.budgetChanges}
		a.victims[key] = cache
	}
	cache.bySlot = append(cache.bySlot, make([]*eviction, len(a.nodes)-len(cache.bySlot))...)
	return cache
}

// evictionOn takes every lower pod off a node, and puts back those that it can.
func (a *Attempt) evictionOn(n *Node, neighbourly bool) *eviction {
	var lower []*Pod
	for _, other := range n.pods {
		if other.Priority() < a.pod.Priority() {
			lower = append(lower, other)
		}
	}
	p := a.probe(n, neighbourly)
	defer p.restore()
	for _, other := range lower {
		p.remove(other)
	}
	if !p.fits() {
		return nil
	}
	slices.SortFunc(lower, moreImportant)
	protected, rest := splitByBudget(lower)
	e := &eviction{}
	for i, other := range append(protected, rest...) {
		if p.add(other); !p.fits() {
			p.remove(other)
			e.victims, e.prioritySum = append(e.victims, other), e.prioritySum+int64(other.Priority())-math.MinInt32
			if i < len(protected) {
				e.violations++
			}
		}
	}
	if len(e.victims) == 0 {
		return nil
	}
	slices.SortFunc(e.victims, moreImportant)
	e.topPriority, e.topStart = e.victims[0].Priority(), e.victims[0].started
	return e
}

// moreImportant leaves to the seed what Kubernetes leaves to chance.
func moreImportant(x, y *Pod) int {
	return cmp.Or(cmp.Compare(y.priority, x.priority), cmp.Compare(x.started, y.started), cmp.Compare(x.luck, y.luck))
}

// splitByBudget finds the pods that a budget would not let go, if those before them went.
func splitByBudget(pods []*Pod) (protected, rest []*Pod) {
	spent := map[*budget]int32{}
	for _, pod := range pods {
		over := false
		for _, m := range pod.template.identity.matchers {
			for _, b := range m.budgets {
				if _, counted := b.object.Status.DisruptedPods[pod.object.Name]; !counted && len(pod.object.Labels) > 0 {
					spent[b]++
					over = over || spent[b] > b.object.Status.DisruptionsAllowed
				}
			}
		}
		if over {
			protected = append(protected, pod)
		} else {
			rest = append(rest, pod)
		}
	}
	return protected, rest
}

// Victims is the pods to evict from a node.
type Victims struct {
	Node string
	Pods []*Pod
}

// Choose picks the least harmful candidate, of which there must be one.
func (p *Preemption) Choose() Victims {
	var best *eviction
	var tied nodeset.Set
	for slot := range p.Candidates.set.All() {
		order := -1
		if best != nil {
			order = p.bySlot[slot].compare(best)
		}
		if order < 0 {
			best = p.bySlot[slot]
			clear(tied)
		}
		tied.Put(slot, order <= 0)
	}
	n := p.Candidates.cluster.draw(p.pod, tied, tied.Len())
	return Victims{n.name, p.bySlot[n.slot].victims}
}
