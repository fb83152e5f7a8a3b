// Package clients puts controller-runtime's fake client and client-go's fake
// clientset in front of one API server. Every verb is intercepted, so neither
// library's own storage is ever reached.
package clients

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/fakes/faults"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// The operations by which calls are counted and made to fail. A write to status or
// scale is an update or a patch, and an apply is a patch.
const (
	opGet    = "get"
	opList   = "list"
	opCreate = "create"
	opUpdate = "update"
	opPatch  = "patch"
	opDelete = "delete"
	opBind   = "bind"
	opEvict  = "evict"
	opWatch  = "watch"
)

// Operations lists those that a fault can hit. Watches are left out: an informer
// retries until it has one.
func Operations() []string {
	return []string{opGet, opList, opCreate, opUpdate, opPatch, opDelete, opBind, opEvict}
}

// Counter hears of every call.
type Counter interface {
	Count(operation string, throttled bool)
}

// Options say how the clients misbehave. The zero value is a perfect connection.
type Options struct {
	// CacheLag is how long a write takes to reach the Watcher and the reads of a
	// Client. Like a real one, a Clientset has no cache.
	CacheLag time.Duration
	Faults   *faults.Injector
	Calls    Counter
}

// Clients are the ways into one cluster. Each is built at first use.
type Clients struct {
	server  *apiserver.Server
	options Options
	cache   view

	client    client.WithWatch
	clientset kubernetes.Interface
	streams   map[*store.Kind][]*stream
}

// New returns the clients of a server.
func New(server *apiserver.Server, options Options) *Clients {
	c := &Clients{server: server, options: options, cache: liveView{}, streams: map[*store.Kind][]*stream{}}
	if options.CacheLag > 0 {
		c.cache = newLaggingView(server.Store(), options.CacheLag)
	}
	return c
}

// Client reads from the cache and writes to the server, as a manager's client does.
func (c *Clients) Client() client.WithWatch {
	if c.client == nil {
		c.client = (&frontDoor{Clients: c, view: c.cache}).build()
	}
	return c.client
}

// Clientset is for code written for client-go. Its reads never lag.
func (c *Clients) Clientset() kubernetes.Interface {
	if c.clientset == nil {
		c.clientset = c.newClientset(func(call func() error) error { return call() })
	}
	return c.clientset
}

// Watcher delivers shared objects, in step with what Client reads.
func (c *Clients) Watcher() control.Watcher { return watcher{c} }

var errInjected = errors.New("the request failed because of an apiFault")

// call counts a request and decides whether it reaches the server.
func (c *Clients) call(ctx context.Context, operation string, kind *store.Kind) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if operation != opWatch || !control.IsSpecOnly(ctx) {
		kind.Demand()
	}
	outcome := faults.Pass
	if operation != opWatch {
		outcome = c.options.Faults.Check(operation)
	}
	if c.options.Calls != nil {
		c.options.Calls.Count(operation, outcome == faults.Throttle)
	}
	switch outcome {
	case faults.Fail:
		return apierrors.NewInternalError(errInjected)
	case faults.Throttle:
		return apierrors.NewTooManyRequests("Too many requests, please try again later.", 1)
	}
	return nil
}

// begin is call for a request about the kind of obj.
func (c *Clients) begin(ctx context.Context, operation string, obj client.Object) (*store.Kind, error) {
	gvk, err := c.server.Store().GVK(obj)
	if err != nil {
		return nil, err
	}
	kind := c.server.Table(gvk)
	return kind, c.call(ctx, operation, kind)
}

func (c *Clients) serverFor(dryRun []string) *apiserver.Server {
	if len(dryRun) > 0 {
		return c.server.DryRun()
	}
	return c.server
}
