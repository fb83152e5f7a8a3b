package usage

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Model adds usage to the report and its charts. While every pod just uses what it
// requests and nothing reads that, they would say nothing new.
func (l *Ledger) Model() {
	if l.modelled {
		return
	}
	l.modelled = true
	c := l.cluster
	c.Plot("CPU usage", "cores", "used", func() float64 { return float64(l.used[load.CPU]) / 1000 })
	c.Plot("CPU usage", "cores", "unserved", func() float64 { return float64(l.unserved.Level()) / 1000 })
	c.Plot("CPU usage", "cores", "allocatable", func() float64 { return float64(l.allocatable[load.CPU]) / 1000 })
	c.Plot("Memory usage", "GiB", "used", func() float64 { return float64(l.used[load.Memory]) / (1 << 30) })
	c.Plot("Memory usage", "GiB", "allocatable", func() float64 { return float64(l.allocatable[load.Memory]) / (1 << 30) })
	c.Plot("Hot nodes", "nodes", "above 80% CPU", func() float64 { return float64(l.above80.Level()) })
	c.Plot("Hot nodes", "nodes", "above 90% CPU", func() float64 { return float64(l.above90.Level()) })
	c.World.HeatMap(func() record.HeatMap { return l.heatMap(load.Memory, "Peak memory usage by node") })
}

// closedNodes lists the nodes that have been up, with their history brought up to now.
func (l *Ledger) closedNodes() []*node {
	var nodes []*node
	for _, n := range l.nodes {
		if l.account(n, l.now()); n.upFor > 0 {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// AboveThreshold tells how long each node that was ever above a threshold has been.
func (l *Ledger) AboveThreshold() map[string][load.Resources]time.Duration {
	above := map[string][load.Resources]time.Duration{}
	for _, n := range l.closedNodes() {
		if n.aboveThresholdFor != [load.Resources]time.Duration{} {
			above[n.name] = n.aboveThresholdFor
		}
	}
	return above
}

// Percent is a share for the report, to one decimal.
func Percent[N int64 | float64](part N, whole int64) float64 {
	return math.Round(1000*float64(part)/float64(max(whole, 1))) / 10
}

func (n *node) peakPercent(r load.Resource) float64 { return Percent(n.peak[r], n.allocatable[r]) }

func (l *Ledger) section() record.Section {
	section := record.Section{Name: "usage", Title: "Usage"}
	l.warnOfIdleRules()
	if !l.modelled {
		return section
	}
	nodes := l.closedNodes()
	slices.SortFunc(nodes, func(a, b *node) int {
		return cmp.Or(cmp.Compare(b.above80For, a.above80For), cmp.Compare(b.peakPercent(load.CPU), a.peakPercent(load.CPU)), cmp.Compare(a.name, b.name))
	})
	table := record.Table{Name: "usage", Title: "Usage by node, the hottest first", Columns: []string{
		"node", "peakCpuPercent", "meanCpuPercent", "above80Seconds", "above90Seconds", "peakMemoryPercent", "unservedCoreSeconds",
	}}
	for _, n := range nodes {
		table.Add(record.Text(n.name), record.Float(n.peakPercent(load.CPU)),
			record.Float(Percent(1000*n.coreSeconds/n.upFor.Seconds(), n.allocatable[load.CPU])),
			record.Seconds(n.above80For), record.Seconds(n.above90For),
			record.Float(n.peakPercent(load.Memory)), record.Float(n.unservedSeconds))
	}
	section.Findings, section.Tables = l.findings(nodes), []record.Table{table, l.killTable()}
	return section
}

func (l *Ledger) findings(hottestFirst []*node) (findings []string) {
	hot := slices.IndexFunc(append(hottestFirst, &node{}), func(n *node) bool { return n.above80For == 0 })
	switch {
	case hot > 0:
		findings = append(findings, fmt.Sprintf("%d of %s ran above 80%% CPU; %s did longest, for %s.",
			hot, record.Counted(len(hottestFirst), "node"), hottestFirst[0].name, record.FormatSeconds(hottestFirst[0].above80For.Seconds())))
	case len(hottestFirst) > 0:
		findings = append(findings, fmt.Sprintf("No node ran above 80%% CPU; %s came nearest, at %v%%.", hottestFirst[0].name, hottestFirst[0].peakPercent(load.CPU)))
	}
	if unserved := l.unserved.Seconds(l.now()) / 1000; unserved > 0 {
		findings = append(findings, fmt.Sprintf("%.1f core-seconds of demand went unserved: beyond a limit or a node, or with no ready pod.", unserved))
	}
	kills := 0
	for _, count := range l.kills {
		kills += count
	}
	if kills > 0 {
		findings = append(findings, fmt.Sprintf("Memory beyond a limit caused %s.", record.Counted(kills, "OOM kill")))
	}
	return findings
}

func (l *Ledger) killTable() record.Table {
	table := record.Table{Name: "oom-kills", Title: "OOM kills", Columns: []string{"workload", "kills"}}
	for _, workload := range slices.SortedFunc(maps.Keys(l.kills), func(a, b string) int { return cmp.Or(l.kills[b]-l.kills[a], cmp.Compare(a, b)) }) {
		table.Add(record.Text(workload), record.Int(l.kills[workload]))
	}
	return table
}

// warnOfIdleRules says, after a run, what had no effect.
func (l *Ledger) warnOfIdleRules() {
	if l.kernel.Settling() {
		return
	}
	for _, r := range slices.Concat(l.rules.forPods, l.rules.forNodes) {
		if !r.applied {
			l.cluster.Warn("usage rule at %s selected nothing that ran", r.Short())
		}
		if r.doubt != "" {
			l.cluster.Warn("usage rule at %s %s", r.Short(), r.doubt)
		}
		for _, f := range r.feeds {
			if f != nil && f.matched != nil {
				l.warnOfUnmatched(f.matched)
			}
		}
	}
}
