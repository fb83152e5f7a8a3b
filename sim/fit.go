package sim

import (
	"context"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/fit"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Candidate is the pod that Fit makes copies of.
type Candidate struct {
	// File, or else Text, holds a Pod or an object with a pod template.
	File string
	Text []byte
	// Workload, as [[KIND/]NS/]NAME, picks one of several there. Without either it
	// picks one of the cluster's.
	Workload string
}

// Fit runs a scenario, and then places copies of a pod until the scheduler finds
// no node. Nothing is preempted and no node is added. Options.Apply gives the
// cluster, and the namespace of a pod that names none.
func Fit(ctx context.Context, scenario *scenarios.Scenario, options Options, candidate Candidate) (*record.Fit, error) {
	var result *record.Fit
	err := withWorld(ctx, scenario, options, func(r *run) error {
		c, err := r.world.Cluster(options.Apply.Cluster)
		if err != nil {
			return err
		}
		template, err := r.systems.intake.Template(c, intake.Candidate(candidate), options.Apply.Namespace)
		if err != nil {
			return err
		}
		if err := r.play(ctx); err != nil {
			return err
		}
		item, err := template()
		if err != nil {
			return err
		}
		result, err = fit.Count(ctx, c, r.systems.scheduling.Trials(c), item)
		return err
	})
	return result, err
}
