package tenantpool

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/load"
)

// hosts are the pods that may take a guest before the next samples come. They are
// listed when first needed, so that a resume does not look at every lent pod.
type hosts struct {
	listed bool
	// ranked ends with the least loaded.
	ranked []host
	// refusals has the latest pod to meet each obstacle.
	refusals [obstacles]Refusal
}

type host struct {
	*member
	cpuMillis int64
}

func hostOf(m *member) host {
	if !m.Window.Valid() {
		return host{m, math.MaxInt64}
	}
	return host{m, m.Window.MeanCPU()}
}

func busiestFirst(a, b host) int {
	if a.cpuMillis != b.cpuMillis {
		return cmp.Compare(b.cpuMillis, a.cpuMillis)
	}
	return b.serial - a.serial
}

func (c *Controller) listHosts() {
	h := &c.hosts
	if h.listed {
		return
	}
	*h = hosts{listed: true, ranked: h.ranked[:0]}
	for m := range each[*member](&c.lent) {
		if c.mayHost(m) {
			h.ranked = append(h.ranked, hostOf(m))
		}
	}
	slices.SortFunc(h.ranked, busiestFirst)
}

// offer lists a pod whose tenants have changed.
func (c *Controller) offer(m *member) {
	if h := &c.hosts; h.listed && c.mayHost(m) {
		if at, there := slices.BinarySearchFunc(h.ranked, hostOf(m), busiestFirst); !there {
			h.ranked = slices.Insert(h.ranked, at, hostOf(m))
		}
	}
}

// mayHost lets a pod pass whose cooldown ends before the next samples.
func (c *Controller) mayHost(m *member) bool {
	refusal := m.mayShare(&c.Share, c.now())
	if m.isolated && m.state.Usable() {
		refusal = Refusal{Obstacle: Isolated, Pod: m.Name}
	}
	if refusal.Obstacle != NotUsable {
		c.hosts.refusals[refusal.Obstacle] = refusal
	}
	return !refusal.Refused() || refusal.Obstacle == CoolingDown && !m.mayShare(&c.Share, c.nextSample).Refused()
}

func (m *member) isEmptying() bool {
	return slices.ContainsFunc(m.seats, func(s *seat) bool { return s.leaving })
}

func (c *Controller) lendShared(t *tenant) bool {
	if t.Isolated || !c.Share.Enabled {
		return false
	}
	c.listHosts()
	h := &c.hosts
	for i := len(h.ranked) - 1; i >= 0; i-- {
		m := h.ranked[i].member
		if m.isEmptying() || !c.mayHost(m) {
			h.ranked = slices.Delete(h.ranked, i, i+1)
			continue
		}
		refusal, err := m.share(t.Name, &c.Share, c.now())
		if must(err); !refusal.Refused() {
			c.assign(t, m, Shared)
			return true
		}
	}
	return false
}

func (c *Controller) refusalsFor(t *tenant) []Refusal {
	if t.Isolated || !c.Share.Enabled {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.hosts.refusals[:]), func(r Refusal) bool { return !r.Refused() })
}

// shareWithLines lets those who wait try the pods that the new samples show to be quiet.
func (c *Controller) shareWithLines() {
	for i := range c.lines {
		for t := range each[*tenant](&c.lines[i]) {
			if c.listHosts(); len(c.hosts.ranked) == 0 {
				return
			}
			if c.lendShared(t) {
				c.queue(t)
			}
		}
	}
}

func (c *Controller) mayMerge(m *member, now time.Time) bool {
	return c.Merge.Enabled && len(m.seats) < c.Share.MaxTenants && !m.calling && !m.isolated &&
		!m.mayMerge(&c.Merge, now).Refused() && !m.isEmptying()
}

// merge pairs quiet pods, emptying those with the fewest tenants onto those with the most.
func (c *Controller) merge(now time.Time) {
	// Some have been shared or given back since they were sampled.
	quiet := slices.DeleteFunc(c.quiet, func(h host) bool { return !c.mayMerge(h.member, now) })
	slices.SortFunc(quiet, func(a, b host) int { return cmp.Or(len(a.seats)-len(b.seats), busiestFirst(b, a)) })
	for from, onto := 0, len(quiet)-1; from < onto; onto-- {
		if c.fitTogether(quiet[from].member, quiet[onto].member) {
			c.move(quiet[from].member, quiet[onto].member)
			from++
		}
	}
}

func (c *Controller) fitTogether(a, b *member) bool {
	memory := c.Size[load.Memory]
	return len(a.seats)+len(b.seats) <= c.Share.MaxTenants &&
		a.Window.MeanCPU()+b.Window.MeanCPU() < c.Scale.High.Of(c.Size[load.CPU]) &&
		(memory == 0 || a.Window.peakMemory()+b.Window.peakMemory() <= memory) &&
		!slices.ContainsFunc(a.tenants, func(name string) bool { return slices.Contains(b.tenants, name) })
}

func (c *Controller) move(from, onto *member) {
	c.Observer.Merged(&from.Pod, &onto.Pod)
	from.markMerged(c.now())
	onto.markMerged(c.now())
	for _, old := range from.seats {
		must(onto.take(old.tenant.Name, c.now()))
		old.leaving = true
		c.assign(old.tenant, onto, Merged).replaces = old
	}
}
