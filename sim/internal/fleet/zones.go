package fleet

import (
	"fmt"
	"slices"

	"github.com/fleetsim/fleetsim/fakes/gce"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// prepareInCloud is an action on the cloud, which hits every cluster unless its event names one.
func (s *System) prepareInCloud(e *world.Event, zone, pool string, lasting scenarios.Lasting, begin func(*Cluster) (end func())) (world.Effect, error) {
	clusters := slices.DeleteFunc(slices.Clone(s.clusters), func(c *Cluster) bool { return e.Event.Cluster != "" && c.Name != e.Event.Cluster })
	return func() error {
		var ends []func()
		for _, c := range clusters {
			ends = append(ends, begin(c))
		}
		e.UndoAfter(lasting.For, func() { callAll(ends) })
		return nil
	}, checkPlace(clusters, zone, pool)
}

// checkPlace refuses a zone or pool that none of the clusters has.
func checkPlace(clusters []*Cluster, zone, pool string) error {
	var pools, zones []string
	for _, c := range clusters {
		for _, p := range c.pools {
			if pools = append(pools, p.Spec.Name); pool == "" || pool == p.Spec.Name {
				zones = append(zones, p.zones()...)
			}
		}
		if pool == "" {
			zones = append(zones, c.knownZones()...)
		}
	}
	slices.Sort(zones)
	switch {
	case pool != "" && !slices.Contains(pools, pool):
		return source.Unknown("pool", pool, pools)
	case zone == "" || slices.Contains(zones, zone):
		return nil
	case pool != "":
		return source.Unknown(fmt.Sprint("zone of pool ", pool), zone, slices.Compact(zones))
	default:
		return source.Unknown("zone", zone, slices.Compact(zones))
	}
}

// knownZones lists those that have a node, or will be given one.
func (c *Cluster) knownZones() (zones []string) {
	for zone := range c.counts.zones.All() {
		zones = append(zones, zone)
	}
	for _, node := range c.upcoming {
		zones = append(zones, scenarios.ZoneOf(node.Labels))
	}
	return zones
}

func (s *System) prepareFailZone(e *world.Event, fail *scenarios.FailZone) (world.Effect, error) {
	if fail.Zone == "" {
		return nil, fmt.Errorf("zone is empty; name one, like %s", defaultZone)
	}
	return s.prepareInCloud(e, fail.Zone, "", fail.Lasting, func(c *Cluster) func() {
		endStockout := s.cloud.Stockout(c.account, func(m *gce.Machine) bool { return m.Zone == fail.Zone })
		endOutage := c.beginOutage(func(n *Node) bool { return n.machine.Zone == fail.Zone }, e.Ref())
		return func() {
			endOutage()
			endStockout()
		}
	})
}

func (s *System) prepareStockout(e *world.Event, stockout *scenarios.Stockout) (world.Effect, error) {
	return s.prepareInCloud(e, stockout.Zone, stockout.Pool, stockout.Lasting, func(c *Cluster) func() {
		return s.cloud.Stockout(c.account, func(m *gce.Machine) bool {
			pool := c.shapes[m.Template].pool
			return (stockout.Zone == "" || m.Zone == stockout.Zone) && (stockout.Pool == "" || pool != nil && pool.Spec.Name == stockout.Pool)
		})
	})
}
