package census

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Why says what holds back the pods behind a figure: the scheduler's message for
// the one that has waited longest.
func (s *System) Why(path []string) string {
	clusters := s.world.Clusters
	if len(path) > 2 && path[0] == "clusters" {
		clusters = slices.DeleteFunc(slices.Clone(clusters), func(c *world.Cluster) bool { return c.Name != path[1] })
		path = path[2:]
	}
	for _, cluster := range clusters {
		for _, group := range s.Of(cluster).pendingGroups() {
			if path[0] == "pods" || path[0] == "workloads" && group.workload == path[1] {
				return fmt.Sprintf("pod %s/%s is Pending: %s", group.oldest.pod.Namespace, group.oldest.pod.Name, group.message)
			}
		}
	}
	return ""
}

// pendingGroup is the pods of one workload that wait for one reason.
type pendingGroup struct {
	workload, message string
	pods              int
	oldest            *podState
}

// pendingGroups is remembered for one revision, as a forEach may ask for every key.
func (c *Cluster) pendingGroups() []*pendingGroup {
	if revision := c.cluster.Store.Revision(); revision != c.groupedAt {
		c.groupedAt, c.groups = revision, c.groupPending()
	}
	return c.groups
}

func (c *Cluster) groupPending() []*pendingGroup {
	var groups []*pendingGroup
	byReason := map[[2]string]*pendingGroup{}
	pods := slices.AppendSeq(slices.Clone(c.waiting), maps.Keys(c.blocked))
	slices.SortFunc(pods, func(a, b *podState) int {
		return cmp.Or(cmp.Compare(a.createdAt, b.createdAt), cmp.Compare(a.ref, b.ref))
	})
	for _, p := range pods {
		key := [2]string{p.pod.Namespace + "/" + p.pod.Name, whyPending(p.pod)}
		if p.owner != nil {
			key[0] = p.owner.workload.key
		}
		if byReason[key] == nil {
			byReason[key] = &pendingGroup{workload: key[0], message: key[1], oldest: p}
			groups = append(groups, byReason[key])
		}
		byReason[key].pods++
	}
	return groups
}

func whyPending(pod *corev1.Pod) string {
	return cmp.Or(refusal(pod), obstacle(pod), "the scheduler has not tried it yet")
}

func (c *Cluster) pendingSection() record.Section {
	section := record.Section{Name: "pending", Title: "Pending at the end"}
	table := record.Table{Name: "pending", Title: "Pending pods", Columns: []string{"workload", "pods", "waitSeconds", "reason"}}
	for _, group := range c.pendingGroups() {
		table.Add(record.Text(group.workload), record.Int(group.pods), record.Seconds(c.now()-group.oldest.createdAt), record.Text(group.message))
	}
	if len(c.waiting) > 0 {
		section.Findings = []string{fmt.Sprintf("%s had no node at the end.", record.Counted(len(c.waiting), "pod"))}
	}
	if len(c.blocked) > 0 {
		section.Findings = append(section.Findings, fmt.Sprintf("%s had a node but could not start.", record.Counted(len(c.blocked), "pod")))
	}
	section.Tables = []record.Table{table}
	return section
}

func (c *Cluster) evictionSection() record.Section {
	section := record.Section{Name: "evictions", Title: "Evictions"}
	if len(c.evictions) == 0 {
		return section
	}
	table := record.Table{
		Name: "evictions", Title: "Evictions",
		Columns: []string{"atSeconds", "pod", "cause", "from", "to", "downtimeSeconds", "note"},
	}
	for _, w := range c.workloads {
		w.closeUnwanted(c.now())
	}
	// Those that never came back matter most, so they lead.
	lost := slices.DeleteFunc(slices.Clone(c.evictions), func(e *Eviction) bool { return e.recovered })
	add := func(e *Eviction) {
		table.Add(record.Seconds(e.At), record.Text(e.Namespace+"/"+e.Pod), record.Text(e.Cause), record.Text(e.Node),
			record.Text(e.Destination), record.Seconds(e.Downtime(c.now())), record.Text(c.outcome(e)))
	}
	for _, e := range lost {
		add(e)
	}
	for _, e := range c.evictions {
		if e.recovered {
			add(e)
		}
	}
	section.Findings, section.Tables = []string{c.evictionFinding(len(lost))}, []record.Table{table}
	return section
}

func (c *Cluster) evictionFinding(lost int) string {
	var counts []string
	for _, cause := range causes {
		if n := c.byCause[cause].Value(); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, cause))
		}
	}
	finding := fmt.Sprintf("%s (%s).", record.Counted(len(c.evictions), "eviction"), strings.Join(counts, ", "))
	back, longest := 0, time.Duration(0)
	for _, e := range c.evictions {
		if e.recovered && !e.unwanted {
			back, longest = back+1, max(longest, e.Downtime(c.now()))
		}
	}
	if back > 0 {
		finding += fmt.Sprintf(" %d came back, within %s.", back, record.FormatSeconds(longest.Seconds()))
	}
	if unwanted := len(c.evictions) - back - lost; unwanted > 0 {
		finding += fmt.Sprintf(" %d stopped being needed.", unwanted)
	}
	if lost > 0 {
		finding += fmt.Sprintf(" %d did not come back.", lost)
	}
	return finding
}

// outcome says why an evicted pod's work is not being done, if it is not.
func (c *Cluster) outcome(e *Eviction) string {
	workload := c.workloads[e.Workload]
	switch {
	case e.unwanted:
		return "no longer needed"
	case e.recovered && e.Repeat:
		return "a repeat"
	case e.recovered:
		return ""
	case e.successor != nil && e.successor.stage == pending:
		return "Pending: " + whyPending(e.successor.pod)
	case e.successor != nil && e.successor.stage.active():
		return strings.TrimSuffix("its replacement is not ready: "+obstacle(e.successor.pod), ": ")
	case e.successor != nil:
		return "its replacement ended before it was ready"
	case e.Workload.Kind == "":
		return "nothing recreates a pod that has no owner"
	case !slices.Contains(simulatedOwners, e.Workload.Kind) && (workload == nil || workload.entry == nil):
		return fmt.Sprintf("its owner, %s %s, is not simulated", e.Workload.Kind, e.Workload.Name)
	case store.Of[corev1.Pod](c.cluster.Store).Get(e.Namespace, e.Pod) != nil && e.Workload.Kind == "StatefulSet":
		return "its StatefulSet waits while it is Terminating: until the node returns or is deleted"
	default:
		return fmt.Sprintf("%s %s made no replacement", e.Workload.Kind, e.Workload.Name)
	}
}

var simulatedOwners = []string{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", "CronJob"}

func (c *Cluster) workloadSection() record.Section {
	type degraded struct {
		key     string
		entry   *workloadEntry
		seconds float64
	}
	var all []degraded
	short := 0
	for key, e := range c.entries.All() {
		if time := e.degraded.Seconds(c.now()); time > 0 || e.degraded.Level() > 0 {
			all = append(all, degraded{key, e, time})
			short += int(e.degraded.Level())
		}
	}
	slices.SortStableFunc(all, func(a, b degraded) int { return cmp.Compare(b.seconds, a.seconds) })
	table := record.Table{Name: "workloads", Title: "Degraded workloads", Columns: []string{"workload", "degradedSeconds", "ready", "desired", "pending"}}
	for _, d := range all {
		table.Add(record.Text(d.key), record.Float(d.seconds), record.Int(d.entry.ready.Value()), record.Int(d.entry.desired.Value()), record.Int(d.entry.pending.Value()))
	}
	section := record.Section{Name: "workloads", Title: "Workloads", Tables: []record.Table{table}}
	if len(all) > 0 {
		section.Findings = []string{fmt.Sprintf("%s had fewer ready pods than desired at some time, and %d at the end.",
			record.Counted(len(all), "workload"), short)}
	}
	return section
}
