package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/fakes/gce"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
)

// adoptions deals the dumped nodes out to the pools that adopt them, by pool name.
func (c *Cluster) adoptions(stored []*corev1.Node, retired []*intake.Retired) (map[string][]*intake.Retired, error) {
	if !slices.ContainsFunc(c.Spec.NodePools, func(p scenarios.NodePool) bool { return p.Adopt != nil }) {
		return nil, nil
	}
	dumped := slices.Clone(retired)
	static := map[string][]*corev1.Pod{}
	for _, pod := range slices.DeleteFunc(c.pods().List(), isNotStatic) {
		static[pod.Spec.NodeName] = append(static[pod.Spec.NodeName], pod)
	}
	for _, node := range stored {
		dumped = append(dumped, &intake.Retired{Node: node, StaticPods: static[node.Name]})
	}
	slices.SortFunc(dumped, func(a, b *intake.Retired) int { return cmp.Compare(a.Node.Name, b.Node.Name) })

	byPool, owners := map[string][]*intake.Retired{}, map[string]string{}
	for _, pool := range c.Spec.NodePools {
		if pool.Adopt == nil {
			continue
		}
		for _, d := range dumped {
			if !pool.Adopt.Matches(d.Node) {
				continue
			}
			if other := owners[d.Node.Name]; other != "" {
				return nil, pool.Errorf("pools %s and %s both adopt node %s; narrow one of them", other, pool.Name, d.Node.Name)
			}
			owners[d.Node.Name], byPool[pool.Name] = pool.Name, append(byPool[pool.Name], d)
		}
		if err := checkAdoption(pool.Adopt, byPool[pool.Name], dumped); err != nil {
			return nil, pool.Errorf("pool %s: adopt: %w", pool.Name, err)
		}
	}
	return byPool, nil
}

func checkAdoption(selector *scenarios.NodeSelector, adopted, dumped []*intake.Retired) error {
	if len(dumped) == 0 {
		return errors.New("the manifests have no nodes; add a dump of them, as from kubectl get nodes -o json")
	}
	var names []string
	var labels []map[string]string
	for _, d := range dumped {
		names, labels = append(names, d.Node.Name), append(labels, d.Node.Labels)
	}
	for _, name := range selector.Names {
		if _, found := slices.BinarySearch(names, name); !found {
			return source.Unknown("node", name, names)
		}
	}
	if len(adopted) == 0 {
		return whyNoMatch(selector, labels)
	}
	return nil
}

// adopt takes the pool's defaults from dumped nodes, and then keeps or replaces them.
func (p *Pool) adopt(dumped []*intake.Retired) error {
	base, zones := p.commonShape(dumped), slices.Clone(p.Spec.Zones)
	if !p.Spec.Rebuilds() || len(zones) == 0 {
		for _, d := range dumped {
			if !slices.Contains(zones, homeZone(d.Node)) {
				zones = append(zones, homeZone(d.Node))
			}
		}
		slices.Sort(zones[len(p.Spec.Zones):])
	}
	if err := p.makeGroups(base, zones); err != nil {
		return err
	}
	switch {
	case p.Spec.Count != nil:
		return p.grow(*p.Spec.Count, "", "")
	case p.Spec.Rebuilds() && len(p.Spec.Zones) > 0:
		return p.grow(len(dumped), "", "")
	}
	var problems []error
	for _, d := range dumped {
		if p.Spec.Rebuilds() {
			problems = append(problems, p.grow(1, homeZone(d.Node), ""))
		} else {
			problems = append(problems, p.keep(d.Node))
		}
	}
	return cmp.Or(problems...)
}

func homeZone(node *corev1.Node) string { return cmp.Or(scenarios.ZoneOf(node.Labels), defaultZone) }

// commonShape has the commonest hardware of the nodes, and the labels, taints and
// static pods that all of them have.
func (p *Pool) commonShape(dumped []*intake.Retired) shape {
	size := func(d *intake.Retired) string {
		return cmp.Or(machineTypeOf(d.Node.Labels), fmt.Sprint(d.Node.Status.Allocatable.Cpu(), " CPUs"))
	}
	model, sizes := dumped[0], map[string]int{}
	for _, d := range dumped {
		if sizes[size(d)]++; sizes[size(d)] > sizes[size(model)] {
			model = d
		}
	}
	if len(sizes) > 1 && p.Spec.MachineType == "" && p.Spec.Allocatable == nil {
		p.cluster.World.Assume("machine size of a pool that adopts several: the commonest", p.Spec.Name+": "+size(model))
	}
	s := shapeOf(model.Node)
	s.staticPods = slices.Clone(model.StaticPods)
	for _, d := range dumped {
		maps.DeleteFunc(s.labels, func(key, value string) bool {
			theirs, has := d.Node.Labels[key]
			return (!has || theirs != value) && key != corev1.LabelInstanceTypeStable && key != corev1.LabelInstanceType
		})
		s.taints = slices.DeleteFunc(s.taints, func(t corev1.Taint) bool { return !nodestate.HasTaint(d.Node.Spec.Taints, t.Key, t.Effect) })
		s.staticPods = slices.DeleteFunc(s.staticPods, func(pod *corev1.Pod) bool {
			return !slices.ContainsFunc(d.StaticPods, func(other *corev1.Pod) bool { return staticName(other) == staticName(pod) })
		})
	}
	if !slices.Contains(s.zoneKeys, corev1.LabelTopologyZone) {
		s.zoneKeys = append(s.zoneKeys, corev1.LabelTopologyZone)
	}
	return s
}

// keep makes a stored node a member of the pool, at the price of its own type.
func (p *Pool) keep(node *corev1.Node) error {
	c := p.cluster
	group, err := p.group(homeZone(node))
	if err != nil {
		return err
	}
	order := gce.Order{Name: c.prefix + node.Name}
	node = c.objects.Edit(node, func(node *corev1.Node) {
		node.Labels, node.Spec.Taints = p.label(node.Labels), p.taint(node.Spec.Taints)
		node.Spec.ProviderID = group.Sibling(order.Name).ProviderID()
	})
	usual := c.shapes[group.Template()]
	if machineTypeOf(node.Labels) != usual.machineType || isSpot(node.Labels) != isSpot(usual.labels) {
		own := shapeOf(node)
		own.pool, own.staticPods = p, usual.staticPods
		own.price = cmp.Or(p.Spec.HourlyUSD, c.system.priceOf(own.machineType, isSpot(own.labels)))
		order.Template = c.register(own).template
	}
	group.Launch(order)
	return nil
}
