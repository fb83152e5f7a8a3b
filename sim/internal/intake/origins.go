package intake

import (
	"strings"

	"github.com/fleetsim/fleetsim/scenarios/manifests"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// noteOrigin leaves out pods, which are many, and are checked in full as they are stored.
func (c *cluster) noteOrigin(item manifests.Item) {
	if item.GVK.Kind != "Pod" {
		c.origins[item.GVK.Kind+" "+nameOf(item.Object)] = item.Pos
	}
}

// Origin is where the object was written that a message starts with, as KIND NS/NAME.
// It is zero if there is none, or the clusters have one each from different places.
func (s *System) Origin(message string) (origin source.Pos) {
	kind, rest, _ := strings.Cut(message, " ")
	name, _, _ := strings.Cut(rest, " ")
	for _, c := range s.clusters {
		pos, ok := c.origins[kind+" "+strings.TrimSuffix(name, ":")]
		if ok && origin.File != "" && origin != pos {
			return source.Pos{}
		} else if ok {
			origin = pos
		}
	}
	return origin
}
