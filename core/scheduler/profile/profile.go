// Package profile holds the scheduler's settings, and makes them from a
// KubeSchedulerConfiguration.
package profile

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/fleetsim/fleetsim/core/control"
)

// Config is what one scheduler runs with. It is not changed once made.
type Config struct {
	// Profiles has the default one first. It takes the pods that name no other.
	Profiles []*Profile
	Backoff  control.Backoff
}

// Profile is the rules for the pods of one schedulerName.
type Profile struct {
	Name string
	// Runs tells which plugins filter, gate or preempt.
	Runs [pluginCount]bool
	// Weights is 0 for a plugin that does not score.
	Weights [pluginCount]int64

	Fit                   configv1.ScoringStrategy
	IgnoredResources      []string
	IgnoredResourceGroups []string
	Balanced              []configv1.ResourceSpec
	AddedAffinity         corev1.NodeAffinity
	// DefaultSpread is for pods that have no constraints of their own. SystemSpread
	// says that these are Kubernetes' own, which put up with missing labels.
	DefaultSpread []corev1.TopologySpreadConstraint
	SystemSpread  bool

	HardPodAffinityWeight              int64
	IgnorePreferredTermsOfExistingPods bool
	BindTimeout                        time.Duration
}

// Default is kube-scheduler without a configuration file.
func Default() Config {
	return Config{
		Profiles: []*Profile{New(corev1.DefaultSchedulerName)},
		Backoff:  control.Backoff{First: time.Second, Max: 10 * time.Second},
	}
}

// For returns the profile that takes pods with a schedulerName.
func (c Config) For(schedulerName string) *Profile {
	for _, p := range c.Profiles {
		if p.Name == schedulerName {
			return p
		}
	}
	return c.Profiles[0]
}

// New returns the default rules under a name.
func New(name string) *Profile {
	p := &Profile{
		Name:     name,
		Fit:      configv1.ScoringStrategy{Type: configv1.LeastAllocated, Resources: cpuAndMemory()},
		Balanced: cpuAndMemory(),
		DefaultSpread: []corev1.TopologySpreadConstraint{
			{TopologyKey: corev1.LabelHostname, MaxSkew: 3, WhenUnsatisfiable: corev1.ScheduleAnyway},
			{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: corev1.ScheduleAnyway},
		},
		SystemSpread:          true,
		HardPodAffinityWeight: 1,
		BindTimeout:           10 * time.Minute,
	}
	for id, plugin := range plugins {
		p.Runs[id], p.Weights[id] = true, plugin.weight
	}
	return p
}

func cpuAndMemory() []configv1.ResourceSpec {
	return []configv1.ResourceSpec{{Name: string(corev1.ResourceCPU), Weight: 1}, {Name: string(corev1.ResourceMemory), Weight: 1}}
}

// Ignores tells whether pods are placed without regard to an extended resource.
func (p *Profile) Ignores(name corev1.ResourceName) bool {
	group, _, extended := strings.Cut(string(name), "/")
	return extended && (slices.Contains(p.IgnoredResources, string(name)) || slices.Contains(p.IgnoredResourceGroups, group))
}
