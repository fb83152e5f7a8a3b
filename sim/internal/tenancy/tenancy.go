// Package tenancy wires the tenant pool and its supervisors into each cluster. It
// plays the tenants' demand, and keeps the truth about how much of it is served.
package tenancy

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/tenantpool"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/fakes/supervisor"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/fleet"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/internal/usage"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// system is the part of one cluster.
type system struct {
	*world.Cluster
	census      *census.Cluster
	machines    *fleet.Cluster
	usage       *usage.Ledger
	supervisors *supervisor.Fake
	settings    scenarios.TenantPool
	setup       tenantpool.Setup

	tenants []*tenant
	byName  map[string]*tenant
	pods    map[string]*pod
	// resuming are the tenants that wait for their first pod.
	resuming map[*tenant]struct{}

	total    *account
	accounts *figures.Keyed[*account]
	lent     int
	anyBound bool
	// satisfied tells the census that the pool will not replace the pods evicted so far.
	satisfied func(heardUpTo time.Duration)

	// controller is the latest to start. It runs, and listens, until its context ends.
	controller *tenantpool.Controller
	running    context.Context
	listener   func(tenant string, busy bool)
}

// Install adds the pool to every cluster that has tenants or a tenantPool section.
func Install(w *world.World, pods *census.System, objects *intake.System, machines *fleet.System, used *usage.System) error {
	var problems []error
	for _, c := range w.Clusters {
		s := &system{
			Cluster: c, census: pods.Of(c), machines: machines.Of(c), usage: used.Of(c),
			byName: map[string]*tenant{}, pods: map[string]*pod{}, resuming: map[*tenant]struct{}{},
		}
		s.supervisors = supervisor.New(w.Kernel, c.Draws, w.Scenario.Backends.Supervisor.Config, c.Faults("supervisor", supervisor.Operations()))
		s.total = s.newAccount(c.Figures.At("tenants"))
		s.total.unfinished = s.waitsSoFar
		s.accounts = figures.NewKeyed(c.Figures.At("tenants", "byName"), s.newAccount)
		if c.Spec.HasTenantPool() {
			problems = append(problems, s.install(objects, used))
		}
	}
	return errors.Join(problems...)
}

func (s *system) install(objects *intake.System, used *usage.System) error {
	s.settings.SetDefaults()
	s.settings.Pod.SetDefaults()
	s.settings = *cmp.Or(s.Spec.Controllers.TenantPool, &s.settings)
	s.setup = tenantpool.Setup{Config: s.settings.Config, Gateway: s, Supervisors: s.supervisors, Observer: journal{s}}
	if err := s.makeTemplate(objects); err != nil {
		return cmp.Or(s.settings.Pod.Pos, s.Spec.Pos).Wrap(err)
	}
	if err := s.addTenants(used.Traces); err != nil {
		return err
	}
	s.warnOfSettings()
	s.observe()
	s.World.OnSettled(s.playDemand)
	s.World.AtEnd(s.checkAtEnd)
	s.World.AtEnd(s.warnIfNeverPlaced)
	s.Section(s.section)
	s.plot()
	if !s.settings.Off() {
		s.AddController(world.Controller{Name: "tenantPool", Settles: true, Run: func(ctx context.Context, env control.Env) error {
			s.controller, s.running, s.listener = tenantpool.New(env, s.setup), ctx, nil
			return s.controller.Run(ctx)
		}})
	}
	return nil
}

func (s *system) observe() {
	s.satisfied = s.census.Unstored(census.WorkloadID{Kind: scenarios.TenantPoolKind, Namespace: s.settings.Pod.Namespace, Name: poolName})
	pods := store.Of[corev1.Pod](s.Store)
	for _, stored := range pods.List() {
		s.seePod(nil, stored)
	}
	pods.Observe(s.seePod)
	s.census.OnServing(func(object *corev1.Pod, serving bool) {
		if p := s.podOf(object); p != nil {
			p.agent.SetUp(serving)
		}
	})
	s.usage.OnServed(func(object *corev1.Pod) {
		if p := s.podOf(object); p != nil {
			p.serve()
		}
	})
}

func (s *system) plot() {
	level := func(integral *figures.Integral, per float64) func() float64 {
		return func() float64 { return float64(integral.Level()) / per }
	}
	s.Plot("Pool pods", "pods", "on nodes", level(&s.total.sums[held], wholePod))
	s.Plot("Pool pods", "pods", "lent", func() float64 { return float64(s.lent) })
	s.Plot("Pool pods", "pods", "busy", level(&s.total.sums[busy], wholePod))
	for _, source := range resumeSources {
		count := s.total.resumesBy[source]
		s.Plot("Tenant resumes", "resumes so far", string(source), func() float64 { return float64(count.Value()) })
	}
	s.Plot("Tenant demand", "cores", "offered", level(&s.total.sums[offered], 1000))
	s.Plot("Tenant demand", "cores", "unserved", level(&s.total.sums[unserved], 1000))
}

func (s *system) now() time.Duration { return s.World.Kernel.Elapsed() }
