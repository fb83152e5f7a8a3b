package profile

// Plugin is one of kube-scheduler's own plugins.
type Plugin int

// The plugins of the default profile.
const (
	SchedulingGates Plugin = iota
	PrioritySort
	NodeUnschedulable
	NodeName
	TaintToleration
	NodeAffinity
	NodePorts
	NodeResourcesFit
	VolumeRestrictions
	NodeVolumeLimits
	VolumeBinding
	VolumeZone
	PodTopologySpread
	InterPodAffinity
	DynamicResources
	DefaultPreemption
	NodeResourcesBalancedAllocation
	ImageLocality
	DefaultBinder
	pluginCount
)

// plugins gives each its name, and its default weight if it scores.
var plugins = [pluginCount]struct {
	name   string
	weight int64
}{
	SchedulingGates:                 {"SchedulingGates", 0},
	PrioritySort:                    {"PrioritySort", 0},
	NodeUnschedulable:               {"NodeUnschedulable", 0},
	NodeName:                        {"NodeName", 0},
	TaintToleration:                 {"TaintToleration", 3},
	NodeAffinity:                    {"NodeAffinity", 2},
	NodePorts:                       {"NodePorts", 0},
	NodeResourcesFit:                {"NodeResourcesFit", 1},
	VolumeRestrictions:              {"VolumeRestrictions", 0},
	NodeVolumeLimits:                {"NodeVolumeLimits", 0},
	VolumeBinding:                   {"VolumeBinding", 0},
	VolumeZone:                      {"VolumeZone", 0},
	PodTopologySpread:               {"PodTopologySpread", 2},
	InterPodAffinity:                {"InterPodAffinity", 2},
	DynamicResources:                {"DynamicResources", 0},
	DefaultPreemption:               {"DefaultPreemption", 0},
	NodeResourcesBalancedAllocation: {"NodeResourcesBalancedAllocation", 1},
	ImageLocality:                   {"ImageLocality", 1},
	DefaultBinder:                   {"DefaultBinder", 0},
}

func (p Plugin) String() string { return plugins[p].name }

// Plugins lists them all.
func Plugins() []Plugin {
	all := make([]Plugin, pluginCount)
	for i := range all {
		all[i] = Plugin(i)
	}
	return all
}
