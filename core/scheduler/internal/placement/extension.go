package placement

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

const (
	mostCacheKeys = 1024
	// mostRaw bounds a plugin's scores, so that scaling them cannot overflow.
	mostRaw = 1 << 54
)

// Extension is the node filter and scorer of a plugin. Its functions may be nil.
type Extension struct {
	Name   string
	Filter func(*corev1.Pod, *Node) string
	Score  func(*corev1.Pod, *Node) int64
	// Scale turns a raw score into its weighted part of the total.
	Scale    func(raw, lowest, highest int64) int64
	CacheKey func(*corev1.Pod) string

	caches map[string]*results
}

// results is what an extension said of the nodes for one cache key.
type results struct {
	filtered freshness
	refusals []rejection

	rated freshness
	raw   []int64
	// scaled holds for the nodes in current, as long as the range stays the same.
	scaled nodeset.Column
	// plain is scaled again, and quicker to read. A new range leaves most scores as they were.
	plain           []int64
	lowest, highest int64
	// atLowest and atHighest are those of current that lie at an end of the range.
	current, atLowest, atHighest nodeset.Set
}

func (e *Extension) resultsFor(pod *corev1.Pod) *results {
	if e.CacheKey == nil {
		return &results{}
	}
	key := e.CacheKey(pod)
	if e.caches[key] == nil {
		if e.caches == nil || len(e.caches) >= mostCacheKeys {
			e.caches = map[string]*results{}
		}
		e.caches[key] = &results{}
	}
	return e.caches[key]
}

// Invalidate drops an extension's results for a node.
func (c *Cluster) Invalidate(e *Extension, node string) {
	if n := c.Node(node); n != nil {
		c.version++
		for _, r := range e.caches {
			r.filtered.nodes.Remove(n.slot)
			r.rated.nodes.Remove(n.slot)
		}
	}
}

// InvalidateAll drops them for every node.
func (c *Cluster) InvalidateAll(e *Extension) {
	c.version++
	for _, r := range e.caches {
		clear(r.filtered.nodes)
		clear(r.rated.nodes)
	}
}

func (a *Attempt) filterByExtension(s *sieve, e *Extension) {
	r := e.resultsFor(a.pod.object)
	stale := a.claimStale(&r.filtered, s.open)
	kept := r.refusals[:0]
	for _, refusal := range r.refusals {
		if !refusal.nodes.Drop(stale).Empty() {
			kept = append(kept, refusal)
		}
	}
	// The sets of an empty arena grow on the heap, and so outlast the attempt.
	lasting := sieve{arena: &nodeset.Arena{}, rejections: kept}
	for slot := range stale.All() {
		if reason := e.Filter(a.pod.object, a.nodes[slot]); reason != "" {
			lasting.note(slot, []objection{{stagePlugins, reason}})
		}
	}
	r.refusals = lasting.rejections
	for _, refusal := range r.refusals {
		s.refuse(refusal.nodes, refusal.stage, refusal.reason)
	}
}

func (a *Attempt) extensionScores(e *Extension, nodes nodeset.Set) *nodeset.Column {
	r := e.resultsFor(a.pod.object)
	r.raw = append(r.raw, make([]int64, len(a.nodes)-len(r.raw))...)
	r.plain = append(r.plain, make([]int64, len(a.nodes)-len(r.plain))...)
	for slot := range a.claimStale(&r.rated, nodes).All() {
		if raw := max(-mostRaw, min(e.Score(a.pod.object, a.nodes[slot]), mostRaw)); raw != r.raw[slot] {
			r.raw[slot] = raw
			r.current.Remove(slot)
		}
	}
	if !r.extend(e, a.arena.Copy(nodes).Drop(r.current)) || !nodes.Meets(r.atLowest) || !nodes.Meets(r.atHighest) {
		r.lowest, r.highest = math.MaxInt64, math.MinInt64
		for slot := range nodes.All() {
			r.lowest, r.highest = min(r.lowest, r.raw[slot]), max(r.highest, r.raw[slot])
		}
		clear(r.current)
		r.extend(e, nodes)
	}
	return &r.scaled
}

// extend adds nodes to current, unless one of them lies outside the range.
func (r *results) extend(e *Extension, nodes nodeset.Set) (inRange bool) {
	r.atLowest.Keep(r.current)
	r.atHighest.Keep(r.current)
	for slot := range nodes.All() {
		raw := r.raw[slot]
		if raw < r.lowest || raw > r.highest {
			return false
		}
		if raw == r.lowest {
			r.atLowest.Add(slot)
		}
		if raw == r.highest {
			r.atHighest.Add(slot)
		}
		if scaled := e.Scale(raw, r.lowest, r.highest); scaled != r.plain[slot] {
			r.plain[slot] = scaled
			r.scaled.Put(slot, scaled)
		}
	}
	r.current.Grow(len(nodes))
	r.current.Join(nodes)
	return true
}
