// Package simtest runs scenarios under go test, with your own reconcilers and
// scheduler plugins in the loop:
//
//	result := simtest.Run(t, "testdata/churn.yaml",
//		simtest.WithScheme(scheme),
//		simtest.WithReconciler("mine", newReconciler, simtest.For(&v1.Mine{}), simtest.Owns(&corev1.Pod{})))
//
// An unmodified reconcile.Reconciler gets a client, field indexes, RequeueAfter,
// error backoff, and a time.Now that tells the virtual time. Managers and informers
// are not supported.
package simtest

import (
	"errors"
	"testing"
	"testing/synctest"

	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Result is a finished run.
type Result struct {
	*sim.Result
	// Client and Clientset show the final state of the first cluster. ClientOf and
	// ClientsetOf give the others.
	Client    client.Client
	Clientset kubernetes.Interface
}

// Run plays a scenario file. It fails the test if an expectation or a check fails,
// and ends it if the run cannot finish.
func Run(t *testing.T, file string, options ...Option) *Result {
	t.Helper()
	result, err := Try(t, file, options...)
	if err != nil {
		t.Fatalf("%v\n%s", err, stackOf(err))
	}
	for _, warning := range result.Report.Warnings {
		t.Log("warning:", warning)
	}
	for _, verdict := range result.Report.Expectations {
		if !verdict.Passed {
			t.Errorf("%s: %s: %s (seed %d)", verdict.Source, verdict.Name, verdict.Message, result.Report.Seed)
		}
	}
	return result
}

func stackOf(err error) string {
	if failure, ok := errors.AsType[*custom.Failure](err); ok {
		return failure.Stack
	}
	if broken, ok := errors.AsType[*record.InvariantError](err); ok {
		return broken.Stack
	}
	return ""
}

// Try is Run for a test that expects trouble: it leaves the error and the report's
// verdicts to the caller.
func Try(t *testing.T, file string, options ...Option) (*Result, error) {
	t.Helper()
	c := configure(t, options)
	scenario, err := scenarios.Load(file, c.overrides...)
	if err != nil {
		return nil, err
	}
	c.run.DetectMutation = true
	finished, err := sim.Run(t.Context(), scenario, c.run)
	if err != nil {
		return nil, err
	}
	result, first := &Result{Result: finished}, scenario.AllClusters()[0].Name
	if result.Client, err = finished.ClientOf(first); err != nil {
		return nil, err
	}
	result.Clientset, err = finished.ClientsetOf(first)
	return result, err
}

// Options is for a test that calls sim.Run itself, as often and on as many goroutines
// as it likes. Each run has its own virtual time.Now. WithSet has no part in it.
func Options(t *testing.T, options ...Option) sim.Options { return configure(t, options).run }

type config struct {
	run       sim.Options
	overrides []string
}

func configure(t *testing.T, options []Option) *config {
	c := &config{}
	c.run.Bubble = func(run func()) { synctest.Test(t, func(*testing.T) { run() }) }
	for _, option := range options {
		option.apply(c)
	}
	return c
}
