package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/fakes/gce"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Pool is a node pool: an instance group in each of its zones.
type Pool struct {
	Spec   *scenarios.NodePool
	Groups []*gce.Group

	cluster *Cluster
	number  int // of its next node
}

// GroupRef refers to an instance group in the record.
func GroupRef(group compute.Ref) record.Ref { return record.Ref("group/" + group.String()) }

// Pools lists the cluster's pools in the scenario's order.
func (c *Cluster) Pools() []*Pool { return c.pools }

// Pool finds a pool by name.
func (c *Cluster) Pool(name string) (*Pool, error) {
	if pool := c.byName[name]; pool != nil {
		return pool, nil
	}
	return nil, source.Unknown("pool", name, slices.Collect(maps.Keys(c.byName)))
}

func (c *Cluster) addPool(spec *scenarios.NodePool, adopted []*intake.Retired) error {
	p := &Pool{Spec: spec, cluster: c}
	c.pools, c.byName[spec.Name] = append(c.pools, p), p
	c.counts.declarePool(spec.Name)
	if spec.Adopt != nil {
		return p.adopt(adopted)
	}
	if err := p.makeGroups(plainShape(), spec.Zones); err != nil {
		return err
	}
	count := 0
	switch {
	case spec.Count != nil:
		count = *spec.Count
	case spec.Autoscale != nil:
		count = min(spec.Autoscale.MinPerZone, 1<<30) * len(p.Groups)
	}
	if a := spec.Autoscale; a != nil && count/len(p.Groups) < a.MinPerZone {
		c.Warn("pool %s starts below its minPerZone, and the autoscaler makes that up only with enforceNodeGroupMinSize", spec.Name)
	}
	return p.grow(count, "", "")
}

// makeGroups makes the pool's groups, with the settings that it gives laid over base.
func (p *Pool) makeGroups(base shape, zones []string) error {
	c := p.cluster
	s, err := p.shape(base)
	if err != nil {
		return err
	}
	if len(zones) == 0 {
		zones = []string{cmp.Or(p.Spec.Labels[corev1.LabelTopologyZone], defaultZone)}
	}
	for _, zone := range zones {
		group, err := c.system.cloud.AddGroup(c.account, zone, c.prefix+p.Spec.Name, s.template)
		if err != nil {
			return err
		}
		p.Groups = append(p.Groups, group)
		c.counts.zones.At(zone)
	}
	return nil
}

func (p *Pool) shape(s shape) (*shape, error) {
	system := p.cluster.system
	switch {
	case p.Spec.Allocatable != nil:
		s = s.on(declaredHardware("", p.Spec.Allocatable))
	case p.Spec.MachineType != "":
		h, err := system.hardwareOf(p.Spec.MachineType)
		if err != nil {
			return nil, err
		}
		s = s.on(h)
	}
	s.pool, s.labels, s.taints = p, p.label(s.labels), p.taint(s.taints)
	s.price = cmp.Or(p.Spec.HourlyUSD, system.priceOf(machineTypeOf(s.labels), isSpot(s.labels)))
	return p.cluster.register(s), nil
}

// label returns labels with the pool's own.
func (p *Pool) label(labels map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, labels)
	switch spot := p.Spec.Spot; {
	case spot == nil:
	case *spot:
		merged[spotLabel] = "true"
	default:
		maps.DeleteFunc(merged, func(key, value string) bool { return spotLabels[key] == value && value != "" })
	}
	maps.Copy(merged, p.Spec.Labels)
	merged[scenarios.PoolLabel] = p.Spec.Name
	return merged
}

// taint returns taints with the pool's own.
func (p *Pool) taint(taints []corev1.Taint) []corev1.Taint {
	for _, own := range p.Spec.Taints {
		taint := own.Core()
		taints = append(nodestate.WithoutTaint(taints, taint.Key, taint.Effect), taint)
	}
	return taints
}

func (p *Pool) zones() []string {
	zones := make([]string, len(p.Groups))
	for i, group := range p.Groups {
		zones[i] = group.Zone
	}
	return zones
}

// group is the pool's in a zone. With no zone it is the first of the smallest.
func (p *Pool) group(zone string) (*gce.Group, error) {
	if zone == "" {
		return slices.MinFunc(p.Groups, func(a, b *gce.Group) int { return cmp.Compare(a.Size(), b.Size()) }), nil
	}
	if at := slices.IndexFunc(p.Groups, func(g *gce.Group) bool { return g.Zone == zone }); at >= 0 {
		return p.Groups[at], nil
	}
	return nil, source.Unknown("zone of pool "+p.Spec.Name, zone, p.zones())
}

func (p *Pool) grow(count int, zone string, cause record.Ref) error {
	if err := p.cluster.system.cloud.Room(count); err != nil {
		return err
	}
	for range count {
		group, err := p.group(zone)
		if err != nil {
			return err
		}
		group.Launch(gce.Order{Name: p.cluster.freeName(p.Spec.Name+"-", &p.number), Cause: string(cause)})
	}
	return nil
}

// freeName returns the instance name for stem and the next number that no machine has.
func (c *Cluster) freeName(stem string, number *int) string {
	for {
		name := stem + strconv.Itoa(*number)
		if *number++; c.system.cloud.Machine(c.prefix+name) == nil && c.objects.Get("", name) == nil {
			return c.prefix + name
		}
	}
}
