package placement

import (
	"slices"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

// stage is how far a node got through the filters.
type stage byte

const (
	stageNodeRules stage = iota
	stagePorts
	stageResources
	stageVolumeInUse
	stageVolumeLimit
	stageVolumes
	stageSpreadLabel
	stageSkew
	stageAffinity
	stageAntiAffinity
	stagePlugins
	stageSetFilters
)

// evictionsHelp tells whether a node that stopped here might pass with fewer pods.
func (s stage) evictionsHelp() bool {
	return s != stageNodeRules && s != stageVolumes && s != stageSpreadLabel && s != stageAffinity && s != stageSetFilters
}

// sieve passes nodes through filters, and remembers where each one stopped.
type sieve struct {
	arena      *nodeset.Arena
	open       nodeset.Set
	rejections []rejection
}

type rejection struct {
	objection
	nodes nodeset.Set
}

func (s *sieve) refuse(nodes nodeset.Set, at stage, reason string) {
	s.refuseAmong(s.open, nodes, at, reason)
}

// refuseAmong is for a filter that gives a node several reasons. Its candidates are
// the nodes that were open when it began.
func (s *sieve) refuseAmong(candidates, nodes nodeset.Set, at stage, reason string) {
	if candidates.Meets(nodes) {
		s.rejections = append(s.rejections, rejection{objection{at, reason}, s.arena.Both(candidates, nodes)})
		s.open.Drop(nodes)
	}
}

func (s *sieve) require(nodes nodeset.Set, at stage, reason string) {
	if !s.open.Within(nodes) {
		s.refuse(s.arena.Copy(s.open).Drop(nodes), at, reason)
	}
}

// objection is why one node stopped.
type objection struct {
	stage  stage
	reason string
}

func (s *sieve) note(slot int, objections []objection) {
	for _, o := range objections {
		at := slices.IndexFunc(s.rejections, func(r rejection) bool { return r.objection == o })
		if at < 0 {
			at = len(s.rejections)
			s.rejections = append(s.rejections, rejection{o, s.arena.New()})
		}
		s.rejections[at].nodes.Add(slot)
	}
}
