package scenarios

import (
	"errors"

	"github.com/fleetsim/fleetsim/core/evictor"
	"github.com/fleetsim/fleetsim/core/nodescore"
	"github.com/fleetsim/fleetsim/fakes/metrics"
)

// UsageRule says what some pods use, or what some nodes use beside their pods.
// For each resource, the last rule that gives it for a pod or node wins.
type UsageRule struct {
	Pos `json:"-"`
	// Workload is [[KIND/]NS/]NAME. The name of a workload with copies means them all.
	Workload string        `json:"workload"`
	Pods     *PodSelector  `json:"pods"`
	Nodes    *NodeSelector `json:"nodes"`
	// CPU and Memory may be percentages: of a pod's request, or a node's allocatable.
	CPU    *Trace `json:"cpu"`
	Memory *Trace `json:"memory"`
	// Shared makes the value a workload's demand, split over its ready pods.
	Shared bool  `json:"shared"`
	Match  Match `json:"match"`
}

// PodSelector picks the pods that meet all that it gives; an empty one, every pod.
type PodSelector struct {
	Namespace string            `json:"namespace"`
	Labels    map[string]string `json:"labels"`
}

// Match names the labels of a trace that say whose each series is.
type Match struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Workload  string `json:"workload"`
	Node      string `json:"node"`
}

// Validate wants one subject, and something for it to use.
func (r *UsageRule) Validate() error {
	subjects := countTrue(r.Workload != "", r.Pods != nil, r.Nodes != nil)
	matches := countTrue(r.Match.Pod != "", r.Match.Workload != "", r.Match.Node != "")
	switch {
	case subjects > 1:
		return errors.New("give only one of workload, pods and nodes")
	case matches > 1 || matches == 0 && r.Match.Namespace != "":
		return errors.New("match takes one of pod, workload and node, and perhaps namespace")
	case subjects+matches == 0:
		return errors.New("say whose usage this is: workload: NAME, pods: {} or nodes: {}")
	case r.CPU == nil && r.Memory == nil:
		return errors.New("a usage rule needs cpu or memory")
	case matches+subjects == 2 && (r.Nodes != nil) != (r.Match.Node != ""):
		return errors.New("match by node goes with nodes, and match by pod or workload with workload or pods")
	case r.Shared && (r.IsBackground() || r.Match.Pod != ""):
		return errors.New("shared splits a workload's demand over its pods, so it goes with neither nodes nor match by pod")
	}
	return nil
}

// IsBackground tells whether the rule is for nodes.
func (r *UsageRule) IsBackground() bool { return r.Nodes != nil || r.Match.Node != "" }

func countTrue(facts ...bool) (count int) {
	for _, fact := range facts {
		if fact {
			count++
		}
	}
	return count
}

// NodeScorer creates a NodeScore object with its cpu and memory, and says how the
// scorer works.
type NodeScorer struct {
	Switch
	nodescore.Spec
	nodescore.Config
}

// Evictor holds the evictor's safeguards.
type Evictor struct {
	Switch
	evictor.Config
}

// MetricsBackend says how usage is sampled.
type MetricsBackend struct{ metrics.Config }

// FreezeMetrics keeps the last samples of some nodes and their pods, which then age.
type FreezeMetrics struct {
	NodeSelector
	Lasting
}
