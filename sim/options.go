package sim

import (
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Options change how a scenario is run. The zero value runs it as written.
type Options struct {
	// Scheme adds typed kinds to Kubernetes' own and those that Fleetsim simulates.
	Scheme *runtime.Scheme
	// Plugins, Reconcilers and Checks are your own code.
	Plugins     []custom.Plugin
	Reconcilers []custom.Reconciler
	Checks      []custom.Check
	// Logger receives what reconcilers log through their context. Zero discards it.
	Logger logr.Logger
	// Patience is the real time after which a run fails because your code has not
	// returned. Zero means 30 seconds.
	Patience time.Duration
	// Bubble calls run in a testing/synctest bubble, whose time.Now then follows the
	// virtual time. simtest sets it.
	Bubble func(run func())
	// DetectMutation fails a run in which a shared object is changed in place. It is slow.
	DetectMutation bool

	// Apply is applied at time 0, after initial is taken.
	Apply Release

	// Until ends the run early. Expectations that lie later get no verdict.
	Until *time.Duration
	// StopAtFailure ends the run as soon as an expectation has failed.
	StopAtFailure bool

	// Charts collects the series that the HTML report draws.
	Charts bool
	// OnEntry sees each entry of the record, and must copy what it keeps.
	OnEntry func(*record.Entry)
	// OnProgress is called often, with the virtual time reached and the time to reach.
	OnProgress func(elapsed, end time.Duration)
}

// Release is a set of manifests to try on a scenario.
type Release struct {
	// Paths are files or folders. Of two objects with one name, the later wins.
	Paths []string
	// Piped holds the content of the Paths that can be read only once, such as "-"
	// for standard input.
	Piped map[string][]byte
	// Namespace goes to the objects that name none.
	Namespace string
	// Cluster is needed when the scenario has several.
	Cluster string
}
