package placement

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

// Attempt is one search for a node. Only Veto may be called on it after the cluster
// has changed or another attempt has begun.
type Attempt struct {
	*Cluster
	pod        *Pod
	profile    *profile.Profile
	extensions []*Extension
	among      *Nodes
	vetoes     []veto
	began      beginning

	// wanted is the nodes that the pod's selector and affinity allow.
	wanted, tainted nodeset.Set
	volumes         volumeNeeds
	// blocked is why no node need be looked at.
	blocked string
	sieve   sieve
}

type beginning struct{ version, attempts uint64 }

type veto struct {
	kept   *Nodes
	reason string
}

// Attempt filters the nodes for a pod: all of them, or unless nil, those among. It
// overwrites a, so that a caller may use one for all its pods.
func (c *Cluster) Attempt(a *Attempt, pod *Pod, extensions []*Extension, among *Nodes) {
	*a = Attempt{Cluster: c, pod: pod, extensions: extensions, among: among}
	a.filter()
}

func (a *Attempt) begin() {
	a.arena.Reset(len(a.nodes))
	a.attempts++
	a.prepare(a.pod)
	a.profile, a.blocked = a.pod.template.profile, ""
	a.sieve = sieve{arena: &a.arena, open: a.arena.Copy(a.present), rejections: a.usualRejections[:0]}
	if a.among != nil {
		a.sieve.open.Keep(a.among.set)
	}
}

func (a *Attempt) filter() {
	a.begin()
	s := &a.sieve
	a.filterByNodeRules(s)
	a.findVolumes()
	if a.blocked != "" {
		clear(s.open)
	}
	a.filterPorts(s)
	a.filterResources(s)
	a.filterByNeighbours(s)
	a.filterAroundNominees(s)
	a.began = beginning{a.Version(), a.attempts}
}

// filterByNodeRules applies the filters that depend on the Node objects alone.
func (a *Attempt) filterByNodeRules(s *sieve) {
	pod, runs := a.pod.object, &a.profile.Runs
	a.wanted, a.tainted = a.arena.Copy(a.present), a.repelled(pod)
	for key, value := range pod.Spec.NodeSelector {
		a.wanted.Keep(a.topology(key).with(value))
	}
	if required := nodeAffinityOf(pod).RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		a.wanted.Keep(a.selected(required.NodeSelectorTerms))
		if names, limited := namesIn(required.NodeSelectorTerms); limited && runs[profile.NodeAffinity] {
			if len(names) == 0 {
				a.blocked = "pod affinity terms conflict"
			}
			s.require(a.withNames(a.arena.New(), names), stageNodeRules, "node(s) didn't satisfy plugin(s) [NodeAffinity]")
		}
	}
	if runs[profile.NodeUnschedulable] {
		s.refuse(a.cordoned(pod), stageNodeRules, "node(s) were unschedulable")
	}
	if runs[profile.TaintToleration] {
		s.refuse(a.tainted, stageNodeRules, "node(s) had untolerated taint(s)")
	}
	if runs[profile.NodeAffinity] {
		if added := a.profile.AddedAffinity.RequiredDuringSchedulingIgnoredDuringExecution; added != nil {
			s.require(a.selected(added.NodeSelectorTerms), stageNodeRules, "node(s) didn't match scheduler-enforced node affinity")
		}
		s.require(a.wanted, stageNodeRules, "node(s) didn't match Pod's node affinity/selector")
	}
}

func nodeAffinityOf(pod *corev1.Pod) corev1.NodeAffinity {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		return *affinity.NodeAffinity
	}
	return corev1.NodeAffinity{}
}

func (a *Attempt) filterPorts(s *sieve) {
	if ports := a.pod.template.ports; len(ports) > 0 && a.profile.Runs[profile.NodePorts] {
		s.refuse(a.portsTaken(ports), stagePorts, "node(s) didn't have free ports for the requested pod ports")
	}
}

// filterByNeighbours applies the filters that come after resources.
func (a *Attempt) filterByNeighbours(s *sieve) {
	if s.open.Empty() {
		return
	}
	a.filterVolumes(s)
	if a.profile.Runs[profile.PodTopologySpread] {
		a.filterSpread(s)
	}
	if a.profile.Runs[profile.InterPodAffinity] {
		a.filterAffinity(s)
	}
	for _, e := range a.extensions {
		if e.Filter != nil {
			a.filterByExtension(s, e)
		}
	}
}

// filterAroundNominees refuses the nodes whose room is being kept for other pods.
func (a *Attempt) filterAroundNominees(s *sieve) {
	if !s.open.Meets(a.nominated) {
		return
	}
	for slot := range a.arena.Both(s.open, a.nominated).All() {
		p := a.probe(a.nodes[slot], true)
		objections := p.objections()
		p.restore()
		if len(objections) > 0 {
			s.open.Remove(slot)
			s.note(slot, objections)
		}
	}
}

// Found tells whether any node is feasible.
func (a *Attempt) Found() bool { return !a.sieve.open.Empty() }

// Feasible returns a copy of the nodes that are left.
func (a *Attempt) Feasible() *Nodes { return a.nodesOf(a.sieve.open) }

// Veto refuses the nodes that a set filter did not keep. That filter may have
// waited, so the others are run again if need be.
func (a *Attempt) Veto(kept *Nodes, reason string) {
	if a.pod.template == nil { // forgotten meanwhile
		a.sieve.open = nil
		return
	}
	if a.began != (beginning{a.Version(), a.attempts}) {
		a.filter()
		for _, v := range a.vetoes {
			a.sieve.require(v.kept.set, stageSetFilters, v.reason)
		}
	}
	a.vetoes = append(a.vetoes, veto{kept, reason})
	a.sieve.require(kept.set, stageSetFilters, reason)
}
