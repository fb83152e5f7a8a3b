package miginfo

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/fleetsim/fleetsim/core/compute"
)

// TargetSize is the number of instances that a MIG is meant to have.
func (c *Cache) TargetSize(ctx context.Context, ref compute.Ref) (int, error) {
	m, err := c.find(ref)
	if err != nil {
		return 0, err
	}
	if m.target < 0 {
		m.managerRound = 0
	}
	if err := c.fillManager(ctx, m); err != nil {
		return 0, err
	}
	return m.target, nil
}

// BaseName is what the names of a MIG's instances begin with.
func (c *Cache) BaseName(ctx context.Context, ref compute.Ref) (string, error) {
	manager, err := c.manager(ctx, ref)
	return manager.BaseInstanceName, err
}

// PagingMode tells whether a MIG lists its instances in pages.
func (c *Cache) PagingMode(ctx context.Context, ref compute.Ref) (compute.PagingMode, error) {
	manager, err := c.manager(ctx, ref)
	return manager.ListManagedInstancesResults, err
}

// TemplateName names a MIG's template, which is in the MIG's own project and region.
func (c *Cache) TemplateName(ctx context.Context, ref compute.Ref) (compute.TemplateRef, error) {
	manager, err := c.manager(ctx, ref)
	if err != nil {
		return compute.TemplateRef{}, err
	}
	template := compute.TemplateRef{Project: ref.Project, Name: path.Base(manager.InstanceTemplate)}
	if _, inProject, _ := strings.Cut(manager.InstanceTemplate, "/projects/"); strings.Contains(inProject, "/regions/") {
		template.Region = compute.Region(ref.Zone)
	}
	return template, nil
}

func (c *Cache) manager(ctx context.Context, ref compute.Ref) (compute.InstanceGroupManager, error) {
	m, err := c.find(ref)
	if err == nil {
		err = c.fillManager(ctx, m)
	}
	if err != nil {
		return compute.InstanceGroupManager{}, err
	}
	return *m.manager, nil
}

// fillManager lists all MIGs, and asks for this one if that does not bring it.
func (c *Cache) fillManager(ctx context.Context, m *mig) error {
	if m.managerRound == c.round {
		return nil
	}
	// Once a round is enough: with a zone failing, each of its MIGs would list all zones again.
	if c.failedRound != c.round {
		_, _ = c.listManagers(ctx) // the get below has the last word
	}
	if m.managerRound == c.round {
		return nil
	}
	c.failedRound = c.round
	manager, err := c.api.GetInstanceGroupManager(ctx, m.ref)
	if err != nil {
		c.issue(ctx, err, m)
		return err
	}
	c.storeManager(m, manager)
	return nil
}

// listManagers fails only if every zone does.
func (c *Cache) listManagers(ctx context.Context) (calls int, err error) {
	zones := c.zones
	var failures []error
	err = c.clock.Parallel(ctx, 0, len(zones), func(ctx context.Context, i int) {
		z := zones[i]
		managers, err := compute.AllPages(func(page compute.Paging) (compute.Page[*compute.InstanceGroupManager], error) {
			calls++
			return c.api.ListInstanceGroupManagers(ctx, z.project, z.name, page)
		})
		if err != nil {
			failures = append(failures, err)
			c.issue(ctx, err, z.migs...)
		}
		for _, manager := range managers {
			if m := z.byName[manager.Name]; m != nil {
				c.storeManager(m, manager)
			}
		}
	})
	if err == nil && len(failures) == len(zones) {
		err = errors.Join(failures...)
	}
	return calls, err
}

func (c *Cache) storeManager(m *mig, manager *compute.InstanceGroupManager) {
	m.manager, m.target, m.managerRound, m.managerAt = manager, manager.TargetSize, c.round, c.clock.Now()
}

// issue passes on a failure, unless it only says that the caller was stopped.
func (c *Cache) issue(ctx context.Context, err error, migs ...*mig) {
	if ctx.Err() == nil {
		for _, m := range migs {
			c.observer.Issue(m.ref, err)
		}
	}
}

// StateCounts is a MIG's instances by state.
type StateCounts struct{ Creating, Running, Deleting int }

// StateCounts returns the counts as the MIG last gave them, or nil if it gave none.
func (c *Cache) StateCounts(ref compute.Ref) *StateCounts {
	if m := c.migs[ref]; m != nil {
		return countStates(m.manager)
	}
	return nil
}

// countStates leaves those being deleted out of the target, as the API does.
func countStates(manager *compute.InstanceGroupManager) *StateCounts {
	if manager == nil || manager.CurrentActions == nil {
		return nil
	}
	actions := manager.CurrentActions
	creating := actions.Creating + actions.CreatingWithoutRetries + actions.Recreating
	return &StateCounts{Creating: creating, Running: manager.TargetSize - creating, Deleting: actions.Abandoning + actions.Deleting}
}

// Busy tells whether instances are being created or deleted.
func (s *StateCounts) Busy() bool { return s != nil && s.Creating+s.Deleting > 0 }

// agreeWith tells whether the MIG has as many instances as were listed.
func (s *StateCounts) agreeWith(listed int) bool {
	return s != nil && s.Creating+s.Running+s.Deleting == listed
}
