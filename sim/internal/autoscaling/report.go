package autoscaling

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/autoscaler"
	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/record"
)

func (l *log) section() record.Section {
	unhelped, kept := l.unhelpedTable(), l.keptTable()
	findings := []string{l.overview(), l.haltFinding()}
	if len(unhelped.Rows) > 0 {
		findings = append(findings, fmt.Sprintf("No group can help %v: %v.", unhelped.Rows[0][0], unhelped.Rows[0][3]))
	}
	if len(kept.Rows) > 0 && isHeld(kept.Rows[0][2].String()) {
		findings = append(findings, fmt.Sprintf("Node %v is little used, but stays: %v.", kept.Rows[0][0], kept.Rows[0][3]))
	}
	findings = append(findings, l.issueFinding(), l.listingFinding())
	return record.Section{
		Name: "autoscaler", Title: "Autoscaler", Findings: slices.DeleteFunc(findings, func(f string) bool { return f == "" }),
		Tables: []record.Table{l.decisionTable(), unhelped, kept},
	}
}

func (l *log) overview() string {
	nodes := map[autoscaler.Kind]int{}
	for _, a := range l.actions {
		nodes[a.Kind] += a.Nodes
	}
	text := fmt.Sprintf("The autoscaler ordered %s and removed %d", record.Counted(nodes[autoscaler.ScaledUp], "node"), -nodes[autoscaler.ScaledDown])
	if lost := -nodes[autoscaler.GaveUp]; lost > 0 {
		text += fmt.Sprintf("; it gave up on %d that never came", lost)
	}
	if backoffs := int(l.counts[autoscaler.BackedOff].Value()); backoffs > 0 {
		first := l.actions[slices.IndexFunc(l.actions, func(a action) bool { return a.Kind == autoscaler.BackedOff })]
		text += fmt.Sprintf("; groups backed off %s, first %v (%s)", record.Counted(backoffs, "time"), first.Group, first.Reason)
	}
	return text + "."
}

func (l *log) haltFinding() string {
	at := slices.IndexFunc(l.actions, func(a action) bool { return a.Kind == autoscaler.Halted })
	if at < 0 {
		return ""
	}
	return fmt.Sprintf("It halted at %s, as %s.", record.FormatSeconds(l.actions[at].at.Truncate(time.Second).Seconds()), l.actions[at].Message)
}

func (l *log) issueFinding() string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(l.issues)) {
		parts = append(parts, fmt.Sprintf("%s (%s)", record.Counted(l.issues[reason], "time"), reason))
	}
	if parts == nil {
		return ""
	}
	return "A group could not be read from GCE " + strings.Join(parts, " and ") + "."
}

// listingFinding speaks up only where listing is slow, or done in bulk.
func (l *log) listingFinding() string {
	s := l.listings
	if s.zoneTime == 0 && s.saved.Value() == 0 && s.longest < 5*time.Second {
		return ""
	}
	seconds := func(d time.Duration) string { return record.FormatSeconds(d.Round(100 * time.Millisecond).Seconds()) }
	text := fmt.Sprintf("Listing every group's instances took up to %s, and %s in %s", seconds(s.longest),
		record.Counted(int(s.calls.Value()), "call"), record.Counted(int(s.rounds.Value()), "round"))
	if s.zoneTime == 0 && s.saved.Value() == 0 {
		return text + "."
	}
	return text + fmt.Sprintf("; bulk listing saved %d of %d. Zones took %s in all and single groups %s; %d were inconsistent.",
		s.saved.Value(), s.saved.Value()+s.calls.Value(), seconds(s.zoneTime), seconds(s.migTime), s.inconsistent.Value())
}

func (l *log) decisionTable() record.Table {
	table := record.Table{Name: "scaling", Title: "Scaling decisions", Columns: []string{"atSeconds", "decision", "group", "nodes", "why"}}
	for _, a := range l.actions {
		group, why := a.Group.String(), a.Message
		if a.Group == (compute.Ref{}) {
			group = ""
		}
		if a.Node != "" {
			why = a.Node + ": " + why
		}
		table.Add(record.Seconds(a.at.Truncate(time.Second)), record.Text(string(a.Kind)), record.Text(group), record.Int(a.Nodes), record.Text(why))
	}
	return table
}

// unhelpedTable has one pod of each kind that still waits.
func (l *log) unhelpedTable() record.Table {
	table := record.Table{Name: "unhelped", Title: "Pending pods that no group can help", Columns: []string{"pod", "sinceSeconds", "reason", "why"}}
	pods := store.Of[corev1.Pod](l.cluster.Store)
	for _, key := range slices.SortedFunc(maps.Keys(l.unhelped), store.CompareKeys) {
		if pod, a := pods.Get(key.Namespace, key.Name), l.unhelped[key]; pod != nil && pod.Spec.NodeName == "" {
			table.Add(record.Text(key.String()), record.Seconds(a.at.Truncate(time.Second)), record.Text(a.Reason), record.Text(a.Message))
		}
	}
	return table
}

// isHeld tells whether a reason keeps a node that could otherwise be saved.
func isHeld(reason string) bool {
	return reason != "InUse" && reason != "MinSize" && reason != "Disabled"
}

func (l *log) keptTable() record.Table {
	table := record.Table{Name: "kept", Title: "What keeps each node", Columns: []string{"node", "group", "reason", "why"}}
	nodes, rank := store.Of[corev1.Node](l.cluster.Store), map[bool]int{true: 0, false: 1}
	for _, d := range slices.SortedFunc(maps.Values(l.kept), func(a, b autoscaler.Decision) int {
		return cmp.Or(cmp.Compare(rank[isHeld(a.Reason)], rank[isHeld(b.Reason)]), cmp.Compare(a.Node, b.Node))
	}) {
		if nodes.Get("", d.Node) != nil {
			table.Add(record.Text(d.Node), record.Text(d.Group.String()), record.Text(d.Reason), record.Text(d.Message))
		}
	}
	return table
}
