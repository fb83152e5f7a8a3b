package tenancy

import (
	"errors"
	"time"

	"github.com/fleetsim/fleetsim/core/tenantpool"
	"github.com/fleetsim/fleetsim/sim/figures"
)

// quantity is something that is summed over time.
type quantity int

const (
	// In millicores. crowdedOut is the part of unserved that a tenant alone on its pods would have got.
	offered quantity = iota
	served
	unserved
	crowdedOut
	// In parts of a wholePod. busy is the part of held that has demand.
	held
	busy
	// In millionths of a dollar an hour.
	spend
	quantities
)

// wholePod divides evenly among up to ten tenants.
const wholePod = 2520

// levels are one thing's present part in an account.
type levels [quantities]int64

var resumeSources = []tenantpool.Source{tenantpool.Warm, tenantpool.Shared, tenantpool.Cold}

// account holds the figures of one tenant, or of the whole pool.
type account struct {
	// parent is the pool's, for a tenant's.
	parent *account
	sums   [quantities]figures.Integral
	// unpriced is set once it has had a pod on a node without a price.
	unpriced bool

	resumes, pods, shares, merges, oomKills *figures.Count
	resumesBy                               map[tenantpool.Source]*figures.Count
	waits                                   *figures.Samples
	unfinished                              func() []time.Duration
	longestWait                             time.Duration
}

var errUnpriced = errors.New("a pod ran on a node that has no price; give its pool an hourlyUSD")

func (s *system) newAccount(scope figures.Scope) *account {
	a := &account{
		resumes: scope.At("resumes", "total").Count(), resumesBy: map[tenantpool.Source]*figures.Count{},
		pods: scope.At("pods").Count(), shares: scope.At("shares").Count(), merges: scope.At("merges").Count(), oomKills: scope.At("oomKills").Count(),
	}
	for _, source := range resumeSources {
		a.resumesBy[source] = scope.At("resumes", string(source)).Count()
	}
	a.waits = scope.At("resumeSeconds").Percentiles(func() []time.Duration { return a.unfinished() })
	measure := func(name string, q quantity) {
		scope.At(name).Measure(func() (float64, error) { return a.sum(q, s.now()), nil })
	}
	measure("offeredCoreSeconds", offered)
	measure("servedCoreSeconds", served)
	measure("unservedCoreSeconds", unserved)
	measure("crowdedOutCoreSeconds", crowdedOut)
	measure("podHours", held)
	measure("busyPodHours", busy)
	scope.At("costUSD").Measure(func() (float64, error) {
		if a.unpriced {
			return 0, errUnpriced
		}
		return a.sum(spend, s.now()), nil
	})
	return a
}

// sum is in core-seconds, pod-hours or dollars.
func (a *account) sum(q quantity, now time.Duration) float64 {
	seconds := a.sums[q].Seconds(now)
	switch q {
	case held, busy:
		return seconds / wholePod / time.Hour.Seconds()
	case spend:
		return seconds / 1e6 / time.Hour.Seconds()
	default:
		return seconds / 1000
	}
}

// book replaces something's part in the account. CPU goes on to the pool's, which
// counts its pods itself, as many have no tenant.
func (a *account) book(now time.Duration, part *levels, next levels) {
	for q := range quantities {
		if delta := next[q] - part[q]; delta != 0 {
			if a.sums[q].Add(now, delta); a.parent != nil && q < held {
				a.parent.sums[q].Add(now, delta)
			}
		}
	}
	*part = next
}

// both is a tenant's account and the pool's.
func (a *account) both() [2]*account { return [...]*account{a, a.parent} }
