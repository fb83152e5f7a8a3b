package tenantpool

import (
	"fmt"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/units"
)

// Obstacle is what keeps a pod from being shared or merged.
type Obstacle uint8

// The obstacles.
const (
	NoObstacle Obstacle = iota
	NotUsable
	AlreadyThere
	Isolated
	Full
	CoolingDown
	InvalidWindow
	TooBusy
	OutOfMemory
	obstacles
)

// Refusal is an obstacle with its figures. The zero value refuses nothing.
type Refusal struct {
	Obstacle Obstacle
	Pod      string
	// Have and Limit are tenants, nanoseconds, samples, millicores or kills, as the obstacle has it.
	Have, Limit int64
}

// Refused tells whether there is an obstacle.
func (r Refusal) Refused() bool { return r.Obstacle != NoObstacle }

func (r Refusal) String() string {
	switch r.Obstacle {
	case NotUsable:
		return r.Pod + " is not in service"
	case AlreadyThere:
		return r.Pod + " has the tenant already"
	case Isolated:
		return r.Pod + " has an isolated tenant"
	case Full:
		return fmt.Sprintf("%s has %d of %d tenants", r.Pod, r.Have, r.Limit)
	case CoolingDown:
		return fmt.Sprintf("%s is %v into a cooldown of %v", r.Pod, units.Duration(r.Have), units.Duration(r.Limit))
	case InvalidWindow:
		return fmt.Sprintf("%s has %d good samples, and needs %d with none missing", r.Pod, r.Have, r.Limit)
	case TooBusy:
		return fmt.Sprintf("%s uses %dm of CPU, over the limit of %dm", r.Pod, r.Have, r.Limit)
	case OutOfMemory:
		return fmt.Sprintf("%s has OOM kills in its window: %d", r.Pod, r.Have)
	}
	return "nothing is in the way"
}

// mayShare tells why the pod cannot take a guest now, if it cannot.
func (p *Pod) mayShare(policy *SharePolicy, now time.Time) Refusal {
	if len(p.tenants) >= policy.MaxTenants {
		return Refusal{Full, p.Name, int64(len(p.tenants)), int64(policy.MaxTenants)}
	}
	refusal := p.isQuiet(now.Sub(p.lastShare), policy.Cooldown, policy.CPULimit)
	if refusal.Obstacle == InvalidWindow && policy.WithoutMetrics {
		return Refusal{}
	}
	return refusal
}

// share checks and takes in one step, so that two guests cannot both pass one cooldown.
func (p *Pod) share(tenant string, policy *SharePolicy, now time.Time) (Refusal, error) {
	if slices.Contains(p.tenants, tenant) {
		return Refusal{Obstacle: AlreadyThere, Pod: p.Name}, nil
	}
	if refusal := p.mayShare(policy, now); refusal.Refused() {
		return refusal, nil
	}
	return Refusal{}, p.take(tenant, now)
}

// mayMerge tells why the pod cannot be part of a merge now, if it cannot.
func (p *Pod) mayMerge(policy *MergePolicy, now time.Time) Refusal {
	return p.isQuiet(now.Sub(p.lastMerge), policy.Cooldown, policy.CPULimit)
}

// markMerged starts the merge cooldown.
func (p *Pod) markMerged(now time.Time) { p.lastMerge = now }

func (p *Pod) isQuiet(rested time.Duration, cooldown units.Duration, cpuLimit units.Share) Refusal {
	w := &p.Window
	switch limit := cpuLimit.Of(p.cpuMillis); {
	case !p.state.Usable():
		return Refusal{Obstacle: NotUsable, Pod: p.Name}
	case cooldown > 0 && rested < cooldown.Std():
		return Refusal{CoolingDown, p.Name, int64(rested), int64(cooldown)}
	case w.oomKills > 0: // it uses little CPU only because it keeps dying
		return Refusal{OutOfMemory, p.Name, w.oomKills, 0}
	case !w.Valid():
		return Refusal{InvalidWindow, p.Name, int64(len(w.samples) - w.missing), int64(w.needed())}
	case w.MeanCPU() > limit:
		return Refusal{TooBusy, p.Name, w.MeanCPU(), limit}
	}
	return Refusal{}
}
