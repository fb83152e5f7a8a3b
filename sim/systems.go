package sim

import (
	"github.com/fleetsim/fleetsim/scenarios/traces"
	"github.com/fleetsim/fleetsim/sim/internal/autoscaling"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/clusterset"
	"github.com/fleetsim/fleetsim/sim/internal/fleet"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/internal/invariants"
	"github.com/fleetsim/fleetsim/sim/internal/loadcontrol"
	"github.com/fleetsim/fleetsim/sim/internal/podscaling"
	"github.com/fleetsim/fleetsim/sim/internal/replay"
	"github.com/fleetsim/fleetsim/sim/internal/scheduling"
	"github.com/fleetsim/fleetsim/sim/internal/tenancy"
	"github.com/fleetsim/fleetsim/sim/internal/tidb"
	"github.com/fleetsim/fleetsim/sim/internal/usage"
	"github.com/fleetsim/fleetsim/sim/internal/usercode"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// systems are those that a run asks questions of.
type systems struct {
	census     *census.System
	intake     *intake.System
	fleet      *fleet.System
	scheduling *scheduling.System
}

// install puts every system into the world, each after those that it needs. The
// report's sections come in the same order.
func install(w *world.World, options Options, users *usercode.Supervisor) (*systems, error) {
	pods := census.Install(w)
	for _, c := range w.Clusters {
		invariants.Install(c, &pods.Of(c).Requests)
	}
	objects, err := intake.Install(w, pods, intake.Release(options.Apply))
	if err != nil {
		return nil, err
	}
	defer objects.Finish()
	machines, err := fleet.Install(w, pods, objects)
	if err != nil {
		return nil, err
	}
	schedulers, err := scheduling.Install(w)
	if err != nil {
		return nil, err
	}
	autoscaling.Install(w, machines, schedulers)
	tidb.Install(w, pods, objects, schedulers)
	library := traces.NewLibrary(w.Scenario, w.Warn)
	if err := replay.Install(w, library, pods, objects, machines); err != nil {
		return nil, err
	}
	used, err := usage.Install(w, library, pods, objects, machines)
	if err != nil {
		return nil, err
	}
	if err := loadcontrol.Install(w, pods, objects, schedulers, used); err != nil {
		return nil, err
	}
	if err := tenancy.Install(w, pods, objects, machines, used); err != nil {
		return nil, err
	}
	podscaling.Install(w, objects, used)
	if err := clusterset.Install(w, pods, objects, machines); err != nil {
		return nil, err
	}
	if err := users.Install(w, objects, schedulers); err != nil {
		return nil, err
	}
	return &systems{census: pods, intake: objects, fleet: machines, scheduling: schedulers}, nil
}
