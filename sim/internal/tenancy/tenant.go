package tenancy

import (
	"context"
	"time"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/tenantpool"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/traces"
	"github.com/fleetsim/fleetsim/sim/record"
)

// tenant is the truth about one tenant.
type tenant struct {
	system  *system
	spec    *scenarios.Tenant
	name    string
	ref     record.Ref
	account *account
	booked  levels

	curves [load.Resources]*traces.Curve
	demand load.Amounts
	seats  []*seat
	// hasTasks is what the gateway last said.
	hasTasks bool
	// paused is set from the pool's decision, though its pods take a moment to let go.
	paused bool
	// resume is how the one under way is being served, or empty if there is none.
	resume      tenantpool.Source
	resumeBegan time.Duration
}

// mostMillicores keeps the sums exact.
const mostMillicores = 1_000_000_000

// playDemand wakes each tenant only when its demand changes, after that instant's events.
func (s *system) playDemand() {
	k := s.World.Kernel
	for i, t := range s.tenants {
		rank := len(s.World.Scenario.Events) + 1 + i
		var step func()
		step = func() {
			if next := t.followCurves(); next != traces.Never {
				k.AtStart(next, rank, step)
			}
		}
		k.AtStart(0, rank, step)
	}
}

func (t *tenant) followCurves() (next time.Duration) {
	s, before := t.system, t.demand
	next = traces.Never
	for r, curve := range t.curves {
		if curve != nil {
			value, until := curve.At(s.now())
			t.demand[r], next = value, min(next, until)
		}
	}
	if s.total.sums[offered].Level()-before[load.CPU]+t.demand[load.CPU] > mostMillicores {
		s.World.Kernel.Fail(t.spec.Errorf("with tenant %s, demand is over a million cores; check its unit and scale", t.name))
		return traces.Never
	}
	if before[load.CPU] == 0 && t.demand[load.CPU] > 0 && t.resume == "" && (t.paused || len(t.seats) == 0) {
		t.beginResume()
	}
	if t.demand != before {
		t.spread()
		t.announce()
	}
	return next
}

// spread splits the tenant's demand evenly over its pods, to the last millicore.
func (t *tenant) spread() {
	next, pods := levels{offered: t.demand[load.CPU]}, int64(len(t.seats))
	if pods == 0 {
		next[unserved] = t.demand[load.CPU]
	}
	t.account.book(t.system.now(), &t.booked, next)
	for i, place := range t.seats {
		for r, amount := range t.demand {
			place.demand[r] = (amount + pods - 1 - int64(i)) / pods
		}
		place.pod.reload()
	}
}

// announce tells the pool of the tenant's tasks. The one that began a resume waits for its end.
func (t *tenant) announce() {
	s, hasTasks := t.system, t.demand[load.CPU] > 0 || t.resume != ""
	if hasTasks == t.hasTasks {
		return
	}
	if t.hasTasks = hasTasks; s.listener != nil && s.running.Err() == nil {
		s.listener(t.name, hasTasks)
	}
}

// Watch implements tenantpool.Gateway.
func (s *system) Watch(ctx context.Context, see func(tenant string, busy bool)) {
	s.running, s.listener = ctx, see
	for _, t := range s.tenants {
		if t.hasTasks {
			see(t.name, true)
		}
	}
}

// beginResume counts it as cold until the pool has found it something better.
func (t *tenant) beginResume() {
	s := t.system
	t.paused, t.resumeBegan, s.resuming[t] = false, s.now(), struct{}{}
	for _, a := range t.account.both() {
		a.resumes.Add(1)
	}
	t.classifyResume(tenantpool.Cold)
	s.Record(record.Entry{Kind: DemandArrived, Subject: t.ref, Amounts: []record.Amount{{Name: "cpuMillis", Value: t.demand[load.CPU]}}})
}

func (t *tenant) classifyResume(source tenantpool.Source) {
	switch source {
	case tenantpool.Found:
		source = tenantpool.Warm
	case tenantpool.Merged:
		source = tenantpool.Shared
	}
	if source == t.resume {
		return
	}
	for _, a := range t.account.both() {
		if a.resumesBy[source].Add(1); t.resume != "" {
			a.resumesBy[t.resume].Add(-1)
		}
	}
	t.resume = source
}

func (t *tenant) finishResume(source tenantpool.Source) (wait time.Duration) {
	t.classifyResume(source)
	wait, t.resume = t.system.now()-t.resumeBegan, ""
	delete(t.system.resuming, t)
	for _, a := range t.account.both() {
		a.waits.Add(wait)
		a.longestWait = max(a.longestWait, wait)
	}
	t.announce()
	return wait
}

func (t *tenant) waitSoFar() []time.Duration {
	if t.resume == "" {
		return nil
	}
	return []time.Duration{t.system.now() - t.resumeBegan}
}

// waitsSoFar are in no order.
func (s *system) waitsSoFar() (waits []time.Duration) {
	for t := range s.resuming {
		waits = append(waits, s.now()-t.resumeBegan)
	}
	return waits
}
