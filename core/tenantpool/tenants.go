package tenantpool

import (
	"cmp"
	"container/list"
	"context"
	"slices"
	"time"
)

// tenant is a Tenant with the controller's work on it.
type tenant struct {
	*Tenant
	seats []*seat
	// want is how many pods it should have, which is 0 while it is paused.
	want int
	// short is its part of the unmet demand.
	short           int
	busy, isChanged bool
	review, line    place
	// steadyFrom is the count of sampling rounds after which samples show its present pods alone.
	steadyFrom int
	grewForOOM time.Time
}

// seat is a tenant's place on a pod.
type seat struct {
	tenant    *tenant
	pod       *member
	source    Source
	confirmed bool
	// In a merge, a new seat replaces one that is leaving. That one serves until the new one does.
	replaces      *seat
	leaving, gone bool
}

func (s *seat) loan() Loan { return Loan{s.tenant.Tenant, &s.pod.Pod, s.source} }

func (t *tenant) held() (pods int) {
	for _, s := range t.seats {
		if !s.leaving {
			pods++
		}
	}
	return pods
}

func (c *Controller) seeTasks(name string, busy bool) {
	t := c.tenants[name]
	if t.busy = busy; busy {
		c.pauses.Remove(t)
		c.activate(t)
	} else {
		c.pauses.Set(t, c.now().Add(c.PauseAfter.Std()))
	}
	c.wake.Notify()
}

func (c *Controller) activate(t *tenant) {
	if t.want > 0 {
		return
	}
	t.want = max(1, t.MinPods)
	if c.touch(t); !t.busy {
		c.pauses.Set(t, c.now().Add(c.PauseAfter.Std()))
	}
}

func (c *Controller) pause(t *tenant) {
	t.want = 0
	for len(t.seats) > 0 {
		c.release(t.seats[0], "paused")
	}
	c.queue(t)
	c.Observer.Paused(t.Name)
}

func (c *Controller) touch(t *tenant) {
	if !t.isChanged {
		t.isChanged, c.changed = true, append(c.changed, t)
	}
}

// serveChanged brings tenants to the number of pods that they should have, or puts them in line.
func (c *Controller) serveChanged() {
	for _, t := range c.changed {
		for t.held() > t.want {
			c.release(t.busiestSeat(), "scaledIn")
		}
		for t.held() < t.want {
			if !c.findPod(t) {
				break
			}
		}
		waited := t.short > 0
		if c.queue(t); t.short > 0 && !waited {
			c.Observer.Waiting(t.Tenant, c.refusalsFor(t))
		}
		t.isChanged = false
	}
	c.changed = c.changed[:0]
}

// busiestSeat is the one to give up first, which takes a tenant away from a noisy neighbour.
func (t *tenant) busiestSeat() *seat {
	staying := slices.DeleteFunc(slices.Clone(t.seats), func(s *seat) bool { return s.leaving })
	return slices.MaxFunc(staying, func(a, b *seat) int {
		return cmp.Or(cmp.Compare(a.pod.Window.MeanCPU(), b.pod.Window.MeanCPU()), a.pod.serial-b.pod.serial)
	})
}

// findPod prefers sharing only for a resume: a tenant that scales out needs room.
func (c *Controller) findPod(t *tenant) bool {
	if c.Share.Prefer && t.held() < max(1, t.MinPods) {
		return c.lendShared(t) || c.lendFree(t, Warm)
	}
	return c.lendFree(t, Warm) || c.lendShared(t)
}

// queue keeps a tenant in the line that suits it.
func (c *Controller) queue(t *tenant) {
	held := t.held()
	short := max(0, t.want-held)
	c.unmet, t.short = c.unmet+short-t.short, short
	var line *list.List
	if short > 0 {
		line = &c.lines[min(held, 1)]
	}
	t.line.move(t, line)
}

// serveLines hands free pods to those who wait, first to tenants that have none.
func (c *Controller) serveLines() {
	for c.free.Len() > 0 && c.unmet > 0 {
		t := valueOf[*tenant](cmp.Or(c.lines[0].Front(), c.lines[1].Front()))
		if t.held() < t.want {
			c.lendFree(t, Cold)
		}
		c.queue(t)
	}
}

func (c *Controller) lendFree(t *tenant, source Source) bool {
	if c.free.Len() == 0 {
		return false
	}
	m := valueOf[*member](c.free.Back())
	must(m.take(t.Name, c.now()))
	c.assign(t, m, source)
	c.offer(m)
	return true
}

// assign tells the supervisor of a pod that the tenant has just taken.
func (c *Controller) assign(t *tenant, m *member, source Source) *seat {
	s := c.seat(t, m, source)
	main := len(m.seats) == 1
	c.Observer.Lent(s.loan(), len(t.seats) == 1)
	c.enqueue(m, call{
		operation: "assign",
		send:      func(ctx context.Context) error { return m.supervisor.Assign(ctx, t.Tenant, main) },
		done:      func() { c.confirm(s) },
	})
	return s
}

func (c *Controller) seat(t *tenant, m *member, source Source) *seat {
	s := &seat{tenant: t, pod: m, source: source}
	t.seats, m.seats, m.tainted = append(t.seats, s), append(m.seats, s), true
	if c.stir(m); len(m.seats) == 1 {
		m.isolated = t.Isolated
		m.read(c.now())
	}
	c.shelve(m)
	return s
}

func (c *Controller) confirm(s *seat) {
	if s.gone {
		return
	}
	s.confirmed = true
	c.unsettle(s.tenant)
	c.Observer.Assigned(s.loan())
	if old := s.replaces; old != nil && !old.gone {
		c.release(old, "merged")
	}
	if s.replaces = nil; s.tenant.held() != s.tenant.want {
		c.touch(s.tenant)
	}
}

func (c *Controller) release(s *seat, why string) {
	m, name := s.pod, s.tenant.Name
	must(m.Release(name))
	c.unseat(s)
	c.shelve(m)
	c.Observer.Released(s.loan(), why)
	unassign := func(ctx context.Context) error { return m.supervisor.Unassign(ctx, name) }
	if m.state == ReadyUnassign {
		c.clearPod(m, unassign)
	} else {
		c.enqueue(m, call{operation: "unassign", send: unassign})
		c.offer(m)
	}
}

func (c *Controller) unseat(s *seat) {
	isIt := func(other *seat) bool { return other == s }
	t, m := s.tenant, s.pod
	t.seats, m.seats, s.gone = slices.DeleteFunc(t.seats, isIt), slices.DeleteFunc(m.seats, isIt), true
	if s.replaces != nil {
		s.replaces.leaving = false
	}
	c.unsettle(t)
	c.touch(t)
}
