package placement

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

const (
	reasonAffinity     = "node(s) didn't match pod affinity rules"
	reasonAntiAffinity = "node(s) didn't match pod anti-affinity rules"
	reasonOthersRules  = "node(s) didn't satisfy existing pods anti-affinity rules"
)

type termKind byte

const (
	requires termKind = iota
	forbids
	prefers // or, with a negative weight, avoids
)

// term is a pod affinity or anti-affinity term. It hangs on the matcher of its
// targets, which is how a new pod finds the terms that are aimed at it.
type term struct {
	targets  *matcher
	topology *topology
	kind     termKind
	weight   int32
	users    int

	holders nodeset.Column
	total   int64
	// moves rises when a holder really comes or goes.
	moves uint64
}

func requiredAffinity(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil {
		return affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

func (c *Cluster) termsOf(pod *corev1.Pod) []*term {
	var terms []*term
	add := func(kind termKind, required []corev1.PodAffinityTerm, sign int32, preferred []corev1.WeightedPodAffinityTerm) {
		for i := range required {
			terms = append(terms, c.termOf(pod, &required[i], kind, 0))
		}
		for i := range preferred {
			terms = append(terms, c.termOf(pod, &preferred[i].PodAffinityTerm, prefers, sign*preferred[i].Weight))
		}
	}
	if affinity := pod.Spec.Affinity; affinity != nil {
		if with := affinity.PodAffinity; with != nil {
			add(requires, with.RequiredDuringSchedulingIgnoredDuringExecution, 1, with.PreferredDuringSchedulingIgnoredDuringExecution)
		}
		if apart := affinity.PodAntiAffinity; apart != nil {
			add(forbids, apart.RequiredDuringSchedulingIgnoredDuringExecution, -1, apart.PreferredDuringSchedulingIgnoredDuringExecution)
		}
	}
	return terms
}

func (c *Cluster) termOf(pod *corev1.Pod, written *corev1.PodAffinityTerm, kind termKind, weight int32) *term {
	targets, topology := c.matcherOf(countAll, clauseOf(pod, written)), c.topology(written.TopologyKey)
	if kind != prefers {
		c.filterBy(targets)
	}
	for _, known := range targets.terms {
		if known.topology == topology && known.kind == kind && known.weight == weight {
			known.users++
			return known
		}
	}
	made := &term{targets: targets, topology: topology, kind: kind, weight: weight, users: 1}
	targets.terms = append(targets.terms, made)
	return made
}

func (c *Cluster) releaseTerm(t *term) {
	if t.users--; t.users == 0 {
		t.targets.terms = without(t.targets.terms, t)
	}
	c.releaseMatcher(t.targets)
}

func (a *Attempt) filterAffinity(s *sieve) {
	t := a.pod.template
	if t.affinity != nil {
		s.require(a.nearRequired(), stageAffinity, reasonAffinity)
	}
	for _, own := range t.terms {
		if own.kind == forbids && own.targets.total > 0 {
			s.refuse(a.occupiedDomains(own.topology, &own.targets.counts), stageAntiAffinity, reasonAntiAffinity)
		}
	}
	for aimed := range t.forbiddenBy {
		if aimed.total > 0 {
			s.refuse(a.occupiedDomains(aimed.topology, &aimed.holders), stageAntiAffinity, reasonOthersRules)
		}
	}
}

// nearRequired returns the nodes that meet the pod's required affinity. The first
// of a group of pods that require each other may go to any labelled node.
func (a *Attempt) nearRequired() nodeset.Set {
	t := a.pod.template
	labelled, near, first := a.arena.Copy(a.present), a.arena.Copy(a.present), true
	for _, own := range t.terms {
		if own.kind == requires {
			occupied := a.occupiedDomains(own.topology, &t.affinity.counts)
			first = first && occupied.Empty()
			labelled.Keep(own.topology.labelled)
			near.Keep(occupied)
		}
	}
	if first && t.affinity.has(t.identity) {
		return labelled
	}
	return near
}

func (a *Attempt) scoreAffinity(nodes nodeset.Set) nodeset.Levels {
	var levels nodeset.Levels
	add := func(t *topology, counts *nodeset.Column, total, weight int64) {
		if total == 0 || weight == 0 {
			return
		}
		if levels == nil {
			levels = a.arena.Flat(nodes)
		}
		weighted := a.byDomain(t, counts, a.present, nodes).Map(func(count float64) float64 { return count * float64(weight) })
		levels = a.arena.Raise(levels, weighted...)
	}
	hasPreference := false
	for _, own := range a.pod.template.terms {
		if own.kind == prefers {
			hasPreference = true
			add(own.topology, &own.targets.counts, own.targets.total, int64(own.weight))
		}
	}
	if a.profile.IgnorePreferredTermsOfExistingPods && !hasPreference {
		return nil
	}
	for _, m := range a.pod.template.identity.matchers {
		for _, aimed := range m.terms {
			weight := int64(aimed.weight)
			if aimed.kind == requires {
				weight = a.profile.HardPodAffinityWeight
			}
			add(aimed.topology, &aimed.holders, aimed.total, weight)
		}
	}
	lowest, highest := levels.Range()
	if lowest == highest {
		return nil
	}
	return levels.Map(func(raw float64) float64 { return math.Trunc(maxScore * ((raw - lowest) / (highest - lowest))) })
}
