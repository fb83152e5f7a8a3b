package loadcontrol

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/evictor"
	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/sim/internal/usage"
	"github.com/fleetsim/fleetsim/sim/record"
)

func (c *cluster) section() record.Section {
	section := record.Section{Name: "load", Title: "Load eviction"}
	if !c.scoring {
		c.warnOfIdleness()
		return section
	}
	hot := c.hotNodes()
	section.Findings = append([]string{c.evictionFinding(hot)}, c.leftAloneFindings(hot)...)
	section.Tables = []record.Table{c.evictionTable(), c.nodeTable(hot), leftAloneTable(hot)}
	return section
}

// warnOfIdleness waits for the end of a run, as a NodeScore may be applied during it.
func (c *cluster) warnOfIdleness() {
	switch sections := c.Spec.Controllers; {
	case c.World.Kernel.Settling():
	case sections.NodeScorer != nil:
		c.Warn("nodeScorer has neither cpu nor memory, so scoring is off; add one, such as cpu: {weight: 1, evictThreshold: 0.8}")
	case sections.Evictor != nil && !c.evictor.Off():
		c.Warn("the evictor did nothing, as it acts on the node scorer's lists; add nodeScorer: {cpu: {evictThreshold: 0.8}}")
	}
}

type hotNode struct {
	nodeLog
	name string
	// above is by its true usage, where the lists go by samples.
	above [load.Resources]time.Duration
}

func (n *hotNode) longest() time.Duration { return max(n.above[load.CPU], n.above[load.Memory]) }

// hotNodes lists those that were above a threshold or listed, the longest first.
func (c *cluster) hotNodes() []hotNode {
	above := c.ledger.AboveThreshold()
	names := slices.AppendSeq(slices.Collect(maps.Keys(above)), maps.Keys(c.nodes))
	slices.Sort(names)
	var hot []hotNode
	for _, name := range slices.Compact(names) {
		hot = append(hot, hotNode{*cmp.Or(c.nodes[name], &nodeLog{}), name, above[name]})
	}
	slices.SortStableFunc(hot, func(a, b hotNode) int { return cmp.Compare(b.longest(), a.longest()) })
	return hot
}

// whyLeftAlone is the obstacle that the evictor met most often on a node, if any.
func (c *cluster) whyLeftAlone(n *hotNode) string {
	why, most := evictor.TooBrief, 0
	for reason, rounds := range n.spared {
		if rounds > most && isObstacle(evictor.Reason(reason)) {
			why, most = evictor.Reason(reason), rounds
		}
	}
	switch {
	case most > 0:
		return why.Explain()
	case n.evictions > 0:
		return ""
	case n.ref == "":
		return "the scorer never listed it: its samples did not show the load, or it is not scored"
	case c.evictor.Off():
		return "the evictor is off"
	case n.spared[evictor.Relieved] > 0:
		return evictor.Relieved.Explain()
	}
	return why.Explain()
}

func (c *cluster) evictionFinding(hot []hotNode) string {
	if len(hot) == 0 {
		return "No node went above an eviction threshold."
	}
	repeats := 0
	for _, e := range c.evictions {
		if e.outcome.Repeat {
			repeats++
		}
	}
	finding := fmt.Sprintf("%s went above a threshold; %s did longest, for %s. The evictor moved %s",
		record.Counted(len(hot), "node"), hot[0].name, record.FormatSeconds(hot[0].longest().Seconds()), record.Counted(len(c.evictions), "pod"))
	if repeats > 0 {
		finding += fmt.Sprintf(", %d of them again within the hour", repeats)
	}
	return finding + "."
}

func (c *cluster) leftAloneFindings(hot []hotNode) (findings []string) {
	const most = 3
	for _, n := range hot {
		if n.evictions == 0 && len(findings) < most {
			findings = append(findings, fmt.Sprintf("%s was left alone because %s.", n.name, c.whyLeftAlone(&n)))
		}
	}
	return findings
}

func (c *cluster) evictionTable() record.Table {
	table := record.Table{Name: "load-evictions", Title: "Evictions for load", Columns: []string{
		"atSeconds", "pod", "resource", "nodePercent", "thresholdPercent", "podPercent", "from", "to", "downtimeSeconds", "repeat",
	}}
	for _, e := range c.evictions {
		percent := func(amount int64) record.Value { return record.Float(usage.Percent(amount, e.allocatable)) }
		o := e.outcome
		table.Add(record.Seconds(o.At), record.Text(o.Namespace+"/"+o.Pod), record.Text(e.resource.String()),
			percent(e.nodeUsage), percent(e.limit), percent(e.podUsage),
			record.Text(o.Node), record.Text(o.Destination), record.Seconds(o.Downtime(c.now())), record.Bool(o.Repeat))
	}
	return table
}

func (c *cluster) nodeTable(hot []hotNode) record.Table {
	table := record.Table{Name: "hot-nodes", Title: "Time above the threshold", Columns: []string{
		"node", "cpuSeconds", "memorySeconds", "evictions", "leftAloneBecause",
	}}
	for _, n := range hot {
		table.Add(record.Text(n.name), record.Seconds(n.above[load.CPU]), record.Seconds(n.above[load.Memory]),
			record.Int(n.evictions), record.Text(c.whyLeftAlone(&n)))
	}
	return table
}

func leftAloneTable(hot []hotNode) record.Table {
	table := record.Table{Name: "left-alone", Title: "Rounds in which a listed node lost no pod", Columns: []string{"node", "reason", "rounds"}}
	for _, n := range hot {
		for why, rounds := range n.spared {
			if rounds > 0 {
				table.Add(record.Text(n.name), record.Text(evictor.Reason(why).String()), record.Int(rounds))
			}
		}
	}
	return table
}
