package explain

import (
	"slices"
	"strings"
	"time"

	"github.com/fleetsim/fleetsim/sim/record"
)

// longestBackoff is how long a pending pod may take to notice a node that has opened up.
const longestBackoff = 10 * time.Second

// openings are what lets a node take pods that it could not before.
var openings = []record.Kind{record.NodeAdded, record.NodeReady, record.NodeUntainted, "node.uncordoned"}

// accountsFor tells whether an earlier entry of an effect's cause is the one that
// led to it. A node's history has several threads, and the latest entry may be of another.
func accountsFor(cause, effect record.Entry) bool {
	switch {
	case effect.Kind == "machine.stopped" && strings.HasPrefix(string(cause.Subject), "group/"):
		return cause.Kind == "autoscaler.gaveUp"
	case !strings.HasPrefix(string(cause.Subject), "node/"):
		return true
	case effect.Kind == record.PodBound:
		return slices.Contains(openings, cause.Kind) && effect.At-cause.At <= longestBackoff
	case cause.Kind == "autoscaler.kept" || cause.Kind == "load.leftAlone":
		return false
	}
	return threadOf(cause) == threadOf(effect)
}

// threadOf names the controller whose doing an entry is, or is empty for a node's own life.
func threadOf(e record.Entry) string {
	system, _, _ := strings.Cut(string(e.Kind), ".")
	switch taint := e.Kind == record.NodeTainted || e.Kind == record.NodeUntainted; {
	case system == "autoscaler" || system == "load" || system == "metrics" || system == "usage":
		return system
	case e.Reason == "scaleDown" || taint && strings.HasSuffix(e.Message, "ClusterAutoscaler"):
		return "autoscaler"
	case e.Reason == "load":
		return "load"
	case taint && strings.HasSuffix(e.Message, "memory-pressure"):
		return "usage"
	}
	return ""
}
