package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/profile"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// pluginArgs is an item of a profile's pluginConfig.
type pluginArgs struct {
	Pos  `json:"-"`
	Name string `json:"name" required:"true"`
	Args Raw    `json:"args"`
}

func (a pluginArgs) applyTo(p *profile.Profile) error {
	plugin, err := findPlugin(a.Name)
	if err != nil {
		return a.Wrap(err)
	}
	switch plugin {
	case profile.NodeResourcesFit:
		return applyArgs(a, p, applyFit)
	case profile.NodeResourcesBalancedAllocation:
		return applyArgs(a, p, func(p *profile.Profile, args *configv1.NodeResourcesBalancedAllocationArgs) (err error) {
			p.Balanced, err = weighedResources(args.Resources, p.Balanced)
			return err
		})
	case profile.PodTopologySpread:
		return applyArgs(a, p, applySpread)
	case profile.InterPodAffinity:
		return applyArgs(a, p, applyPodAffinity)
	case profile.NodeAffinity:
		return applyArgs(a, p, func(p *profile.Profile, args *configv1.NodeAffinityArgs) error {
			p.AddedAffinity = *OrDefault(args.AddedAffinity)
			return nil
		})
	case profile.VolumeBinding:
		return applyArgs(a, p, func(p *profile.Profile, args *configv1.VolumeBindingArgs) error {
			if seconds := args.BindTimeoutSeconds; seconds != nil {
				p.BindTimeout = time.Duration(max(1, min(*seconds, 1<<31))) * time.Second
			}
			return nil
		})
	}
	return nil
}

func applyArgs[T any](a pluginArgs, p *profile.Profile, apply func(*profile.Profile, *T) error) error {
	args := new(T)
	if err := a.Args.Decode(args); err != nil {
		return err
	}
	if err := apply(p, args); err != nil {
		return a.Errorf("%s: %w", a.Name, err)
	}
	return nil
}

func applyFit(p *profile.Profile, args *configv1.NodeResourcesFitArgs) (err error) {
	p.IgnoredResources, p.IgnoredResourceGroups = args.IgnoredResources, args.IgnoredResourceGroups
	strategy := args.ScoringStrategy
	if strategy == nil {
		return nil
	}
	types := []string{string(configv1.LeastAllocated), string(configv1.MostAllocated), string(configv1.RequestedToCapacityRatio)}
	if !slices.Contains(types, string(strategy.Type)) {
		return source.Unknown("scoringStrategy type", string(strategy.Type), types)
	}
	if strategy.Resources, err = weighedResources(strategy.Resources, p.Fit.Resources); err != nil {
		return err
	}
	if p.Fit = *strategy; strategy.Type == configv1.RequestedToCapacityRatio {
		return checkCurve(OrDefault(strategy.RequestedToCapacityRatio).Shape)
	}
	return nil
}

func checkCurve(points []configv1.UtilizationShapePoint) error {
	if len(points) == 0 {
		return errors.New("requestedToCapacityRatio needs a shape with at least one point")
	}
	last := int32(-1)
	for _, point := range points {
		if point.Utilization <= last || point.Utilization > 100 || point.Score < 0 || point.Score > 10 {
			return errors.New("in a shape, utilization must rise within 0 to 100, and scores lie within 0 to 10")
		}
		last = point.Utilization
	}
	return nil
}

func weighedResources(written, defaults []configv1.ResourceSpec) ([]configv1.ResourceSpec, error) {
	if len(written) == 0 {
		return defaults, nil
	}
	for i, spec := range written {
		if written[i].Weight = cmp.Or(spec.Weight, 1); spec.Name == "" || spec.Weight < 0 || spec.Weight > 100 {
			return nil, fmt.Errorf("resource %q needs a name, and a weight from 1 to 100", spec.Name)
		}
	}
	return written, nil
}

func applySpread(p *profile.Profile, args *configv1.PodTopologySpreadArgs) error {
	switch args.DefaultingType {
	case "", configv1.SystemDefaulting:
		if len(args.DefaultConstraints) > 0 {
			return errors.New("defaultConstraints need defaultingType: List")
		}
		return nil
	case configv1.ListDefaulting:
	default:
		return source.Unknown("defaultingType", string(args.DefaultingType), []string{string(configv1.SystemDefaulting), string(configv1.ListDefaulting)})
	}
	for _, c := range args.DefaultConstraints {
		if c.MaxSkew < 1 || c.TopologyKey == "" || c.LabelSelector != nil || c.WhenUnsatisfiable != corev1.DoNotSchedule && c.WhenUnsatisfiable != corev1.ScheduleAnyway {
			return errors.New("a default constraint has a topologyKey, a maxSkew from 1, whenUnsatisfiable (DoNotSchedule or ScheduleAnyway) and no labelSelector")
		}
	}
	p.DefaultSpread, p.SystemSpread = args.DefaultConstraints, false
	return nil
}

func applyPodAffinity(p *profile.Profile, args *configv1.InterPodAffinityArgs) error {
	p.IgnorePreferredTermsOfExistingPods = args.IgnorePreferredTermsOfExistingPods
	if weight := args.HardPodAffinityWeight; weight != nil {
		if p.HardPodAffinityWeight = int64(*weight); *weight < 0 || *weight > 100 {
			return errors.New("hardPodAffinityWeight must be from 0 to 100")
		}
	}
	return nil
}
