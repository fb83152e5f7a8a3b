package gce

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleetsim/fleetsim/core/compute"
)

// Group is a zonal managed instance group. Its name is its base instance name,
// and its target size is the number of members that are not being deleted.
type Group struct {
	compute.Ref

	cloud    *Cloud
	account  *Account
	template *Template
	members  roster

	// What the API shows is kept until something changes.
	manager *compute.InstanceGroupManager
	listing []*compute.ManagedInstance
}

// AddGroup makes an empty group.
func (c *Cloud) AddGroup(account *Account, zone, name string, template *Template) (*Group, error) {
	ref := compute.Ref{Project: Project, Zone: zone, Name: name}
	if c.groups[ref] != nil {
		return nil, fmt.Errorf("there is already an instance group %s in %s", name, zone)
	}
	g := &Group{Ref: ref, cloud: c, account: account}
	c.groups[ref] = g
	c.zone(zone).groups = append(c.zone(zone).groups, g)
	g.SetTemplate(template)
	return g, nil
}

// Template is what new machines are made from.
func (g *Group) Template() *Template { return g.template }

// SetTemplate changes what new machines are made from.
func (g *Group) SetTemplate(template *Template) {
	g.cloud.publish(template, g.Name)
	g.template = template
	g.changed()
}

// Launch adds a machine, and so raises the target. The name must be free.
func (g *Group) Launch(order Order) *Machine {
	order.Template = cmp.Or(order.Template, g.template)
	g.cloud.publish(order.Template, g.Name)
	return g.cloud.launch(&Machine{Order: order, Zone: g.Zone, Group: g, account: g.account})
}

// Size is the number of members, with those on their way in or out.
func (g *Group) Size() int { return len(g.members) }

func (g *Group) changed() {
	if g != nil {
		g.manager, g.listing = nil, nil
		g.cloud.zone(g.Zone).managers = nil
	}
}

// resize grows under generated names. It shrinks by the least useful members:
// those without a VM, then those not yet running, then those of an old template.
func (g *Group) resize(size int) {
	staying := slices.DeleteFunc(slices.Clone(g.members), func(m *Machine) bool { return m.State == Deleting })
	worth := func(m *Machine) int {
		if m.State == Running && m.Template == g.template {
			return int(Running) + 1
		}
		return int(m.State % Preempting)
	}
	slices.SortStableFunc(staying, func(a, b *Machine) int { return cmp.Compare(worth(a), worth(b)) })
	for _, m := range staying[:max(0, len(staying)-size)] {
		m.deleteSlowly()
	}
	names := g.cloud.draws.Stream("instance name", g.Name)
	for missing := size - len(staying); missing > 0; {
		if name := g.Name + "-" + names.Suffix(4); g.cloud.machines[name] == nil {
			g.Launch(Order{Name: name})
			missing--
		}
	}
}
