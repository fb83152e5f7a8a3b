package tenancy

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/tenantpool"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/fakes/supervisor"
	"github.com/fleetsim/fleetsim/sim/kernel"
	"github.com/fleetsim/fleetsim/sim/record"
)

// pod is the truth about one pod of the pool. It is its supervisor's engine.
type pod struct {
	system *system
	object *corev1.Pod
	ref    record.Ref
	agent  *supervisor.Agent
	seats  []*seat
	// released names the tenants that have given it up and are not off it yet.
	released []string

	// placed is set while it takes room on a node, and driven once its usage follows its tenants.
	placed, driven bool
	// price is its share of its node's, in millionths of a dollar an hour.
	price    int64
	unpriced bool
	booked   levels

	demand load.Amounts
	tasks  int64
	// cpuMillis has been served since then, and cpuMicros was used before.
	cpuMillis, cpuMicros int64
	since                time.Duration
	oomKills             int64
	// nextKill is active while its tenants want more memory than it has.
	nextKill *kernel.Timer
}

// seat is a tenant that a pod really serves.
type seat struct {
	tenant *tenant
	pod    *pod
	demand load.Amounts
	booked levels
}

func (s *system) podOf(object *corev1.Pod) *pod {
	if p := s.pods[object.Name]; p != nil && p.object.UID == object.UID {
		return p
	}
	return nil
}

func (s *system) seePod(old, object *corev1.Pod) {
	if !s.setup.Owns(object) {
		if s.setup.Owns(old) {
			s.supervisors.Remove(old.Name)
			s.pods[old.Name].place(false)
			delete(s.pods, old.Name)
		}
		return
	}
	p := s.pods[object.Name]
	if p == nil {
		p = &pod{system: s, object: object, ref: record.Pod(object.Namespace, object.Name)}
		s.pods[object.Name], p.agent = p, s.supervisors.Add(object.Name, p)
		p.agent.SetUp(s.census.Serving(object))
	}
	p.object = object
	p.place(object.Spec.NodeName != "" && !podkind.Finished(object))
	if !p.driven {
		p.driven = s.usage.Demand(object, load.Amounts{})
	}
}

func (p *pod) place(placed bool) {
	if placed == p.placed {
		return
	}
	s := p.system
	if p.placed = placed; placed {
		s.anyBound = true
		s.total.pods.Add(1)
		p.setPrice()
	} else {
		s.total.pods.Add(-1)
	}
	p.serve()
}

// setPrice charges for the larger of the pod's shares of its node's CPU and memory.
func (p *pod) setPrice() {
	s, name := p.system, p.object.Spec.NodeName
	price, priced := s.machines.Price(name)
	node := store.Of[corev1.Node](s.Store).Get("", name)
	if !priced || node == nil {
		p.unpriced, s.total.unpriced = true, true
		return
	}
	var share float64
	requests := load.Requests(p.object)
	for r, allocatable := range load.AmountsOf(node.Status.Allocatable) {
		share = max(share, float64(requests[r])/float64(max(1, allocatable)))
	}
	p.price = int64(price.USD() * min(share, 1) * 1e6)
}

// Started implements supervisor.Engine.
func (p *pod) Started(name string) {
	t := p.system.byName[name]
	place := &seat{tenant: t, pod: p}
	if t.seats, p.seats = append(t.seats, place), append(p.seats, place); len(p.seats) == 1 {
		p.system.lent++
	}
	t.account.pods.Add(1)
	t.account.unpriced = t.account.unpriced || p.unpriced
	t.spread()
	p.checkTenants()
}

// Stopped implements supervisor.Engine.
func (p *pod) Stopped(name string, asked bool) {
	t := p.system.byName[name]
	place := p.seats[slices.IndexFunc(p.seats, func(other *seat) bool { return other.tenant == t })]
	isIt := func(other *seat) bool { return other == place }
	if t.seats, p.seats = slices.DeleteFunc(t.seats, isIt), slices.DeleteFunc(p.seats, isIt); len(p.seats) == 0 {
		p.system.lent--
	}
	t.account.pods.Add(-1)
	t.account.book(p.system.now(), &place.booked, levels{})
	p.reload()
	t.spread()
	p.checkRelease(name, asked)
	p.checkTenants()
}

// Read implements supervisor.Engine.
func (p *pod) Read() tenantpool.Reading {
	micros := p.cpuMicrosAt(p.system.now())
	return tenantpool.Reading{
		CPUMicroseconds: micros, RequestUnits: micros / microsPerRequestUnit, OOMKills: p.oomKills, MemoryBytes: p.demand[load.Memory], Tasks: p.tasks,
	}
}

// microsPerRequestUnit is TiDB's rate for CPU: a request unit for every 3 ms.
const microsPerRequestUnit = 3000

func (p *pod) cpuMicrosAt(now time.Duration) int64 {
	return p.cpuMicros + p.cpuMillis*(now-p.since).Microseconds()/1000
}

// reload follows a change in what the pod's tenants want of it.
func (p *pod) reload() {
	s, size := p.system, p.system.setup.Size
	p.demand, p.tasks = load.Amounts{}, 0
	for _, place := range p.seats {
		p.demand.Add(place.demand, +1)
		p.tasks += min(1, place.demand[load.CPU])
	}
	used := load.Amounts{min(p.demand[load.CPU], size[load.CPU]), min(p.demand[load.Memory], size[load.Memory])}
	if p.demand[load.Memory] <= size[load.Memory] {
		p.nextKill.Stop()
	} else if used[load.CPU] = 0; !p.nextKill.Active() {
		// Other pods that the tenant gets at this instant may yet take part of the load.
		p.nextKill = s.World.Kernel.After(time.Millisecond, p.kill)
	}
	s.usage.Demand(p.object, used)
	p.serve()
}

// kill ends the engine for want of memory. The supervisor starts it again, to the same end.
func (p *pod) kill() {
	const restartTakes = 10 * time.Second
	s := p.system
	p.oomKills++
	p.agent.Changed()
	s.total.oomKills.Add(1)
	for _, place := range p.seats {
		place.tenant.account.oomKills.Add(1)
		s.Record(record.Entry{
			Kind: OOMKilled, Subject: place.tenant.ref,
			Message: fmt.Sprintf("the tenants of %s want %dMi of its %dMi", p.object.Name, p.demand[load.Memory]>>20, s.setup.Size[load.Memory]>>20),
		})
	}
	p.nextKill = s.World.Kernel.After(restartTakes, p.kill)
}

// serve divides the CPU that the pod gets among its tenants, in proportion to their demand.
func (p *pod) serve() {
	s, now := p.system, p.system.now()
	p.cpuMicros, p.since = p.cpuMicrosAt(now), now
	p.cpuMillis = min(s.usage.Served(p.object), p.demand[load.CPU])
	p.agent.Changed()
	var own levels
	if p.placed {
		own = levels{held: wholePod, busy: wholePod * min(1, p.demand[load.CPU]), spend: p.price}
	}
	s.total.book(now, &p.booked, own)
	left, wanted, tenants := p.cpuMillis, p.demand[load.CPU], int64(len(p.seats))
	for _, place := range p.seats {
		demand := place.demand[load.CPU]
		got := left * demand / max(1, wanted)
		left, wanted = left-got, wanted-demand
		place.tenant.account.book(now, &place.booked, levels{
			served: got, unserved: demand - got, crowdedOut: max(0, p.servedAlone(place)-got),
			held: wholePod / tenants, busy: wholePod / tenants * min(1, demand), spend: p.price / tenants,
		})
	}
}

// servedAlone is what a tenant would get if it had the pod to itself, on a node as busy as now.
func (p *pod) servedAlone(place *seat) int64 {
	size := p.system.setup.Size
	most := min(place.demand[load.CPU], size[load.CPU])
	switch {
	case place.demand[load.Memory] > size[load.Memory] || most == 0:
		return 0
	case p.demand[load.Memory] > size[load.Memory]:
		return most
	case p.demand[load.CPU] <= size[load.CPU]:
		return 0 // it lacks nothing that the pod could give
	}
	return most * p.cpuMillis / size[load.CPU]
}
