package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/units"
)

// NodeSelector picks the nodes that meet all that it gives; an empty one, every node.
type NodeSelector struct {
	Names  []string          `json:"names" filled:"true"`
	Pool   string            `json:"pool" filled:"true"`
	Zone   string            `json:"zone" filled:"true"`
	Labels map[string]string `json:"labels" filled:"true"`
	// Count picks that many of them by the seed.
	Count *NodeCount `json:"count" filled:"true"`
}

// Validate keeps a list that came out empty from meaning every node.
func (s *NodeSelector) Validate() error {
	if s.Names != nil && len(s.Names) == 0 {
		return errors.New("names is empty, so it can never match")
	}
	return nil
}

// Matches tells whether a node meets the selector, leaving Count aside.
func (s *NodeSelector) Matches(node *corev1.Node) bool {
	return (s.Names == nil || slices.Contains(s.Names, node.Name)) && s.MatchesLabels(node.Labels)
}

// MatchesLabels is Matches without Names.
func (s *NodeSelector) MatchesLabels(labels map[string]string) bool {
	if s.Pool != "" && labels[PoolLabel] != s.Pool || s.Zone != "" && ZoneOf(labels) != s.Zone {
		return false
	}
	for key, wanted := range s.Labels {
		if value, ok := labels[key]; !ok || value != wanted {
			return false
		}
	}
	return true
}

// ZoneOf reads a node's zone from its labels, old or new. It may be empty.
func ZoneOf(labels map[string]string) string {
	return cmp.Or(labels[corev1.LabelTopologyZone], labels[corev1.LabelFailureDomainBetaZone])
}

// NodeCount is a number of nodes, 3, or a share of them, 20%.
type NodeCount struct {
	Number int
	Share  units.Share
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *NodeCount) UnmarshalText(text []byte) (err error) {
	*c = NodeCount{}
	if strings.HasSuffix(string(text), "%") {
		return c.Share.UnmarshalText(text)
	}
	if c.Number, err = strconv.Atoi(string(text)); err != nil || c.Number < 0 {
		return fmt.Errorf("%q is not a number of nodes; write it like 3 or 20%%", text)
	}
	return nil
}

// Of is how many to pick among so many. A share goes to the nearest node, but not to none.
func (c *NodeCount) Of(nodes int) int {
	if c.Share.Fraction == 0 {
		return c.Number
	}
	return max(1, int(c.Share.Of(2*int64(nodes))+1)/2)
}
