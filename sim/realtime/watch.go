package realtime

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// watcher feeds an informer's events to the kernel.
type watcher struct {
	runner *Runner
	api    client.WithWatch
}

func (w watcher) Watch(ctx context.Context, example client.Object, handle func(old, current client.Object)) error {
	source, err := w.sourceOf(example)
	if err != nil {
		return err
	}
	// An informer retries for ever, so a kind that cannot be read must be found out first.
	if _, err := source.ListWithContext(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return fmt.Errorf("watching %T: %w", example, err)
	}
	events := &events{runner: w.runner, ctx: ctx, handle: handle, shown: map[client.ObjectKey]client.Object{}}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: listThenWatch{source}, ObjectType: example, Handler: events,
	})
	go informer.RunWithContext(ctx)
	synced := func(context.Context) (bool, error) { return informer.HasSynced(), nil }
	if err := wait.PollUntilContextCancel(ctx, time.Millisecond, true, synced); err != nil {
		return err
	}
	for _, obj := range events.initial {
		events.show(obj, obj)
	}
	events.initial = nil
	return nil
}

func (w watcher) sourceOf(example client.Object) (*cache.ListWatch, error) {
	gvk, err := w.api.GroupVersionKindFor(example)
	if err != nil {
		return nil, err
	}
	gvk.Kind += "List"
	var empty runtime.Object = &unstructured.UnstructuredList{}
	if _, untyped := example.(*unstructured.Unstructured); untyped {
		empty.GetObjectKind().SetGroupVersionKind(gvk)
	} else if empty, err = w.api.Scheme().New(gvk); err != nil {
		return nil, err
	}
	newList := func() client.ObjectList {
		list, _ := empty.DeepCopyObject().(client.ObjectList)
		return list
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list := newList()
			return list, w.api.List(ctx, list, &client.ListOptions{Raw: &options, Limit: options.Limit, Continue: options.Continue})
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return w.api.Watch(ctx, newList(), &client.ListOptions{Raw: &options})
		},
	}, nil
}

// listThenWatch keeps the informer from asking for a streamed list, which fake clients never finish.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// events has its On methods called on the informer's goroutine.
type events struct {
	runner  *Runner
	ctx     context.Context
	handle  func(old, current client.Object)
	initial []client.Object
	// shown is the old of each object's next event, and is used only by the kernel.
	// A deletion arrives with the object's final state, which handle has never seen.
	shown map[client.ObjectKey]client.Object
}

func (e *events) show(subject, current client.Object) {
	key := client.ObjectKeyFromObject(subject)
	old := e.shown[key]
	if e.shown[key] = current; current == nil {
		delete(e.shown, key)
	}
	if e.ctx.Err() == nil {
		e.handle(old, current)
	}
}

func (e *events) post(subject, current client.Object) {
	e.runner.post(func() { e.show(subject, current) })
}

func (e *events) OnAdd(obj any, initial bool) {
	if initial {
		e.initial = append(e.initial, objectOf(obj))
	} else {
		e.post(objectOf(obj), objectOf(obj))
	}
}

func (e *events) OnUpdate(before, after any) {
	// After a broken connection, an object that was deleted and made again looks like an update.
	switch old, current := objectOf(before), objectOf(after); {
	case old.GetUID() != current.GetUID():
		e.post(old, nil)
		e.post(current, current)
	case old.GetResourceVersion() != current.GetResourceVersion():
		e.post(old, current)
	}
}

func (e *events) OnDelete(obj any) { e.post(objectOf(obj), nil) }

func objectOf(item any) client.Object {
	if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = missed.Obj
	}
	obj, _ := item.(client.Object)
	return obj
}
