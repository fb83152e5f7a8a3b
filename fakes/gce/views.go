package gce

import (
	"cmp"
	"slices"

	"github.com/fleetsim/fleetsim/core/compute"
)

// projectNumber stands for the project in created-by, as it does on real VMs.
const projectNumber = "100000000001"

func (m *Machine) action() compute.Action {
	switch {
	case m.State == Deleting:
		return compute.ActionDeleting
	case m.State == Running || m.State == Preempting:
		return compute.ActionNone
	case m.recreated:
		return compute.ActionRecreating
	default:
		return compute.ActionCreating
	}
}

func (m *Machine) status() compute.Status {
	return [...]compute.Status{
		Waiting: "", Booting: compute.StatusStaging, Running: compute.StatusRunning,
		Preempting: compute.StatusStopping, Deleting: compute.StatusStopping,
	}[m.State]
}

func (g *Group) view() *compute.InstanceGroupManager {
	if g.manager != nil {
		return g.manager
	}
	counts := &compute.ActionCounts{}
	for _, m := range g.members {
		switch m.action() {
		case compute.ActionDeleting:
			counts.Deleting++
		case compute.ActionRecreating:
			counts.Recreating++
		case compute.ActionCreating:
			counts.Creating++
		default:
			counts.None++
		}
	}
	g.manager = &compute.InstanceGroupManager{
		Name: g.Name, BaseInstanceName: g.Name, TargetSize: len(g.members) - counts.Deleting,
		InstanceTemplate: g.template.ref.URL(), ListManagedInstancesResults: compute.Pageless,
		Status: compute.GroupStatus{IsStable: counts.None == len(g.members)}, CurrentActions: counts,
	}
	if g.cloud.config.Paginated {
		g.manager.ListManagedInstancesResults = compute.Paginated
	}
	return g.manager
}

func (g *Group) managedInstances() []*compute.ManagedInstance {
	if g.listing == nil {
		g.listing = make([]*compute.ManagedInstance, 0, len(g.members))
		for _, m := range g.members {
			g.listing = append(g.listing, m.managedView())
		}
	}
	return g.listing
}

func (m *Machine) managedView() *compute.ManagedInstance {
	if m.managed == nil {
		m.managed = &compute.ManagedInstance{
			Instance: m.Ref().InstanceURL(), Name: m.Name, ID: m.id, CurrentAction: m.action(), InstanceStatus: m.status(),
			Version: compute.InstanceVersion{InstanceTemplate: m.Template.ref.URL()},
		}
		if m.Refusal.Code != "" {
			m.managed.LastAttempt.Errors = []compute.ErrorDetail{m.Refusal}
		}
	}
	return m.managed
}

func (z *zone) managerViews() []*compute.InstanceGroupManager {
	if z.managers == nil {
		slices.SortFunc(z.groups, func(a, b *Group) int { return cmp.Compare(a.Name, b.Name) })
		z.managers = make([]*compute.InstanceGroupManager, len(z.groups))
		for i, g := range z.groups {
			z.managers[i] = g.view()
		}
	}
	return z.managers
}

func (z *zone) instanceViews() []*compute.Instance {
	if z.instances == nil {
		z.instances = make([]*compute.Instance, 0, len(z.machines))
		for _, m := range z.machines {
			if m.HasVM() {
				z.instances = append(z.instances, m.instanceView())
			}
		}
	}
	return z.instances
}

func (m *Machine) instanceView() *compute.Instance {
	if m.instance == nil {
		m.instance = &compute.Instance{ID: m.id, Name: m.Name, Status: m.status()}
		if g := m.createdBy; g != nil {
			m.instance.Metadata = map[string]string{
				compute.CreatedByKey: "projects/" + projectNumber + "/zones/" + g.Zone + "/instanceGroupManagers/" + g.Name,
			}
		}
	}
	return m.instance
}

// page cuts one page from items, which are in name order. A token is the name of
// the first item of its page, so a change between pages repeats nothing.
func page[T any](items []T, name func(T) string, paging compute.Paging) compute.Page[T] {
	const largest = 500
	from, _ := slices.BinarySearchFunc(items, paging.PageToken, func(item T, token string) int { return cmp.Compare(name(item), token) })
	items = items[from:]
	if size := min(cmp.Or(max(0, paging.MaxResults), largest), largest); len(items) > size {
		return compute.Page[T]{Items: items[:size], NextPageToken: name(items[size])}
	}
	return compute.Page[T]{Items: items}
}
