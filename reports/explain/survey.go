package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/record"
)

// findings is what a forward pass learns about the subject.
type findings struct {
	latest *record.Entry
	// taints are those that a node has been given, and still has.
	taints map[string]bool
	// first is its first entry, even after the time asked about.
	first    *record.Entry
	clusters map[string]bool
	// pods holds the last turn of each live pod of a workload or node.
	pods map[record.Ref]podTurn
	// successors are the pods that replaced a pod, in turn.
	successors []record.Ref
}

type podTurn struct {
	record.Entry
	troubled, replaced bool
}

const mostPodsTold = 3

func (s *search) survey() *findings {
	f := &findings{taints: map[string]bool{}, clusters: map[string]bool{}, pods: map[record.Ref]podTurn{}}
	wanted := needles{}
	wanted.add(s.name)
	heir := s.subject
	for line := range s.events.Forwards() {
		if !wanted.in(line) {
			continue
		}
		e := s.events.Decode(line)
		member := s.kind == "workload" && e.Workload == s.name || s.kind == "node" && e.Node == s.name
		if f.first == nil && (e.Subject == s.subject || member) && (s.cluster == "" || e.Cluster == s.cluster) {
			f.first = &e
		}
		switch {
		case !s.sees(e):
			continue
		case e.Kind == record.PodCreated && e.Cause == heir && s.kind == "pod" && e.Subject != heir && len(f.successors) < mostPodsTold:
			heir, f.successors = e.Subject, append(f.successors, e.Subject)
			wanted.add(string(heir))
			continue
		case e.Subject == s.subject:
			f.noteOwn(e)
		case member:
			f.notePod(e)
		default:
			continue
		}
		if e.Cluster != "" {
			f.clusters[e.Cluster] = true
		}
	}
	return f
}

// noteOwn keeps a pod's or node's state apart from the remarks that controllers make on it.
func (f *findings) noteOwn(e record.Entry) {
	kind, _, _ := strings.Cut(string(e.Subject), "/")
	system, _, _ := strings.Cut(string(e.Kind), ".")
	switch {
	case e.Kind == record.NodeTainted:
		f.taints[e.Message+":"+e.Reason] = true
	case e.Kind == record.NodeUntainted:
		delete(f.taints, e.Message+":"+e.Reason)
	case e.Kind == record.NodeRemoved:
		f.latest, f.taints = &e, map[string]bool{}
	case system == kind || system == "machine" || kind != "pod" && kind != "node":
		f.latest = &e
	}
}

func (f *findings) notePod(e record.Entry) {
	switch e.Kind {
	case record.PodDeleted, record.PodFinished:
		delete(f.pods, e.Subject)
	case record.PodCreated, record.PodUnschedulable, record.PodBound, record.PodReady, record.PodStoppedServing, record.PodEvicted:
		troubled := e.Kind == record.PodUnschedulable || e.Kind == record.PodStoppedServing || e.Kind == record.PodEvicted ||
			strings.HasPrefix(string(e.Cause), "pod/")
		f.pods[e.Subject] = podTurn{Entry: e, troubled: troubled || f.pods[e.Subject].troubled}
		if earlier, ok := f.pods[e.Cause]; ok && e.Kind == record.PodCreated && e.Cause != e.Subject {
			earlier.replaced = true
			f.pods[e.Cause] = earlier
		}
	}
}

func (f *findings) check(s *search) error {
	switch {
	case len(f.clusters) > 1:
		return fmt.Errorf("%s is in several clusters; add --cluster %s", s.subject, strings.Join(slices.Sorted(maps.Keys(f.clusters)), " or "))
	case s.listed:
	case f.first == nil:
		return fmt.Errorf("the record has nothing on %s; the tables and events.jsonl of the run folder hold the names", s.subject)
	case f.first.At > s.until:
		return fmt.Errorf("%s first appears at %s; ask about a later time", s.subject, record.FormatSeconds(f.first.At.Seconds()))
	}
	return nil
}

// worthTelling adds to the subject the pods whose history is part of its own: a
// pod's replacements, or those of a workload that are not ready, or lately were not.
func (f *findings) worthTelling(subject record.Ref) []record.Ref {
	told := append([]record.Ref{subject}, f.successors...)
	if !strings.HasPrefix(string(subject), "workload/") {
		return told
	}
	urgency := func(p podTurn) int {
		switch {
		case p.replaced:
			return 0 // its replacement's story takes it in
		case p.Kind == record.PodUnschedulable:
			return 3
		case p.Kind != record.PodReady:
			return 2
		case p.troubled:
			return 1
		}
		return 0
	}
	pods := slices.SortedFunc(maps.Values(f.pods), func(a, b podTurn) int {
		return cmp.Or(urgency(b)-urgency(a), cmp.Compare(b.At, a.At), cmp.Compare(a.Subject, b.Subject))
	})
	for i, p := range pods[:min(len(pods), mostPodsTold)] {
		if i == 0 || urgency(p) > 0 {
			told = append(told, p.Subject)
		}
	}
	return told
}

func (f *findings) state(subject record.Ref) string {
	var parts []string
	if e := f.latest; e != nil && !strings.HasPrefix(string(subject), "workload/") {
		parts = append(parts, fmt.Sprintf("since %s, %s", record.FormatSeconds(e.At.Seconds()), brief(*e)))
		if e.Kind == record.PodReady {
			parts[0] += " on " + reports.Printable(e.Node)
		}
	}
	if len(f.taints) > 0 {
		parts = append(parts, "tainted "+reports.Printable(strings.Join(slices.Sorted(maps.Keys(f.taints)), ", ")))
	}
	counts := map[string]int{}
	for _, p := range f.pods {
		counts[map[record.Kind]string{
			record.PodCreated: "new", record.PodUnschedulable: "Pending", record.PodBound: "bound and not ready",
			record.PodReady: "ready", record.PodStoppedServing: "no longer serving", record.PodEvicted: "evicted and Terminating",
		}[p.Kind]]++
	}
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, record.Counted(counts[state], "pod")+" "+state)
	}
	return cmp.Or(strings.Join(parts, "; "), "it has no pods")
}
