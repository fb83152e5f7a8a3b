package usercode

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/custom"
)

func (w *worker) watchAll(watches []custom.Watch) error {
	if len(watches) == 0 {
		return errors.New("it watches nothing, so it would never run; give it For, Owns or Watches")
	}
	var own client.Object
	for _, watch := range watches {
		if watch.Object == nil {
			return errors.New("a watch needs an example of its kind, such as &corev1.Pod{}")
		}
		gvk, err := w.cluster.Store.GVK(watch.Object)
		if err != nil {
			return err
		}
		if watch.Handler == nil && !watch.Owned {
			// Owners are found by kind, so the table must exist even if the scheme lacks the type.
			own = w.cluster.API.Empty(w.cluster.API.Table(gvk))
		}
	}
	for _, watch := range watches {
		events, err := w.handlerOf(watch, own)
		if err != nil {
			return err
		}
		if err := w.watch(watch.Object, predicate.And(watch.Predicates...), events); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) handlerOf(watch custom.Watch, own client.Object) (handler.EventHandler, error) {
	switch api := w.cluster.Clients.Client(); {
	case watch.Handler != nil:
		return watch.Handler, nil
	case !watch.Owned:
		return &handler.EnqueueRequestForObject{}, nil
	case own == nil:
		return nil, fmt.Errorf("a watch with Owns(%T) needs one with For, to say which kind owns it", watch.Object)
	default:
		return handler.EnqueueRequestForOwner(api.Scheme(), api.RESTMapper(), own, handler.OnlyControllerOwner()), nil
	}
}

func (w *worker) watch(example client.Object, wanted predicate.Predicate, events handler.EventHandler) error {
	requests, initial := &requests{queue: w.queue}, true
	defer func() { initial = false }()
	watcher := supervisedWatcher{w.supervised, w.cluster.Clients.Watcher()}
	return watcher.Watch(w.ctx, example, func(old, current client.Object) {
		switch {
		case old == nil:
			if e := (event.CreateEvent{Object: current, IsInInitialList: initial}); wanted.Create(e) {
				events.Create(w.ctx, e, requests)
			}
		case current == nil:
			if e := (event.DeleteEvent{Object: old}); wanted.Delete(e) {
				events.Delete(w.ctx, e, requests)
			}
		default:
			if e := (event.UpdateEvent{ObjectOld: old, ObjectNew: current}); wanted.Update(e) {
				events.Update(w.ctx, e, requests)
			}
		}
		requests.flush()
	})
}

// requests is the work queue that an event handler sees. Handlers only add, so the
// methods that belong to a queue's worker are left out.
type requests struct {
	workqueue.TypedRateLimitingInterface[reconcile.Request]
	queue *control.Queue[reconcile.Request]
	added []reconcile.Request
}

func (r *requests) Add(request reconcile.Request) { r.added = append(r.added, request) }

func (r *requests) AddAfter(request reconcile.Request, delay time.Duration) {
	r.queue.AddAfter(request, delay)
}

func (r *requests) AddRateLimited(request reconcile.Request) {
	r.queue.AddAfter(request, errorBackoff.First)
}

// flush sorts one event's requests, as handlers often take them from a map.
func (r *requests) flush() {
	slices.SortFunc(r.added, func(a, b reconcile.Request) int { return store.CompareKeys(a.NamespacedName, b.NamespacedName) })
	for _, request := range r.added {
		r.queue.Add(request)
	}
	r.added = r.added[:0]
}
