package miginfo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/core/compute"
)

// Instances lists a MIG's members.
func (c *Cache) Instances(ctx context.Context, ref compute.Ref) ([]Instance, error) {
	m, err := c.find(ref)
	if err == nil && m.listRound != c.round {
		err = c.list(ctx, m)
	}
	if err != nil {
		return nil, err
	}
	return m.instances, nil
}

// LastInstances returns a MIG's members as they were last listed, however long
// ago, and makes no call. The slice is a new one whenever the members change.
func (c *Cache) LastInstances(ref compute.Ref) []Instance {
	if m := c.migs[ref]; m != nil {
		return m.instances
	}
	return nil
}

// refresh lists a MIG's members, unless that was done within the minimum wait.
func (c *Cache) refresh(ctx context.Context, m *mig) (listed bool, err error) {
	if m.listRound == c.round && c.clock.Now().Sub(m.listedAt) < c.config.MinRefreshWait.Std() {
		return false, nil
	}
	return true, c.list(ctx, m)
}

func (c *Cache) list(ctx context.Context, m *mig) error {
	managed, err := compute.AllPages(func(page compute.Paging) (compute.Page[*compute.ManagedInstance], error) {
		return c.api.ListManagedInstances(ctx, m.ref, page)
	})
	if err != nil {
		c.issue(ctx, err, m)
		return err
	}
	// The API's items never change, so the same ones need not be read again.
	if m.managed != nil && slices.Equal(managed, m.managed) {
		c.stamp(m)
		return nil
	}
	storeInstances(c, m, managed, fromManaged)
	m.managed = managed
	return nil
}

func (c *Cache) stamp(m *mig) {
	m.listRound, m.listedAt = c.round, c.clock.Now()
	m.version++
}

// Knows tells whether an instance was in any MIG when that was last listed. It makes no call.
func (c *Cache) Knows(instance compute.Ref) bool { return c.owners[instance] != nil }

// storeInstances costs little more than a comparison when nothing has changed.
func storeInstances[T any](c *Cache, m *mig, listed []T, convert func(T) Instance) {
	c.stamp(m)
	m.managed = nil
	if slices.EqualFunc(listed, m.instances, func(item T, old Instance) bool { return convert(item) == old }) {
		return
	}
	instances := make([]Instance, len(listed))
	for i, item := range listed {
		instances[i] = convert(item)
	}
	c.remap(m, instances)
}

// remap walks both lists side by side. The API lists by name; any other order only costs more.
func (c *Cache) remap(m *mig, instances []Instance) {
	var added []string
	old := m.instances
	drop := func() {
		if ref := m.ref.Sibling(old[0].Name); c.owners[ref] == m {
			delete(c.owners, ref)
		}
		old = old[1:]
	}
	for _, instance := range instances {
		for len(old) > 0 && old[0].Name != instance.Name && old[0].Name < instance.Name {
			drop()
		}
		if len(old) > 0 && old[0].Name == instance.Name {
			old = old[1:]
		} else {
			added = append(added, instance.Name)
		}
	}
	for len(old) > 0 {
		drop()
	}
	for _, name := range added {
		c.owners[m.ref.Sibling(name)] = m
		delete(c.unknown, m.ref.Sibling(name))
	}
	m.instances = instances
}

// MIGOf finds the MIG that an instance is in. It returns false for one that is in none.
func (c *Cache) MIGOf(ctx context.Context, instance compute.Ref) (compute.Ref, bool, error) {
	if m := c.owners[instance]; m != nil {
		if c.migs[m.ref] == nil {
			return compute.Ref{}, false, fmt.Errorf("%s is in %s: %w", instance, m.ref, errUnregistered)
		}
		return m.ref, true, nil
	}
	if c.unknown[instance] {
		return compute.Ref{}, false, nil
	}
	m, err := c.byBaseName(ctx, instance)
	if m == nil {
		return compute.Ref{}, false, err
	}
	switch listed, err := c.refresh(ctx, m); {
	case err != nil:
		return compute.Ref{}, false, err
	case c.owners[instance] != nil:
		return c.owners[instance].ref, true, nil
	case !listed:
		return compute.Ref{}, false, errTryLater
	}
	c.unknown[instance] = true
	return compute.Ref{}, false, nil
}

// byBaseName picks the longest base name that ends at a dash in the instance's name.
func (c *Cache) byBaseName(ctx context.Context, instance compute.Ref) (best *mig, err error) {
	z := c.zoneOf(instance)
	if z == nil {
		return nil, nil
	}
	for _, m := range z.migs {
		if err := c.fillManager(ctx, m); err != nil {
			return nil, err
		}
		base := m.manager.BaseInstanceName
		rest, matches := strings.CutPrefix(instance.Name, base)
		if matches && strings.HasPrefix(rest, "-") && (best == nil || len(base) > len(best.manager.BaseInstanceName)) {
			best = m
		}
	}
	return best, nil
}
