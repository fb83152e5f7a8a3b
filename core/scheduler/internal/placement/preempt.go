package placement

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

const mostVictimCaches = 16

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

// victimCache keeps each node's eviction for preemptors that need only room.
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
	cache := a.victimCache()
	cache.bySlot = append(cache.bySlot, make([]*eviction, len(a.nodes)-len(cache.bySlot))...)
	for slot := range a.claimStale(&cache.fresh, nodes).All() {
		cache.bySlot[slot] = a.evictionOn(a.nodes[slot], passing.open.Has(slot))
	}
	for slot := range nodes.All() {
		nodes.Put(slot, cache.bySlot[slot] != nil)
	}
	if nodes.Empty() {
		return nil
	}
	return &Preemption{a.nodesOf(nodes), a.pod, cache.bySlot}
}

func (a *Attempt) victimCache() *victimCache {
	if a.pod.nominated != nil || a.hasFilterExtension() || !a.pod.template.needsOnlyRoom() {
		return &victimCache{}
	}
	key := victimKey{a.pod.template.shape, a.pod.Priority()}
	if cache := a.victims[key]; cache != nil && cache.budgetChanges == a.budgetChanges {
		return cache
	}
	if len(a.victims) >= mostVictimCaches {
		clear(a.victims)
	}
	a.victims[key] = &victimCache{budgetChanges: a.budgetChanges}
	return a.victims[key]
}

func (t *template) needsOnlyRoom() bool {
	binding := func(each *term) bool { return each.kind != prefers }
	return len(t.ports)+len(t.spread.hard) == 0 && !t.hasClaims && !slices.ContainsFunc(t.terms, binding) &&
		!slices.ContainsFunc(t.identity.matchers, func(m *matcher) bool { return slices.ContainsFunc(m.terms, binding) })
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
	e.topPriority, e.topStart = e.victims[0].Priority(), startOf(e.victims[0])
	return e
}

func moreImportant(x, y *Pod) int {
	if order := cmp.Or(cmp.Compare(y.Priority(), x.Priority()), cmp.Compare(startOf(x), startOf(y))); order != 0 {
		return order
	}
	return compareNames(x.object, y.object)
}

// startOf counts a pod that has not started as the youngest.
func startOf(pod *Pod) int64 {
	if start := pod.object.Status.StartTime; start != nil {
		return start.UnixNano()
	}
	return math.MaxInt64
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
	// Violations counts those whose disruption budget does not allow it.
	Violations int
}

// Choose picks the least harmful candidate, of which there must be one.
func (p *Preemption) Choose() Victims {
	var best *eviction
	var tied nodeset.Set
	for slot := range p.Candidates.set.All() {
		if best == nil || p.bySlot[slot].compare(best) < 0 {
			best = p.bySlot[slot]
			clear(tied)
		}
		tied.Put(slot, p.bySlot[slot].compare(best) == 0)
	}
	n := p.Candidates.cluster.draw(p.pod.object, tied)
	return Victims{n.name, p.bySlot[n.slot].victims, best.violations}
}
