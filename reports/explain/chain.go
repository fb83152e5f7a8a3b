package explain

import (
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/record"
)

const longestChain = 14

// routine are the steps that follow from others as a matter of course.
var routine = []record.Kind{record.PodCreated, record.PodReady, record.PodDeleted, "scheduler.chose", "scheduler.refused"}

// isTurningPoint picks, latest first, the entries of a chain. Of a run of one kind it keeps the last.
func isTurningPoint(e record.Entry, later []record.Entry) bool {
	switch {
	case slices.Contains(routine, e.Kind):
		return false
	case len(later) == 0:
		return true
	}
	next := later[len(later)-1]
	if e.Kind == record.PodStoppedServing && next.Subject == e.Subject && next.At == e.At {
		return false // next says why
	}
	return e.Kind != "autoscaler.kept" && (e.Kind != next.Kind || e.Kind == record.EventFired)
}

// withoutSetUp drops how time 0 was settled, if anything has happened since. A pod
// that it left Pending stays.
func withoutSetUp(points []record.Entry) []record.Entry {
	since := slices.IndexFunc(points, func(e record.Entry) bool { return e.At > 0 || e.Kind == record.EventFired })
	if since <= 0 {
		return points
	}
	if points[since-1].Kind == record.PodUnschedulable {
		since--
	}
	return points[since:]
}

// chain words the latest turning points. One that is too long still starts from an event.
func chain(points []record.Entry) []string {
	links := []string{}
	points = withoutSetUp(points)
	if dropped := len(points) - longestChain; dropped > 0 {
		for _, e := range slices.Backward(points[:dropped]) {
			if e.Kind == record.EventFired {
				links = append(links, brief(e))
				break
			}
		}
		links, points = append(links, "…"), points[dropped:]
	}
	for _, e := range points {
		links = append(links, brief(e))
	}
	return links
}

// brief is Happening, with the one detail that it means little without.
func brief(e record.Entry) string {
	words := reports.Happening(e)
	switch e.Kind {
	case record.PodUnschedulable, record.PodBlocked:
		reasons, _, _ := strings.Cut(e.Message, " preemption: ")
		return words + ": " + reports.Printable(strings.TrimSuffix(reasons, "."))
	case record.NodeTainted, record.NodeUntainted, record.WorkloadScaled:
		return words + " " + reports.Printable(e.Message)
	}
	return words
}
