package tenantpool

import (
	"time"

	"github.com/fleetsim/fleetsim/core/load"
)

// sample adds to the window of every lent pod.
func (c *Controller) sample() {
	c.samples++
	c.hosts.listed = false
	for m := range each[*member](&c.lent) {
		before, since := m.reading, m.readAt
		c.read(m)
		switch after := &m.reading; {
		case m.readAt.IsZero() || since.IsZero():
			m.Window.Add(Sample{Missing: true})
		case !m.calling && after.Tenants != len(m.seats):
			c.distrust(m, "its supervisor does not have the tenants that it was given")
		default:
			if millis := m.readAt.Sub(since).Milliseconds(); millis > 0 {
				m.Window.Add(Sample{
					CPUMillis:   (after.CPUMicroseconds - before.CPUMicroseconds + millis/2) / millis,
					MemoryBytes: after.MemoryBytes, Tasks: after.Tasks,
					RequestUnits: after.RequestUnits - before.RequestUnits, OOMKills: after.OOMKills - before.OOMKills,
				})
			}
		}
	}
}

func (c *Controller) read(m *member) {
	var answered bool
	if m.reading, answered = m.supervisor.Scrape(); answered {
		m.readAt = c.now()
	} else {
		m.readAt = time.Time{}
	}
}

// scale reviews every tenant that is not paused, if there are new samples.
func (c *Controller) scale() {
	if c.scaledAt == c.samples {
		return
	}
	c.scaledAt = c.samples
	for t := range each[*tenant](&c.active) {
		use, steady := c.useOf(t)
		if !steady {
			continue
		}
		if want := min(max(c.podsFor(t, use), t.MinPods, 1), t.MaxPods); want != t.want {
			c.Observer.Scaled(Scaling{Tenant: t.Name, From: t.want, To: want, Use: use, Pods: len(t.seats)})
			t.want = want
			c.touch(t)
		}
	}
}

// useOf adds up the tenant's pods. It leaves out samples from before they last
// changed: those show the load split another way, and acting on them would overshoot.
func (c *Controller) useOf(t *tenant) (use Sample, steady bool) {
	fresh := c.samples - t.steadyFrom
	for _, s := range t.seats {
		w := &s.pod.Window
		if !s.confirmed || !w.Valid() || fresh < w.needed() {
			return use, false
		}
		pod := w.Latest(fresh)
		use.CPUMillis += pod.CPUMillis
		use.MemoryBytes += pod.MemoryBytes
		use.Tasks += pod.Tasks
		use.RequestUnits += pod.RequestUnits
		use.OOMKills += pod.OOMKills
	}
	return use, len(t.seats) > 0
}

func (c *Controller) podsFor(t *tenant, use Sample) int {
	pods, cores := len(t.seats), c.Size[load.CPU]
	if use.OOMKills > 0 {
		if t.want > pods || c.now().Sub(t.grewForOOM) < c.Window.Std() {
			return t.want
		}
		t.grewForOOM = c.now()
		return pods + 1
	}
	capacity := int64(pods) * cores
	if c.Scale.Low.Of(capacity) <= use.CPUMillis && use.CPUMillis <= c.Scale.High.Of(capacity) {
		return pods
	}
	midpoint := (c.Scale.Low.Fraction + c.Scale.High.Fraction) / 2
	needed := divideUp(use.CPUMillis, max(1, midpoint.Of(cores)))
	if memory := c.Size[load.Memory]; memory > 0 {
		// Fewer would be killed for memory, and the tenant would grow again.
		needed = max(needed, divideUp(use.MemoryBytes, memory))
	}
	return int(needed)
}
