// Package scheduling runs a scheduler in each cluster.
package scheduling

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// System is the schedulers of a world.
type System struct {
	clusters map[*world.Cluster]*cluster
}

type cluster struct {
	*world.Cluster
	options scheduler.Options
	names   *names
	started bool
	// running is the scheduler itself, and standby one that only makes trial
	// placements while that is stopped.
	running, standby instance
}

type instance struct {
	*scheduler.Scheduler
	stopped func() error
	stop    context.CancelFunc
}

func (i instance) live() bool { return i.Scheduler != nil && i.stopped() == nil }

// Install gives each cluster a scheduler.
func Install(w *world.World) (*System, error) {
	s := &System{clusters: map[*world.Cluster]*cluster{}}
	for _, in := range w.Clusters {
		section := in.Spec.Controllers.Scheduler
		config, err := section.Load(w.Scenario.Limits)
		if err != nil {
			return nil, err
		}
		for _, setting := range config.Ignored {
			w.Ignore("KubeSchedulerConfiguration field "+setting, section.Config.Written)
		}
		c := &cluster{Cluster: in, options: scheduler.Options{Config: config.Config, Observer: recorder{in}}, names: watchNames(in, config.Config)}
		s.clusters[in] = c
		in.AddController(world.Controller{Name: "scheduler", Settles: true, Run: c.run})
	}
	return s, nil
}

// AddPlugin adds a plugin to a cluster's scheduler. It may be called mid-run, so a
// system can wait until its subject appears.
func (s *System) AddPlugin(in *world.Cluster, factory scheduler.Factory) {
	c := s.clusters[in]
	factory = c.names.learnFrom(factory)
	c.options.Plugins = append(c.options.Plugins, factory)
	for _, each := range []instance{c.running, c.standby} {
		if each.live() {
			each.AddPlugin(factory)
		}
	}
}

// Trials makes trial placements in a cluster, even while its scheduler is stopped.
func (s *System) Trials(c *world.Cluster) scheduler.Trials { return s.clusters[c] }

// run starts over when a watch cannot be opened, as a crashed scheduler would.
func (c *cluster) run(ctx context.Context, env control.Env) error {
	// A real scheduler starts from a fresh list. Lagging watches show its
	// predecessor's last bindings only after the lag, so it waits that out.
	lag := time.Duration(c.World.Scenario.Backends.Kubernetes.CacheLag)
	for pause := time.Duration(0); ; pause = time.Second {
		if c.started && !env.Clock.Settling() {
			if err := env.Clock.Sleep(ctx, max(pause, lag+min(lag, time.Millisecond))); err != nil {
				return err
			}
		}
		c.started = true
		err := c.start(ctx, env, &c.running)
		if err == nil {
			if c.standby.live() {
				c.standby.stop()
			}
			err = c.running.Run(ctx)
			c.running.stop()
		}
		if status := apierrors.APIStatus(nil); !errors.As(err, &status) || env.Clock.Settling() {
			return err
		}
	}
}

func (c *cluster) start(ctx context.Context, env control.Env, into *instance) error {
	ctx, stop := context.WithCancel(ctx)
	made, err := scheduler.New(ctx, env, c.options)
	if err != nil {
		stop()
		return err
	}
	*into = instance{made, ctx.Err, stop}
	return nil
}

// Try implements scheduler.Trials.
func (c *cluster) Try(ctx context.Context, fn func(scheduler.Trial)) error {
	if c.running.live() {
		return c.running.Try(ctx, fn)
	}
	if !c.standby.live() {
		if err := c.start(ctx, c.Env(), &c.standby); err != nil {
			return err
		}
	}
	return c.standby.Try(ctx, fn)
}
