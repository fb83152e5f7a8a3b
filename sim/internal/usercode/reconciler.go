package usercode

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// errorBackoff is controller-runtime's default.
var errorBackoff = control.Backoff{First: 5 * time.Millisecond, Max: 1000 * time.Second}

func reconcilerTitle(name string) string { return fmt.Sprintf("reconciler %q", name) }

func (s *Supervisor) addReconcilers(c *world.Cluster, objects *intake.System, sections map[string]section) {
	if len(s.code.Reconcilers) == 0 {
		return
	}
	c.World.OnSettled(func() {
		c.World.Kernel.Fail(s.checkEpoch())
		for _, name := range apiserver.SystemNamespaces() {
			c.World.Kernel.Fail(c.API.EnsureNamespace(name))
		}
	})
	for _, secret := range objects.Given(c, schema.GroupKind{Kind: "Secret"}) {
		c.World.Ignore("Secret data, which reconcilers read as empty", nameOf(client.ObjectKeyFromObject(secret)))
	}
	ledgers := newLedgers(c)
	for _, user := range s.code.Reconcilers {
		section := sections[user.Name]
		if section.Off() {
			continue
		}
		objects.Simulates(customKinds(c, user.Watches)...)
		ledger := ledgers.At(user.Name)
		c.AddController(world.Controller{Name: user.Name, Run: func(ctx context.Context, env control.Env) error {
			w := &worker{
				supervised: supervised{s, reconcilerTitle(user.Name)}, cluster: c, ledger: ledger,
				ctx:   log.IntoContext(ctx, s.code.Logger.WithValues("controller", user.Name)),
				queue: control.NewQueue[reconcile.Request](env.Clock, errorBackoff), loops: loopCounter{cluster: c},
			}
			if err := w.start(user, section); err != nil {
				return err
			}
			return w.queue.Run(w.ctx, w.reconcile)
		}})
	}
}

// customKinds lists the custom resources that are watched. A built-in kind that the
// cluster does not simulate stays on the ignored list, whoever watches it.
func customKinds(c *world.Cluster, watches []custom.Watch) []schema.GroupKind {
	var kinds []schema.GroupKind
	for _, watch := range watches {
		if watch.Object == nil {
			continue
		}
		if gvk, err := c.Store.GVK(watch.Object); err == nil && c.API.Custom(c.API.Table(gvk)) {
			kinds = append(kinds, gvk.GroupKind())
		}
	}
	return kinds
}

// worker is one life of a reconciler: a restart makes a new one.
type worker struct {
	supervised
	ctx        context.Context
	cluster    *world.Cluster
	ledger     *ledger
	queue      *control.Queue[reconcile.Request]
	reconciler reconcile.Reconciler
	loops      loopCounter
	lateCalls  int
	// calling keeps the store whole when a reconciler calls it from goroutines of its own.
	calling sync.Mutex
}

func (w *worker) start(user custom.Reconciler, section section) error {
	session, watches := w.cluster.Clients.Session(user.Name, w.gate), slices.Clone(user.Watches)
	env := custom.Env{
		Client: session.Client, APIReader: session.Uncached, Clientset: session.Clientset,
		Indexer: supervisedIndexer{w.supervised, session.Indexer},
		Scheme:  w.cluster.World.Scheme, Clock: passiveClock{w.cluster.World.Kernel}, Cluster: w.cluster.Name,
		Watch: func(more ...custom.Watch) { watches = append(watches, more...) },
	}
	err := section.offer(func(settings custom.Settings) (err error) {
		env.Settings = settings
		w.run(nil, func() { w.reconciler, err = user.New(w.ctx, env) })
		return err
	})
	if err != nil {
		return err
	}
	if w.reconciler == nil {
		return errors.New("its factory returned no reconciler")
	}
	return w.watchAll(watches)
}

// reconcile returns an error only to ask the queue for a backoff.
func (w *worker) reconcile(ctx context.Context, request reconcile.Request) error {
	if err := w.supervisor.catchUp(ctx); err != nil {
		return err
	}
	// controller-runtime's queue holds a key once, so an event takes the place of a planned retry.
	w.queue.Unplan(request)
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("namespace", request.Namespace, "name", request.Name))
	var result reconcile.Result
	var err error
	w.loops.begin()
	w.ledger.begin(request)
	w.supervisor.call(w.who, request.NamespacedName, func() { result, err = w.reconciler.Reconcile(ctx, request) })
	if w.supervisor.catchUp(ctx) != nil {
		w.ledger.abandon()
		return ctx.Err()
	}
	w.ledger.end(err)
	if loop := w.loops.end(request, result.RequeueAfter); loop != "" {
		w.fail(request, loop)
	}
	switch {
	case errors.Is(err, reconcile.TerminalError(nil)):
		return nil
	case err != nil:
		log.FromContext(ctx).Error(err, "Reconciler error")
		return err
	case result.RequeueAfter > 0:
		w.queue.AddAfter(request, result.RequeueAfter)
	case result.Requeue: //nolint:staticcheck // deprecated, and still much used
		return errors.New("requeued")
	}
	return nil
}

func (w *worker) fail(request reconcile.Request, what string) {
	k := w.cluster.World.Kernel
	k.Fail(w.supervisor.blame(activity{w.who, request.NamespacedName, k.Elapsed()}, what))
}

// mostLateCalls lets a stopped reconciler notice its errors and return by itself.
const mostLateCalls = 3

// gate stands around each call to the API.
func (w *worker) gate(call func() error) error {
	k := w.cluster.World.Kernel
	// Event handlers run outside the reconciler's coroutine, and cannot wait.
	if k.Running() == "" {
		return call()
	}
	w.calling.Lock()
	defer w.calling.Unlock()
	if loop := w.loops.call(); loop != "" {
		w.fail(w.ledger.working, loop)
		panic(loop)
	}
	if err := w.supervisor.catchUp(w.ctx); err != nil {
		if w.lateCalls++; w.lateCalls > mostLateCalls {
			panic(killed{})
		}
		return err
	}
	return call()
}

type supervisedIndexer struct {
	supervised
	indexer client.FieldIndexer
}

// IndexField supervises extract, which runs inside other controllers' writes.
func (i supervisedIndexer) IndexField(ctx context.Context, example client.Object, field string, extract client.IndexerFunc) error {
	return i.indexer.IndexField(ctx, example, field, func(obj client.Object) (values []string) {
		i.run(obj, func() { values = extract(obj) })
		return values
	})
}

type passiveClock struct{ clock control.Clock }

func (c passiveClock) Now() time.Time { return c.clock.Now() }

func (c passiveClock) Since(t time.Time) time.Duration { return c.clock.Now().Sub(t) }
