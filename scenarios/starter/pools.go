package starter

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// pool is a group of dumped nodes.
type pool struct {
	Name, Selector string
	nodes          []*corev1.Node
	// label is the provider's pool label, if the nodes have one.
	label string
}

var (
	typeLabels         = []string{corev1.LabelInstanceTypeStable, corev1.LabelInstanceType}
	controlPlaneLabels = []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}
)

// groupIntoPools goes by a provider's pool label, and else by shape.
func groupIntoPools(nodes []*corev1.Node) (pools []*pool) {
	byKey, poolLabels := map[string]*pool{}, slices.Concat([]string{scenarios.PoolLabel}, manifests.PoolLabels)
	for _, node := range nodes {
		label := firstLabel(node, poolLabels)
		key := label + "=" + node.Labels[label]
		if label == "" {
			key = shapeOf(node)
		}
		if byKey[key] == nil {
			byKey[key] = &pool{label: label}
			pools = append(pools, byKey[key])
		}
		byKey[key].nodes = append(byKey[key].nodes, node)
	}
	taken := map[string]bool{}
	for _, p := range pools {
		p.Name, p.Selector = freeName(p.wantedName(), taken), p.selector(nodes)
	}
	slices.SortFunc(pools, func(a, b *pool) int { return cmp.Compare(a.Name, b.Name) })
	return pools
}

func firstLabel(node *corev1.Node, keys []string) string {
	for _, key := range keys {
		if _, ok := node.Labels[key]; ok {
			return key
		}
	}
	return ""
}

func machineType(node *corev1.Node) string { return node.Labels[firstLabel(node, typeLabels)] }

// size rounds memory, as like machines differ by a few pages.
func size(node *corev1.Node) string {
	room := node.Status.Allocatable
	if room == nil {
		room = node.Status.Capacity
	}
	return fmt.Sprintf("%gcpu-%.0fgi", math.Ceil(room.Cpu().AsApproximateFloat64()), room.Memory().AsApproximateFloat64()/(1<<30))
}

// shapeOf is equal for nodes that can stand in for each other.
func shapeOf(node *corev1.Node) string {
	var traits []string
	for name, amount := range node.Status.Allocatable {
		if strings.Contains(string(name), "/") && !amount.IsZero() {
			traits = append(traits, string(name)+"="+amount.String())
		}
	}
	for _, taint := range node.Spec.Taints {
		if !compute.IsTransientTaint(taint) {
			traits = append(traits, taint.ToString())
		}
	}
	slices.Sort(traits)
	return fmt.Sprint(size(node), machineType(node), firstLabel(node, controlPlaneLabels),
		node.Labels[corev1.LabelOSStable], node.Labels[corev1.LabelArchStable], traits)
}

func (p *pool) wantedName() string {
	switch node := p.nodes[0]; {
	case p.label != "":
		return node.Labels[p.label]
	case firstLabel(node, controlPlaneLabels) != "":
		return "control-plane"
	default:
		return cmp.Or(machineType(node), "nodes-"+size(node))
	}
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func freeName(wanted string, taken map[string]bool) string {
	const longestStem = 52
	stem := notInName.ReplaceAllString(strings.ToLower(wanted), "-")
	stem = cmp.Or(strings.Trim(stem[:min(len(stem), longestStem)], "-"), "nodes")
	name := stem
	for n := 2; taken[name]; n++ {
		name = stem + "-" + strconv.Itoa(n)
	}
	taken[name] = true
	return name
}

// selector picks exactly the pool's nodes: by one label if any will do, as that still
// holds for the next dump, and else by name.
func (p *pool) selector(all []*corev1.Node) string {
	first := p.nodes[0]
	for _, key := range slices.Concat([]string{p.label}, controlPlaneLabels, typeLabels, slices.Sorted(maps.Keys(first.Labels))) {
		value, has := first.Labels[key]
		if !has || key == corev1.LabelHostname {
			continue
		}
		selector := scenarios.NodeSelector{Labels: map[string]string{key: value}}
		if slices.Equal(p.nodes, slices.DeleteFunc(slices.Clone(all), func(node *corev1.Node) bool { return !selector.Matches(node) })) {
			return fmt.Sprintf("{labels: {%s: %s}}", source.YAMLScalar(key), source.YAMLScalar(value))
		}
	}
	names := make([]string, len(p.nodes))
	for i, node := range p.nodes {
		names[i] = node.Name
	}
	return "{names: " + flowList(names) + "}"
}

// Description says what the pool holds: 3 nodes, e2-standard-4, 2 zones.
func (p *pool) Description() string {
	types, zones := map[string]bool{}, map[string]bool{}
	for _, node := range p.nodes {
		types[cmp.Or(machineType(node), size(node))], zones[scenarios.ZoneOf(node.Labels)] = true, true
	}
	parts := []string{count(len(p.nodes), "node"), count(len(types), "machine type")}
	if len(types) == 1 {
		parts[1] = source.YAMLScalar(cmp.Or(machineType(p.nodes[0]), size(p.nodes[0])))
	}
	if delete(zones, ""); len(zones) > 0 {
		parts = append(parts, count(len(zones), "zone"))
	}
	return strings.ReplaceAll(strings.Join(parts, ", "), `"`, "")
}
