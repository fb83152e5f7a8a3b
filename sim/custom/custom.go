// Package custom describes your own scheduler plugins, reconcilers and checks. Put
// them in sim.Options for sim.Run or cli.Main, or hand them to simtest.
//
// Each has a name. A plugin or reconciler runs in every cluster of a scenario, and
// takes its settings from controllers.custom.NAME, where enabled: false turns it off.
package custom

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/scheduler"
)

// Reconciler is a controller-runtime reconciler. It starts once time 0 is settled,
// has one worker, and is known to restartController by its name.
type Reconciler struct {
	Name    string
	New     Factory
	Watches []Watch
}

// Factory builds a reconciler, once a run and once a restart. Runs may go on in
// parallel, so what it builds must share no state. ctx ends when the reconciler stops.
type Factory func(ctx context.Context, env Env) (reconcile.Reconciler, error)

// Env stands in for a manager.
type Env struct {
	// Client reads from a cache that lags by backends.kubernetes.cacheLag.
	Client client.Client
	// APIReader and Clientset never lag.
	APIReader client.Reader
	Clientset kubernetes.Interface
	// Indexer adds fields that Client.List can select by.
	Indexer client.FieldIndexer
	Scheme  *runtime.Scheme
	// Clock tells the virtual time. Under simtest, so does time.Now.
	Clock clock.PassiveClock
	// Cluster is empty unless the scenario has several.
	Cluster  string
	Settings Settings
	// Watch adds watches from inside the factory, for handlers that need the
	// reconciler or its client.
	Watch func(watches ...Watch)
}

// Settings reads controllers.custom.NAME over the struct that target points to, by
// its json tags. An unknown key is an error with its file and line, and a field
// that is not written keeps its value.
type Settings func(target any) error

// Plugin is a scheduler plugin. It takes part in placing the pods of time 0.
type Plugin struct {
	Name string
	New  PluginFactory
}

// PluginFactory builds a plugin each time a scheduler starts, one that only makes
// trial placements included. The plugin is given the name it was registered under.
type PluginFactory func(ctx context.Context, env PluginEnv) (scheduler.Plugin, error)

// PluginEnv is what a plugin may use.
type PluginEnv struct {
	control.Env
	Host scheduler.Host
	// Cluster is empty unless the scenario has several.
	Cluster  string
	Settings Settings
}

// Check is an expectation written in Go, for what the summary has no figure for.
// It is judged on each cluster when the run ends, and fails with an error.
type Check struct {
	Name string
	Run  func(ctx context.Context, final client.Reader) error
}
