package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/fleetsim/fleetsim/fakes/gce"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/record"
)

// successor returns what orders a machine to take the node's place: the pool's
// next, or outside a pool a copy named NODE-1, NODE-2… A template that is not nil
// replaces the usual one.
func (n *Node) successor(template *gce.Template) func(cause record.Ref) *gce.Machine {
	c, group, pool := n.cluster, n.machine.Group, n.shape.pool
	if group != nil {
		return func(cause record.Ref) *gce.Machine {
			return group.Launch(gce.Order{Name: c.freeName(pool.Spec.Name+"-", &pool.number), Template: template, Cause: string(cause)})
		}
	}
	template = cmp.Or(template, n.lineage().template)
	return func(cause record.Ref) *gce.Machine {
		s := c.shapes[template]
		order := gce.Order{Name: c.freeName(s.ancestor.name+"-", &s.ancestor.number), Template: template, Cause: string(cause)}
		return c.system.cloud.Launch(c.account, n.machine.Zone, order)
	}
}

// ancestor is the node outside any pool that a line of replacements is named after.
type ancestor struct {
	name   string
	number int
}

// lineage is the shape that the node's replacements start from.
func (n *Node) lineage() *shape {
	if group := n.machine.Group; group != nil {
		return n.cluster.shapes[group.Template()]
	}
	if n.shape.ancestor == nil {
		n.shape.ancestor, n.shape.staticPods = &ancestor{n.Name, 1}, slices.DeleteFunc(slices.Collect(store.PodsOn(n.cluster.pods(), n.Name)), isNotStatic)
	}
	return n.shape
}

// Arrival is a node out of a recorded history. What it leaves empty comes from its pool.
type Arrival struct {
	Name, Zone string
	// Allocatable replaces the pool's, and Labels add to the pool's.
	Allocatable scenarios.Resources
	Labels      map[string]string
}

// Admit adds a node at once, with no boot. The pool may be nil if the arrival has Allocatable.
func (c *Cluster) Admit(pool *Pool, arrival Arrival, cause record.Ref) error {
	order := gce.Order{Name: c.prefix + arrival.Name, Booted: true, Cause: string(cause)}
	if c.system.cloud.Machine(order.Name) != nil {
		return fmt.Errorf("there is already a node %s", arrival.Name)
	}
	if err := c.system.cloud.Room(1); err != nil {
		return err
	}
	if pool == nil {
		order.Template = c.vary(plainShape(), arrival)
		c.system.cloud.Launch(c.account, cmp.Or(arrival.Zone, defaultZone), order)
		return nil
	}
	group, err := pool.group(arrival.Zone)
	if err != nil {
		return err
	}
	if arrival.Allocatable != nil || arrival.Labels != nil {
		order.Template = c.vary(*c.shapes[group.Template()], arrival)
	}
	group.Launch(order)
	return nil
}

func (c *Cluster) vary(s shape, arrival Arrival) *gce.Template {
	s.labels = maps.Clone(s.labels)
	if arrival.Allocatable != nil {
		s = s.on(declaredHardware("", arrival.Allocatable))
	}
	maps.Copy(s.labels, arrival.Labels)
	if s.price = c.system.priceOf(machineTypeOf(s.labels), isSpot(s.labels)); s.pool != nil {
		s.price = cmp.Or(s.pool.Spec.HourlyUSD, s.price)
	}
	return c.register(s).template
}

// Dismiss deletes the machine of that name at once, and tells whether there was one.
func (c *Cluster) Dismiss(name string, cause record.Ref) bool {
	m := c.system.cloud.Machine(c.prefix + name)
	if n := c.nodes[name]; n != nil {
		n.remove(cause)
	} else if m != nil {
		m.Delete()
	}
	return m != nil
}
