package tenantpool

import (
	"math"
	"time"

	"github.com/fleetsim/fleetsim/core/load"
)

// sample adds to the windows of the lent pods, and notes which need a closer look.
func (c *Controller) sample(now time.Time) {
	c.samples, c.sampledAt = c.samples+1, now
	c.hosts.listed, c.quiet = false, c.quiet[:0]
	// By then a window shows nothing from before a change, nor the sample that
	// straddles it. Further samples would leave it as it is.
	settled := c.windowSize() + 2
	for m := range each[*member](&c.lent) {
		if m.calm++; m.calm <= settled {
			c.samplePod(m, now)
		}
		if c.mayMerge(m, now) {
			c.quiet = append(c.quiet, hostOf(m))
		}
	}
}

func (c *Controller) samplePod(m *member, now time.Time) {
	sample, taken := m.takeSample(now)
	if !m.readAt.IsZero() && !m.calling && m.reading.Tenants != len(m.seats) {
		c.distrust(m, "its supervisor does not have the tenants that it was given")
		return
	}
	if taken {
		m.Window.Add(sample)
	}
	for _, s := range m.seats {
		s.tenant.review.move(s.tenant, &c.toReview)
	}
}

// stir has a pod sampled again. If rounds have passed it by, its totals have grown
// evenly, which gives the reading that the last of them would have taken.
func (c *Controller) stir(m *member) {
	if m.calm = 0; m.readAt.IsZero() || !m.readAt.Before(c.sampledAt) {
		return
	}
	before, since, now := m.reading, m.readAt, c.now()
	if m.read(now); m.readAt.IsZero() {
		return
	}
	part := float64(now.Sub(c.sampledAt)) / float64(now.Sub(since))
	m.reading.CPUMicroseconds -= int64(math.Round(part * float64(m.reading.CPUMicroseconds-before.CPUMicroseconds)))
	m.reading.RequestUnits -= int64(math.Round(part * float64(m.reading.RequestUnits-before.RequestUnits)))
	m.reading.OOMKills, m.readAt = before.OOMKills, c.sampledAt
}

// takeSample returns false if no time has passed since the last reading.
func (m *member) takeSample(now time.Time) (Sample, bool) {
	before, since := m.reading, m.readAt
	if m.read(now); m.readAt.IsZero() || since.IsZero() {
		return Sample{Missing: true}, true
	}
	after, millis := &m.reading, now.Sub(since).Milliseconds()
	return Sample{
		CPUMillis:   (after.CPUMicroseconds - before.CPUMicroseconds + millis/2) / max(1, millis),
		MemoryBytes: after.MemoryBytes, Tasks: after.Tasks,
		RequestUnits: after.RequestUnits - before.RequestUnits, OOMKills: after.OOMKills - before.OOMKills,
	}, millis > 0
}

func (m *member) read(now time.Time) {
	var answered bool
	if m.reading, answered = m.supervisor.Scrape(); answered {
		m.readAt = now
	} else {
		m.readAt = time.Time{}
	}
}

// unsettle follows a change to a tenant's pods.
func (c *Controller) unsettle(t *tenant) {
	t.steadyFrom = c.samples + 1
	for _, s := range t.seats {
		c.stir(s.pod)
	}
}

// scale reviews the tenants whose windows have changed. The others would get the same answer again.
func (c *Controller) scale() {
	for t := range each[*tenant](&c.toReview) {
		t.review.move(t, nil)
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
