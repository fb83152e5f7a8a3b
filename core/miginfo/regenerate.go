package miginfo

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/fleetsim/fleetsim/core/compute"
)

// Regeneration is how one listing of every MIG's instances went.
type Regeneration struct {
	MIGs int
	// ZoneCalls counts the pages of MIGs and instances that bulk listing read, and
	// ListedMIGs the MIGs that were asked one by one.
	ZoneCalls, ListedMIGs int
	// Inconsistent counts the MIGs whose own count disagreed with their zone's list.
	Inconsistent      int
	ZoneTime, MIGTime time.Duration
	Err               error
}

// Regenerate is Relist, and also forgets the unknown marks and unregistered MIGs.
func (c *Cache) Regenerate(ctx context.Context) error {
	if err := c.Relist(ctx); err != nil {
		return err
	}
	clear(c.unknown)
	maps.DeleteFunc(c.owners, func(_ compute.Ref, m *mig) bool { return c.migs[m.ref] != m })
	return nil
}

// Relist lists the instances of every MIG. One that cannot be listed keeps its old entries.
func (c *Cache) Relist(ctx context.Context) error {
	doubtful, began := c.order, c.clock.Now()
	r := Regeneration{MIGs: len(doubtful)}
	if c.config.BulkListing {
		doubtful = c.listInBulk(ctx, &r)
	}
	r.ListedMIGs, r.ZoneTime = len(doubtful), c.clock.Now().Sub(began)
	stopped := c.clock.Parallel(ctx, c.config.ConcurrentRefreshes, len(doubtful), func(ctx context.Context, i int) {
		err := c.list(ctx, doubtful[i])
		r.Err = cmp.Or(r.Err, err)
	})
	if stopped != nil {
		return stopped
	}
	r.MIGTime = c.clock.Now().Sub(began) - r.ZoneTime
	c.observer.Regenerated(r)
	return r.Err
}

// listInBulk fills the MIGs that their zone's instances account for, and returns the others.
func (c *Cache) listInBulk(ctx context.Context, r *Regeneration) (doubtful []*mig) {
	type before struct {
		*mig
		version uint64
	}
	migs := make([]before, len(c.order))
	for i, m := range c.order {
		migs[i] = before{m, m.version}
	}
	// The counts of a zone that fails are old, so its MIGs are asked one by one.
	began := c.clock.Now()
	calls, _ := c.listManagers(ctx)
	listing, _ := c.listZones(ctx)
	r.ZoneCalls = calls + listing.calls
	for _, m := range migs {
		counts, listed := countStates(m.manager), listing.byMIG[m.ref]
		switch {
		case m.version != m.mig.version || m.managerAt.Before(began) || listing.failed[m.ref.Zone]:
		case !counts.agreeWith(len(listed)):
			r.Inconsistent++
		case !counts.Busy():
			storeInstances(c, m.mig, listed, fromInstance)
			continue
		}
		doubtful = append(doubtful, m.mig)
	}
	return doubtful
}

func fromInstance(vm *compute.Instance) Instance {
	return Instance{Name: vm.Name, State: stateOfStatus(vm.Status)}
}

type zoneListing struct {
	// byMIG groups VMs by what created them. Those that no MIG did are under the zero Ref.
	byMIG  map[compute.Ref][]*compute.Instance
	failed map[string]bool
	calls  int
}

// listZones lists the VMs of every zone that has a MIG. With an error, the other zones' are still there.
func (c *Cache) listZones(ctx context.Context) (zoneListing, error) {
	zones := c.zones
	l := zoneListing{byMIG: make(map[compute.Ref][]*compute.Instance, len(c.order)), failed: map[string]bool{}}
	var failures []error
	stopped := c.clock.Parallel(ctx, c.config.ConcurrentRefreshes, len(zones), func(ctx context.Context, i int) {
		z := zones[i]
		vms, err := compute.AllPages(func(page compute.Paging) (compute.Page[*compute.Instance], error) {
			l.calls++
			return c.api.ListInstances(ctx, z.project, z.name, page)
		})
		if err != nil {
			l.failed[z.name], failures = true, append(failures, err)
			c.issue(ctx, err, z.migs...)
		}
		for _, vm := range vms {
			// The path has the project's number, not its id.
			creator, ok := compute.ParseZonal(vm.Metadata[compute.CreatedByKey], "instanceGroupManagers")
			if ok {
				creator.Project = z.project
			}
			l.byMIG[creator] = append(l.byMIG[creator], vm)
		}
	})
	return l, errors.Join(append(failures, stopped)...)
}
