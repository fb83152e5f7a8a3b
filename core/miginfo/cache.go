// Package miginfo is a cache of what Compute Engine says about managed instance
// groups (MIGs). It is the autoscaler's only way to the cloud.
package miginfo

import (
	"errors"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/units"
)

// Config says how often and how instances are listed.
type Config struct {
	// MinRefreshWait is the least time between two listings of a MIG that are made to find an instance.
	MinRefreshWait units.Duration `json:"gceMigInstancesMinRefreshWaitTime"`
	// ConcurrentRefreshes is how many MIGs or zones are listed at a time.
	ConcurrentRefreshes int `json:"gceConcurrentRefreshes"`
	// BulkListing lists the instances of whole zones, and of single MIGs only where that is not enough.
	BulkListing bool `json:"bulkMigInstancesListingEnabled"`
}

// SetDefaults sets cluster-autoscaler's.
func (c *Config) SetDefaults() { *c = Config{MinRefreshWait: 5 * units.Second, ConcurrentRefreshes: 1} }

// Validate refuses a cache that could list nothing.
func (c *Config) Validate() error {
	if c.ConcurrentRefreshes < 1 {
		return errors.New("gceConcurrentRefreshes must be at least 1")
	}
	return nil
}

// Observer hears what the cache runs into. It must not wait.
type Observer interface {
	// Issue is a failed call that concerns a MIG.
	Issue(mig compute.Ref, err error)
	Regenerated(Regeneration)
}

var (
	// errTryLater says that the MIG was listed too recently to be listed again.
	errTryLater = errors.New("the instance group was listed a moment ago; try later")
	// errUnregistered says that the cache was not told of the MIG.
	errUnregistered = errors.New("the instance group is not registered")
)

// Cache answers from memory where it can. What it returns is shared and read-only.
type Cache struct {
	api      compute.API
	clock    control.Clock
	config   Config
	observer Observer

	migs  map[compute.Ref]*mig
	order []*mig
	zones []*zone
	// round is what a MIG's manager and instance list must be stamped with to be valid.
	round uint64
	// failedRound is the latest in which listing the zones left a MIG out.
	failedRound uint64

	owners       map[compute.Ref]*mig // by instance
	unknown      map[compute.Ref]bool
	machineTypes map[compute.Ref]*compute.MachineType
}

type mig struct {
	ref compute.Ref

	manager      *compute.InstanceGroupManager
	managerRound uint64
	managerAt    time.Time
	// target is valid with the manager, unless it is negative.
	target int

	instances []Instance
	managed   []*compute.ManagedInstance // what they were read from, unless that was a zone's list
	listRound uint64
	listedAt  time.Time
	// version counts the writes and listings, so that a slow listing can tell that it is out of date.
	version uint64

	template    *compute.InstanceTemplate
	kubeEnv     KubeEnv
	kubeEnvFrom string
}

type zone struct {
	project, name string
	migs          []*mig
	byName        map[string]*mig
}

// New returns an empty cache.
func New(api compute.API, clock control.Clock, config Config, observer Observer) *Cache {
	return &Cache{
		api: api, clock: clock, config: config, observer: observer, round: 1,
		migs: map[compute.Ref]*mig{}, owners: map[compute.Ref]*mig{}, unknown: map[compute.Ref]bool{},
		machineTypes: map[compute.Ref]*compute.MachineType{},
	}
}

// Register adds a MIG to those that the cache answers for.
func (c *Cache) Register(ref compute.Ref) {
	if c.migs[ref] != nil {
		return
	}
	m, z := &mig{ref: ref}, c.zoneOf(ref)
	if z == nil {
		z = &zone{project: ref.Project, name: ref.Zone, byName: map[string]*mig{}}
		c.zones = append(c.zones, z)
	}
	c.migs[ref], z.byName[ref.Name] = m, m
	c.order, z.migs = append(c.order, m), append(z.migs, m)
}

// Unregister forgets a MIG. Its instances stay mapped to it until Regenerate.
func (c *Cache) Unregister(ref compute.Ref) {
	m, z := c.migs[ref], c.zoneOf(ref)
	if m == nil {
		return
	}
	isIt := func(other *mig) bool { return other == m }
	delete(c.migs, ref)
	delete(z.byName, ref.Name)
	c.order, z.migs = slices.DeleteFunc(slices.Clone(c.order), isIt), slices.DeleteFunc(slices.Clone(z.migs), isIt)
	c.zones = slices.DeleteFunc(slices.Clone(c.zones), func(z *zone) bool { return len(z.migs) == 0 })
}

func (c *Cache) zoneOf(ref compute.Ref) *zone {
	for _, z := range c.zones {
		if z.name == ref.Zone && z.project == ref.Project {
			return z
		}
	}
	return nil
}

func (c *Cache) find(ref compute.Ref) (*mig, error) {
	if m := c.migs[ref]; m != nil {
		return m, nil
	}
	return nil, errUnregistered
}

// Expire drops what changes from loop to loop: instance lists and their times,
// target sizes, base names, paging modes and template names.
func (c *Cache) Expire() { c.round++ }

// ExpireMachineTypes drops the machine types.
func (c *Cache) ExpireMachineTypes() { clear(c.machineTypes) }
