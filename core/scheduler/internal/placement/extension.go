package placement

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

const mostCacheKeys = 1024

// Extension is the node filter and scorer of a plugin. Its functions may be nil.
type Extension struct {
	Name   string
	Filter func(*corev1.Pod, *Node) string
	Score  func(*corev1.Pod, *Node) int64
	// Scale turns a raw score into its weighted part of the total. It never falls as raw rises.
	Scale    func(raw, lowest, highest int64) int64
	CacheKey func(*corev1.Pod) string

	caches map[string]*results
}

// results is what an extension said of the nodes for one cache key.
type results struct {
	filtered freshness
	refusals []rejection

	rated freshness
	rating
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
