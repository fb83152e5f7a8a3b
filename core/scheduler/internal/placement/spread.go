package placement

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

const (
	reasonSkew        = "node(s) didn't match pod topology spread constraints"
	reasonSpreadLabel = reasonSkew + " (missing required label)"
)

// spread is a template's topology spread constraints, its own or the defaults.
type spread struct {
	hard, soft []constraint
	// lenient lets a node that lacks one soft constraint's label be scored by the rest.
	lenient   bool
	groupings uint64
}

type constraint struct {
	topology                     *topology
	pods                         *matcher
	maxSkew, minDomains          int
	self                         int // 1 if the pod adds to the count
	honorsAffinity, honorsTaints bool
}

func isHard(c corev1.TopologySpreadConstraint) bool {
	return c.WhenUnsatisfiable != corev1.ScheduleAnyway
}

func (c *Cluster) spreadOf(pod *Pod) spread {
	t := pod.template
	made := spread{groupings: c.groupings}
	written := pod.object.Spec.TopologySpreadConstraints
	defaulted := len(written) == 0
	var pods selector
	if defaulted {
		if pods = c.siblings(t); pods.everything() {
			return made
		}
		written, made.lenient = t.profile.DefaultSpread, t.profile.SystemSpread
	}
	for i := range written {
		if !defaulted {
			pods = selectorOf(written[i].LabelSelector).withOwn(pod.object, written[i].MatchLabelKeys, metav1.LabelSelectorOpIn)
		}
		if each := c.constraintOf(t.identity, &written[i], pods); isHard(written[i]) {
			made.hard = append(made.hard, each)
			c.filterBy(each.pods)
		} else {
			made.soft = append(made.soft, each)
		}
	}
	return made
}

func (c *Cluster) constraintOf(id *identity, written *corev1.TopologySpreadConstraint, pods selector) constraint {
	made := constraint{
		topology: c.topology(written.TopologyKey), maxSkew: int(written.MaxSkew),
		honorsAffinity: written.NodeAffinityPolicy == nil || *written.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor,
		honorsTaints:   written.NodeTaintsPolicy != nil && *written.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor,
	}
	if written.MinDomains != nil {
		made.minDomains = int(*written.MinDomains)
	}
	if pods.matches(id.labels) {
		made.self = 1
	}
	if pods.everything() { // Kubernetes counts no pod for an empty selector
		pods.nothing = true
	}
	made.pods = c.matcherOf(countUnlessTerminating, inNamespace(id.namespace, pods))
	return made
}

func (c *Cluster) releaseSpread(s spread) {
	for _, constraints := range [][]constraint{s.hard, s.soft} {
		for _, each := range constraints {
			c.releaseMatcher(each.pods)
		}
	}
}

func (a *Attempt) withAllLabels(constraints []constraint) nodeset.Set {
	nodes := a.arena.Copy(a.present)
	for _, each := range constraints {
		nodes.Keep(each.topology.labelled)
	}
	return nodes
}

// counted narrows nodes to those whose pods a constraint counts.
func (a *Attempt) counted(c constraint, nodes nodeset.Set) nodeset.Set {
	nodes = a.arena.Copy(nodes)
	if c.honorsAffinity {
		nodes.Keep(a.wanted)
	}
	if c.honorsTaints {
		nodes.Drop(a.tainted)
	}
	return nodes
}

func (a *Attempt) filterSpread(s *sieve) {
	hard := a.pod.template.spread.hard
	if len(hard) == 0 {
		return
	}
	labelled := a.withAllLabels(hard)
	for _, each := range hard {
		s.require(each.topology.labelled, stageSpreadLabel, reasonSpreadLabel)
		counted := a.counted(each, labelled)
		levels := a.byDomain(each.topology, &each.pods.counts, counted, a.present)
		least := math.Inf(1)
		for _, level := range levels {
			if level.Nodes.Meets(counted) {
				least = min(least, level.Value)
			}
		}
		if each.minDomains > 1 && a.countDomains(each.topology, counted) < each.minDomains {
			least = 0
		}
		for _, level := range levels {
			if level.Value+float64(each.self)-least > float64(each.maxSkew) {
				s.refuse(level.Nodes, stageSkew, reasonSkew)
			}
		}
	}
}

func (a *Attempt) scoreSpread(nodes nodeset.Set) nodeset.Levels {
	s := &a.pod.template.spread
	if len(s.soft) == 0 {
		return nil
	}
	labelled := a.present
	if !s.lenient {
		labelled = a.withAllLabels(s.soft)
		nodes = a.arena.Both(nodes, labelled)
	}
	levels := a.arena.Flat(nodes)
	for _, each := range s.soft {
		counts, domains := a.softCounts(each, labelled, nodes)
		weight := math.Log(float64(domains + 2))
		// The conversion keeps the product from being fused with the sum, which rounds differently.
		levels = a.arena.Sum(levels, counts.Map(func(count float64) float64 { return float64(count*weight) + float64(each.maxSkew-1) }))
	}
	levels = levels.Map(math.Round)
	lowest, highest := levels.Range()
	return levels.Map(func(raw float64) float64 {
		if highest == 0 {
			return maxScore
		}
		return float64(maxScore * int64(highest+lowest-raw) / int64(highest))
	})
}

// softCounts divides nodes by a soft constraint's count, and tells how many domains
// they span. The nodes without the label make one more.
func (a *Attempt) softCounts(c constraint, labelled, nodes nodeset.Set) (counts nodeset.Levels, domains int) {
	t := c.topology
	if t.key == corev1.LabelHostname {
		return a.arena.Split(&c.pods.counts, a.arena.Both(nodes, t.labelled)), nodes.Len()
	}
	domains = a.countDomains(t, nodes)
	if !nodes.Within(t.labelled) && !nodes.Meets(t.with("")) {
		domains++
	}
	return a.byDomain(t, &c.pods.counts, a.counted(c, labelled), nodes), domains
}
