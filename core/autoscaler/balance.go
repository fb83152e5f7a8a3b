package autoscaler

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/load"
)

// balance deals an option's nodes, one at a time, to whichever similar group is smallest.
func (a *autoscaler) balance(w *weighing, best *option) (peers []*group, shares []int) {
	peers = []*group{best.group}
	if a.Config.BalanceSimilarNodeGroups {
		for _, o := range w.options {
			if o != best && a.similar(best.group.template.model, o.group.template.model) && a.takesAll(o.group, best.classes) {
				peers = append(peers, o.group)
			}
		}
	}
	shares = make([]int, len(peers))
	for range best.nodes {
		smallest := -1
		for i, g := range peers {
			if size := g.target + shares[i]; size < g.Max && (smallest < 0 || size < peers[smallest].target+shares[smallest]) {
				smallest = i
			}
		}
		if smallest < 0 {
			break
		}
		shares[smallest]++
	}
	return peers, shares
}

func (a *autoscaler) takesAll(g *group, classes []*class) bool {
	return !slices.ContainsFunc(classes, func(c *class) bool { return !slices.Contains(c.groups, g) || a.up.estimates[g].misfits[c] != "" })
}

func (a *autoscaler) similar(x, y *model) bool {
	const memoryPerMille, roomPerMille = 15, 50
	near := func(a, b, perMille int64) bool { return (max(a, b)-min(a, b))*1000 <= max(a, b)*perMille }
	for resource := range load.Resources {
		if !near(x.allocatable[resource], y.allocatable[resource], roomPerMille) || !near(x.free[resource], y.free[resource], roomPerMille) {
			return false
		}
	}
	for _, pair := range [][2]corev1.ResourceList{{x.node.Status.Capacity, y.node.Status.Capacity}, {y.node.Status.Capacity, x.node.Status.Capacity}} {
		for name, amount := range pair[0] {
			if name != corev1.ResourceMemory && !amount.Equal(pair[1][name]) {
				return false
			}
		}
	}
	return near(x.capacity[load.Memory], y.capacity[load.Memory], memoryPerMille) && maps.Equal(a.tellingLabels(x), a.tellingLabels(y))
}

// tellingLabels leaves out those that only say where a node is.
func (a *autoscaler) tellingLabels(m *model) map[string]string {
	labels := maps.Clone(m.node.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool {
		return key == corev1.LabelHostname || key == "cloud.google.com/gke-nodepool" || slices.Contains(a.Config.BalancingIgnoreLabel, key) ||
			strings.HasSuffix(key, "/zone") || strings.HasSuffix(key, "/region")
	})
	return labels
}
