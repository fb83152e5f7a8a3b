package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// checkExplore refuses the names in the explore section that no run could have.
func (r *run) checkExplore() error {
	s, rules := r.world.Scenario, &r.world.Scenario.Explore
	var backends, controllers []string
	for _, backend := range r.world.Backends() {
		backends = append(backends, backend.Name)
	}
	for _, c := range r.world.Clusters {
		controllers = append(controllers, c.ControllerNames()...)
	}
	problems := slices.Concat(unknown("backend", rules.Backends, backends), unknown("running controller", rules.Controllers, controllers))
	for _, zone := range rules.Zones {
		problems = append(problems, r.matchesSomewhere(&scenarios.NodeSelector{Zone: zone}))
	}
	if nodes := &rules.Nodes; nodes.Pool != "" || nodes.Zone != "" || len(nodes.Labels) > 0 {
		problems = append(problems, r.matchesSomewhere(&scenarios.NodeSelector{Pool: nodes.Pool, Zone: nodes.Zone, Labels: nodes.Labels}))
	}
	for _, name := range rules.Nodes.Names {
		problems = append(problems, r.matchesSomewhere(&scenarios.NodeSelector{Names: []string{name}}))
	}
	for i, problem := range problems {
		if problem != nil {
			problems[i] = cmp.Or(rules.Pos, s.Pos).Wrap(fmt.Errorf("explore: %w", problem))
		}
	}
	return errors.Join(problems...)
}

func unknown(what string, written, valid []string) (problems []error) {
	valid = slices.Compact(slices.Sorted(slices.Values(valid)))
	for _, name := range written {
		if !slices.Contains(valid, name) {
			problems = append(problems, source.Unknown(what, name, valid))
		}
	}
	return problems
}

func (r *run) matchesSomewhere(selector *scenarios.NodeSelector) (err error) {
	for _, c := range r.world.Clusters {
		if err = r.systems.fleet.Of(c).Check(selector); err == nil {
			break
		}
	}
	return err
}
