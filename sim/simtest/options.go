package simtest

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/fleetsim/fleetsim/sim/custom"
)

// Option adds something to a run.
type Option struct{ apply func(*config) }

// Env is what a reconciler's factory is given.
type Env = custom.Env

// WithScheme makes the scheme's kinds typed, beside those of Kubernetes.
func WithScheme(scheme *runtime.Scheme) Option {
	return Option{func(c *config) { c.run.Scheme = scheme }}
}

// WithReconciler adds a reconciler, which factory builds once a run and once a restart.
func WithReconciler(name string, factory custom.Factory, watches ...custom.Watch) Option {
	return Option{func(c *config) {
		c.run.Reconcilers = append(c.run.Reconcilers, custom.Reconciler{Name: name, New: factory, Watches: watches})
	}}
}

// WithPlugin adds a scheduler plugin.
func WithPlugin(name string, factory custom.PluginFactory) Option {
	return Option{func(c *config) { c.run.Plugins = append(c.run.Plugins, custom.Plugin{Name: name, New: factory}) }}
}

// WithCheck adds an expectation about the final objects, which fails with an error.
func WithCheck(name string, check func(ctx context.Context, final client.Reader) error) Option {
	return Option{func(c *config) { c.run.Checks = append(c.run.Checks, custom.Check{Name: name, Run: check}) }}
}

// WithSet overrides fields of the scenario as --set does: "seed=7", "backends.kubernetes.cacheLag=2s".
func WithSet(overrides ...string) Option {
	return Option{func(c *config) { c.overrides = append(c.overrides, overrides...) }}
}

// WithLogger receives what reconcilers log through their context, such as testr.New(t).
func WithLogger(logger logr.Logger) Option {
	return Option{func(c *config) { c.run.Logger = logger }}
}

// WithPatience sets the real time after which code that does not return is given up on.
func WithPatience(patience time.Duration) Option {
	return Option{func(c *config) { c.run.Patience = patience }}
}

// For is custom.For.
func For(obj client.Object, predicates ...predicate.Predicate) custom.Watch {
	return custom.For(obj, predicates...)
}

// Owns is custom.Owns.
func Owns(obj client.Object, predicates ...predicate.Predicate) custom.Watch {
	return custom.Owns(obj, predicates...)
}

// Watches is custom.Watches.
func Watches(obj client.Object, events handler.EventHandler, predicates ...predicate.Predicate) custom.Watch {
	return custom.Watches(obj, events, predicates...)
}
