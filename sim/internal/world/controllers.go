package world

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/kernel"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Controller is a piece of control logic in a cluster.
type Controller struct {
	// Name is its key under controllers, by which restartController finds it. It
	// is also what Kernel.Running says while it runs.
	Name string
	// Settles makes it run while time 0 is being built. Others start afterwards.
	Settles bool
	// Run builds the controller from nothing and runs it until ctx ends. It is
	// called again after each restart.
	Run func(ctx context.Context, env control.Env) error
}

type running struct {
	Controller
	cluster *Cluster
	process *kernel.Process
	holds   int // it runs when nothing holds it down
}

// AddController starts a controller, now or when the world has settled.
func (c *Cluster) AddController(controller Controller) {
	r := &running{Controller: controller, cluster: c}
	c.controllers = append(c.controllers, r)
	if controller.Settles || !c.World.Kernel.Settling() {
		r.start()
	} else {
		c.World.OnSettled(r.start)
	}
	for _, o := range c.outages {
		o.hold(r)
	}
}

func (r *running) start() {
	k := r.cluster.World.Kernel
	r.process = k.Start(r.Name, func(ctx context.Context) {
		if ctx.Err() != nil {
			return
		}
		if err := r.Run(ctx, r.cluster.Env()); err != nil && ctx.Err() == nil {
			k.Fail(fmt.Errorf("%s: %w", r.Name, err))
		}
	})
}

func (r *running) hold(cause record.Ref) (release func()) {
	entry := record.Entry{Kind: record.ControllerDown, Subject: record.Ref("controller/" + r.Name), Cause: cause}
	if r.holds++; r.holds == 1 {
		r.process.Stop()
		r.cluster.Record(entry)
	}
	return func() {
		if r.holds--; r.holds == 0 {
			entry.Kind = record.ControllerUp
			r.cluster.Record(entry)
			r.start()
		}
	}
}

// ControllerNames lists the controllers that run in the cluster.
func (c *Cluster) ControllerNames() []string {
	names := make([]string, len(c.controllers))
	for i, r := range c.controllers {
		names[i] = r.Name
	}
	return names
}

func prepareRestart(e *Event, restart *scenarios.RestartController) (Effect, error) {
	c, err := e.Cluster()
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(c.controllers, func(r *running) bool { return strings.EqualFold(r.Name, restart.Name) })
	if at < 0 {
		return nil, source.Unknown("running controller", restart.Name, c.ControllerNames())
	}
	return func() error {
		e.UndoAfter(&restart.For, c.controllers[at].hold(e.Ref()))
		return nil
	}, nil
}
