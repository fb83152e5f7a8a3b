// Package record is what a run leaves behind: a stream of decisions with their
// reasons, and the report. It imports nothing else of Fleetsim, and reports are
// made from it alone.
package record

import "time"

// Entry is one thing that was decided or that happened.
type Entry struct {
	// At is the time since time 0.
	At      time.Duration `json:"atNanos"`
	Cluster string        `json:"cluster,omitempty"`
	Kind    Kind          `json:"kind"`
	// Subject is whom it happened to.
	Subject Ref `json:"subject"`
	// Cause is the subject whose latest entry on the matter led to this one. Following
	// causes back explains an entry.
	Cause Ref `json:"cause,omitempty"`
	// Workload and Node say whose history a pod's entry also belongs to.
	Workload string `json:"workload,omitempty"`
	Node     string `json:"node,omitempty"`
	// Reason is a word to count by; Message is for people.
	Reason  string   `json:"reason,omitempty"`
	Message string   `json:"message,omitempty"`
	Amounts []Amount `json:"amounts,omitempty"`
}

// Amount is a figure behind a decision. Its name ends in its unit: cpuMillis.
type Amount struct {
	Name  string `json:"name"`
	Value int64  `json:"value"`
}

// Kind says what happened, as SYSTEM.VERB. Each system declares its own.
type Kind string

// The kinds that every run has.
const (
	EventFired        Kind = "event.fired"
	EventUndone       Kind = "event.undone"
	PodCreated        Kind = "pod.created"
	PodBound          Kind = "pod.bound"
	PodUnschedulable  Kind = "pod.unschedulable"
	PodBlocked        Kind = "pod.blocked"
	PodReady          Kind = "pod.ready"
	PodStoppedServing Kind = "pod.stoppedServing"
	PodEvicted        Kind = "pod.evicted"
	PodDeleted        Kind = "pod.deleted"
	PodFinished       Kind = "pod.finished"
	WorkloadScaled    Kind = "workload.scaled"
	WorkloadApplied   Kind = "workload.applied"
	NodeAdded         Kind = "node.added"
	NodeRemoved       Kind = "node.removed"
	NodeFailed        Kind = "node.failed"
	NodeRecovered     Kind = "node.recovered"
	NodeReady         Kind = "node.ready"
	NodeNotReady      Kind = "node.notReady"
	NodeTainted       Kind = "node.tainted"
	NodeUntainted     Kind = "node.untainted"
	ControllerDown    Kind = "controller.stopped"
	ControllerUp      Kind = "controller.restarted"
)

// Ref names a subject as users do: pod/NS/NAME, node/NAME, tenant/NAME.
type Ref string

// Pod refers to a pod.
func Pod(namespace, name string) Ref { return Ref("pod/" + namespace + "/" + name) }

// Workload refers to a top owner by its NS/NAME key.
func Workload(key string) Ref { return Ref("workload/" + key) }

// Node refers to a node and its machine.
func Node(name string) Ref { return Ref("node/" + name) }

// Event refers to a timeline event.
func Event(name string) Ref { return Ref("event/" + name) }
