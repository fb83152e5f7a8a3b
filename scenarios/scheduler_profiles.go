package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/profile"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// schedulerFile is a KubeSchedulerConfiguration. Its Raw parts have no bearing on placement.
type schedulerFile struct {
	Pos        `json:"-"`
	APIVersion string `json:"apiVersion" required:"true" enum:"kubescheduler.config.k8s.io/v1"`
	Kind       string `json:"kind"`

	Profiles                 []schedulerProfile `json:"profiles"`
	PercentageOfNodesToScore int                `json:"percentageOfNodesToScore"`
	PodInitialBackoffSeconds int32              `json:"podInitialBackoffSeconds"`
	PodMaxBackoffSeconds     int32              `json:"podMaxBackoffSeconds"`
	Extenders                []Raw              `json:"extenders"`

	Parallelism               Raw `json:"parallelism"`
	LeaderElection            Raw `json:"leaderElection"`
	ClientConnection          Raw `json:"clientConnection"`
	EnableProfiling           Raw `json:"enableProfiling"`
	EnableContentionProfiling Raw `json:"enableContentionProfiling"`
	DelayCacheUntilActive     Raw `json:"delayCacheUntilActive"`
}

type schedulerProfile struct {
	Pos                      `json:"-"`
	SchedulerName            string               `json:"schedulerName"`
	PercentageOfNodesToScore int                  `json:"percentageOfNodesToScore"`
	Plugins                  map[string]pluginSet `json:"plugins"`
	PluginConfig             []pluginArgs         `json:"pluginConfig"`
}

type pluginSet struct {
	Pos      `json:"-"`
	Enabled  []pluginEntry `json:"enabled"`
	Disabled []pluginEntry `json:"disabled"`
}

type pluginEntry struct {
	Pos    `json:"-"`
	Name   string `json:"name" required:"true"`
	Weight int32  `json:"weight"`
}

var extensionPoints = []string{
	"multiPoint", "preEnqueue", "queueSort", "preFilter", "filter", "postFilter", "preScore", "score",
	"reserve", "permit", "preBind", "bind", "postBind",
}

// absentPlugins are in other releases' default profiles. Disabling one changes nothing here.
var absentPlugins = []string{
	"SelectorSpread", "EBSLimits", "GCEPDLimits", "AzureDiskLimits", "CinderLimits", "NodeDeclaredFeatures", "GangScheduling",
}

func (f *schedulerFile) SetDefaults() {
	backoff := profile.Default().Backoff
	f.PodInitialBackoffSeconds, f.PodMaxBackoffSeconds = int32(backoff.First/time.Second), int32(backoff.Max/time.Second)
}

func (f *schedulerFile) config() (SchedulerConfig, error) {
	made := SchedulerConfig{Config: profile.Default()}
	if f.PodInitialBackoffSeconds < 1 || f.PodMaxBackoffSeconds < f.PodInitialBackoffSeconds {
		return made, f.Errorf("podInitialBackoffSeconds must be at least 1, and podMaxBackoffSeconds at least that")
	}
	made.Backoff.First, made.Backoff.Max = time.Duration(f.PodInitialBackoffSeconds)*time.Second, time.Duration(f.PodMaxBackoffSeconds)*time.Second
	if len(f.Extenders) > 0 {
		made.Ignored = append(made.Ignored, "extenders")
	}
	partial, seen := f.PercentageOfNodesToScore%100 != 0, map[string]bool{}
	for _, written := range f.Profiles {
		name := cmp.Or(written.SchedulerName, corev1.DefaultSchedulerName)
		if seen[name] || written.SchedulerName == "" && len(f.Profiles) > 1 {
			return made, written.Errorf("each profile needs a schedulerName of its own")
		}
		seen[name], partial = true, partial || written.PercentageOfNodesToScore%100 != 0
		p, err := written.profile(name)
		if err != nil {
			return made, err
		}
		if name == corev1.DefaultSchedulerName {
			made.Profiles[0] = p
		} else {
			made.Profiles = append(made.Profiles, p)
		}
	}
	if partial {
		made.Ignored = append(made.Ignored, "percentageOfNodesToScore")
	}
	return made, nil
}

func (s *schedulerProfile) profile(name string) (*profile.Profile, error) {
	for _, point := range slices.Sorted(maps.Keys(s.Plugins)) {
		if err := s.Plugins[point].check(point); err != nil {
			return nil, err
		}
	}
	p := profile.New(name)
	for _, plugin := range profile.Plugins() {
		on, weight := s.Plugins["multiPoint"].apply(plugin, true, p.Weights[plugin])
		p.Runs[plugin], _ = s.Plugins[mainPoint(plugin)].apply(plugin, on, 0)
		if scores, weight := s.Plugins["score"].apply(plugin, on, weight); scores && p.Weights[plugin] > 0 {
			p.Weights[plugin] = weight
		} else {
			p.Weights[plugin] = 0
		}
	}
	for _, needed := range []profile.Plugin{profile.PrioritySort, profile.DefaultBinder} {
		if !p.Runs[needed] {
			return nil, s.Errorf("profile %s has no %s plugin, so kube-scheduler would not start; enable %v", name, mainPoint(needed), needed)
		}
	}
	if !p.Runs[profile.NodeResourcesFit] {
		return nil, s.Errorf("profile %s does not filter by NodeResourcesFit, and kubelets that turn pods away are not simulated; enable it", name)
	}
	var problems []error
	for _, args := range s.PluginConfig {
		problems = append(problems, args.applyTo(p))
	}
	return p, errors.Join(problems...)
}

// mainPoint is where a plugin does its work, apart from scoring.
func mainPoint(plugin profile.Plugin) string {
	switch plugin {
	case profile.SchedulingGates:
		return "preEnqueue"
	case profile.PrioritySort:
		return "queueSort"
	case profile.DefaultPreemption:
		return "postFilter"
	case profile.DefaultBinder:
		return "bind"
	}
	return "filter"
}

// apply gives a plugin's state after this set. Naming one without a weight makes that 1.
func (s pluginSet) apply(plugin profile.Plugin, on bool, weight int64) (bool, int64) {
	for _, entry := range s.Enabled {
		if entry.Name == plugin.String() {
			return true, int64(max(entry.Weight, 1))
		}
	}
	return on && !slices.ContainsFunc(s.Disabled, func(e pluginEntry) bool { return e.Name == "*" || e.Name == plugin.String() }), weight
}

func (s pluginSet) check(point string) error {
	if !slices.Contains(extensionPoints, point) {
		return s.Wrap(source.Unknown("extension point", point, extensionPoints))
	}
	for _, entry := range s.Enabled {
		if _, err := findPlugin(entry.Name); err != nil {
			return entry.Wrap(err)
		}
		if entry.Weight < 0 {
			return entry.Errorf("the weight of %s must not be negative", entry.Name)
		}
	}
	for _, entry := range s.Disabled {
		if _, err := findPlugin(entry.Name); err != nil && entry.Name != "*" && !slices.Contains(absentPlugins, entry.Name) {
			return entry.Wrap(err)
		}
	}
	return nil
}

func findPlugin(name string) (profile.Plugin, error) {
	var names []string
	for _, plugin := range profile.Plugins() {
		if names = append(names, plugin.String()); plugin.String() == name {
			return plugin, nil
		}
	}
	return 0, fmt.Errorf("%w Only kube-scheduler's own plugins are simulated; take any other out of the file", source.Unknown("scheduler plugin", name, names))
}
