package loadcontrol

import (
	"fmt"

	"github.com/fleetsim/fleetsim/core/evictor"
	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/nodescore"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/usage"
	"github.com/fleetsim/fleetsim/sim/record"
)

// The entries of the scorer and the evictor. Relieved is about the pod, and the rest about the node.
const (
	AboveThreshold record.Kind = "load.aboveThreshold"
	BelowThreshold record.Kind = "load.belowThreshold"
	Relieved       record.Kind = "load.relieved"
	LeftAlone      record.Kind = "load.leftAlone"
)

// nodeLog is what became of a node that has been listed.
type nodeLog struct {
	cluster   *cluster
	ref       record.Ref
	evictions int
	// spared counts the rounds for each reason, and recorded holds the reasons that
	// the record has had since the node last crossed a threshold.
	spared   [evictor.Reasons]int
	recorded [evictor.Reasons]bool
}

type eviction struct {
	resource                                load.Resource
	nodeUsage, limit, podUsage, allocatable int64
	// outcome is the census's account of it, which goes on until the pod is replaced.
	outcome *census.Eviction
}

func (c *cluster) logOf(node string) *nodeLog {
	log := c.nodes[node]
	if log == nil {
		log = &nodeLog{cluster: c, ref: record.Node(node)}
		c.nodes[node] = log
	}
	return log
}

// Gauged implements nodescore.Observer.
func (c *cluster) Gauged(gauges nodescore.Gauges) { c.gauges = gauges }

// Crossed implements nodescore.Observer.
func (c *cluster) Crossed(node string, resource load.Resource, used nodescore.Number, above bool) {
	log, kind := c.logOf(node), BelowThreshold
	if above {
		kind, log.recorded = AboveThreshold, [evictor.Reasons]bool{}
	}
	c.Record(record.Entry{
		Kind: kind, Subject: log.ref, Reason: resource.String(),
		Amounts: []record.Amount{{Name: "usagePercent", Value: int64(units.Fraction(used) / units.Percent)}},
	})
}

// Listed implements evictor.Observer.
func (c *cluster) Listed(node string) evictor.NodeObserver { return c.logOf(node) }

// Spared implements evictor.NodeObserver.
func (log *nodeLog) Spared(why evictor.Reason) {
	if log.spared[why]++; !log.recorded[why] && isObstacle(why) {
		log.recorded[why] = true
		log.cluster.Record(record.Entry{Kind: LeftAlone, Subject: log.ref, Cause: log.ref, Reason: why.String(), Message: why.Explain()})
	}
}

// isObstacle is false for the waits that come with every relief.
func isObstacle(why evictor.Reason) bool { return why != evictor.TooBrief && why != evictor.Relieved }

// Evicted implements evictor.Observer.
func (c *cluster) Evicted(e evictor.Eviction) {
	log, all := c.logOf(e.Pod.Spec.NodeName), c.census.Evictions()
	for i := len(all) - 1; i >= 0 && all[i].At == c.now(); i-- {
		if all[i].Pod == e.Pod.Name && all[i].Namespace == e.Pod.Namespace {
			log.evictions++
			c.evictions = append(c.evictions, eviction{e.Resource, e.NodeUsage, e.Limit, e.PodUsage, e.Allocatable, all[i]})
			break
		}
	}
	unit := [...]string{"Millis", "Bytes"}[e.Resource]
	entry := record.Entry{
		Kind: Relieved, Subject: record.Pod(e.Pod.Namespace, e.Pod.Name), Cause: log.ref, Node: e.Pod.Spec.NodeName, Reason: e.Resource.String(),
		Message: fmt.Sprintf("the node was at %v%% %v against a threshold of %v%%, and the pod used %v%%",
			usage.Percent(e.NodeUsage, e.Allocatable), e.Resource, usage.Percent(e.Limit, e.Allocatable), usage.Percent(e.PodUsage, e.Allocatable)),
		Amounts: []record.Amount{{Name: "node" + unit, Value: e.NodeUsage}, {Name: "threshold" + unit, Value: e.Limit}, {Name: "pod" + unit, Value: e.PodUsage}},
	}
	if e.Candidate != "" {
		entry.Message += "; " + e.Candidate + " had room"
	}
	if id, ok := c.census.WorkloadOf(e.Pod); ok {
		entry.Workload = id.Key()
	}
	c.Record(entry)
}
