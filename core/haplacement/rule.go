package haplacement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// copies is the number of domains that TiKV must cover before any takes a second pod.
const copies = 3

// rule is the arithmetic for one pod.
type rule struct {
	component tidbapi.Component
	replicas  int
	key       string
	// counts holds the siblings in each domain that has any.
	counts map[string]int
}

func newRule(cluster *tidbapi.TidbCluster, component tidbapi.Component, siblings map[string]string, view scheduler.View) rule {
	r := rule{component: component, replicas: cluster.DesiredReplicas(component), key: cluster.TopologyKey(), counts: map[string]int{}}
	slots, _ := cluster.DeleteSlots(component)
	desired := tidbapi.Ordinals(r.replicas, slots)
	for pod, nodeName := range siblings {
		_, wanted := slices.BinarySearch(desired, tidbapi.Ordinal(pod))
		if node := view.Node(nodeName); node != nil && wanted && !cluster.HasFailed(component, pod) {
			if domain := node.Object().Labels[r.key]; domain != "" {
				r.counts[domain]++
			}
		}
	}
	return r
}

// limit is the most pods that a domain may hold. PD must keep a majority outside it.
func (r rule) limit() int {
	switch {
	case r.component == tidbapi.PD:
		return max(1, (r.replicas-1)/2)
	case len(r.counts) < copies:
		return 1
	default:
		return (r.replicas + copies - 1) / copies
	}
}

// narrow keeps the nodes of the emptiest domains under the limit. It visits only the
// domains that hold a sibling. With an error, every labelled node is still there.
func (r rule) narrow(nodes scheduler.Nodes) error {
	if nodes.KeepLabelled(r.key); nodes.Len() == 0 {
		return fmt.Errorf("unable to schedule to topology: no candidate node has the label %q, max pods per topology: %d", r.key, r.limit())
	}
	if r.component == tidbapi.TiKV && r.replicas < copies {
		return nil
	}
	occupied := slices.DeleteFunc(slices.Sorted(maps.Keys(r.counts)), func(domain string) bool { return !nodes.HasDomain(r.key, domain) })
	empty := nodes.Clone()
	if empty.DropDomains(r.key, occupied...); empty.Len() > 0 {
		nodes.DropDomains(r.key, occupied...)
		return nil
	}
	fewest := r.counts[slices.MinFunc(occupied, func(a, b string) int { return r.counts[a] - r.counts[b] })]
	if fewest >= r.limit() {
		return r.refusal(occupied)
	}
	nodes.KeepDomains(r.key, slices.DeleteFunc(occupied, func(domain string) bool { return r.counts[domain] > fewest })...)
	return nil
}

func (r rule) refusal(domains []string) error {
	entries := make([]string, len(domains))
	for i, domain := range domains {
		entries[i] = fmt.Sprintf("%s (%d %s pods)", domain, r.counts[domain], r.component)
	}
	slices.Sort(entries)
	return fmt.Errorf("unable to schedule to topology: %s, max pods per topology: %d", strings.Join(entries, ", "), r.limit())
}
