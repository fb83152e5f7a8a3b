package clients

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

type watcher struct{ *Clients }

func (w watcher) Watch(ctx context.Context, example client.Object, handle func(old, current client.Object)) error {
	kind, err := w.begin(ctx, opWatch, example)
	if err != nil {
		return err
	}
	convert := w.converter(kind, example)
	w.cache.watch(ctx, kind, func(old, current store.Object) { handle(convert(old), convert(current)) })
	for _, obj := range (query{kind: kind}).run(w.cache) {
		handle(nil, convert(obj))
	}
	return nil
}

// streamBacklog is how many events a stream may leave unread before it is closed,
// as the real server closes a slow watch.
const streamBacklog = 10_000

// stream is a client's own watch on the server. Its events are copies, and are
// there as soon as the write returns.
type stream struct {
	ctx     context.Context
	query   query
	example store.Object

	// closing guards events, as those who read a channel stop it from any goroutine.
	closing sync.Mutex
	stopped bool
	events  chan watch.Event
}

// openStream starts from the present objects, or from a resourceVersion. No
// history is kept, so one from before the kind's latest write has expired.
func (c *Clients) openStream(ctx context.Context, q query, example store.Object, version string) (watch.Interface, error) {
	var present []store.Object
	if version == "" || version == "0" {
		present = q.run(liveView{})
	} else if from, err := strconv.ParseUint(version, 10, 64); err != nil || from < q.kind.Revision() {
		return nil, apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %s (%d)", version, q.kind.Revision()))
	}
	s := &stream{ctx: ctx, query: q, example: example, events: make(chan watch.Event, len(present)+streamBacklog)}
	for _, obj := range present {
		c.send(s, nil, obj)
	}
	if _, observed := c.streams[q.kind]; !observed {
		q.kind.Observe(func(old, current store.Object) {
			c.streams[q.kind] = slices.DeleteFunc(c.streams[q.kind], func(s *stream) bool { return !c.send(s, old, current) })
		})
	}
	c.streams[q.kind] = append(c.streams[q.kind], s)
	return s, nil
}

// send tells whether the stream is still open. An object that enters or leaves the
// selection is added or deleted.
func (c *Clients) send(s *stream, old, current store.Object) bool {
	eventType, obj := watch.Modified, current
	switch was, is := s.query.matches(old), s.query.matches(current); {
	case !was && !is:
		return true
	case !was:
		eventType = watch.Added
	case !is:
		eventType, obj = watch.Deleted, old
	}
	copied := store.ShallowCopy(s.example)
	if c.answer(copied, obj, nil) != nil || s.ctx.Err() != nil || len(s.events) == cap(s.events) {
		s.Stop()
	}
	if eventType == watch.Deleted {
		copied.SetResourceVersion(strconv.FormatUint(s.query.kind.Revision(), 10))
	}
	s.closing.Lock()
	defer s.closing.Unlock()
	if !s.stopped {
		s.events <- watch.Event{Type: eventType, Object: copied}
	}
	return !s.stopped
}

func (s *stream) ResultChan() <-chan watch.Event { return s.events }

func (s *stream) Stop() {
	s.closing.Lock()
	defer s.closing.Unlock()
	if !s.stopped {
		s.stopped = true
		close(s.events)
	}
}
