package clients

import (
	"context"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// view is the store as some reader sees it.
type view interface {
	get(kind *store.Kind, key store.Key) store.Object
	// correct turns objects listed from the store into the view's own. The result
	// is in no order and may hold more than was asked for, so it still needs filtering.
	correct(kind *store.Kind, listed []store.Object) []store.Object
	// watch calls handle for each change that the view has not shown yet.
	watch(ctx context.Context, kind *store.Kind, handle func(old, current store.Object))
}

type liveView struct{}

func (liveView) get(kind *store.Kind, key store.Key) store.Object { return kind.Get(key) }

func (liveView) correct(_ *store.Kind, listed []store.Object) []store.Object { return listed }

func (liveView) watch(ctx context.Context, kind *store.Kind, handle func(old, current store.Object)) {
	kind.Watch(ctx, handle)
}

// laggingView shows the store as it was a fixed time ago. It holds only the
// writes still on their way, and reads the rest, indexes included, from the store.
type laggingView struct {
	store *store.Store
	lag   time.Duration

	inFlight []write
	stale    map[*store.Kind]map[store.Key]*staleObject
	// shown is the revision that reads have reached.
	shown   uint64
	watches map[*store.Kind][]laggingWatch
}

type write struct {
	kind         *store.Kind
	key          store.Key
	old, current store.Object
	revision     uint64
	due          time.Duration
}

// staleObject is what reads give for a key that has writes on their way.
type staleObject struct {
	object store.Object // nil if it does not exist yet
	writes int
}

type laggingWatch struct {
	ctx    context.Context
	since  uint64
	handle func(old, current store.Object)
}

func newLaggingView(objects *store.Store, lag time.Duration) *laggingView {
	v := &laggingView{
		store: objects, lag: lag, shown: objects.Revision(),
		stale: map[*store.Kind]map[store.Key]*staleObject{}, watches: map[*store.Kind][]laggingWatch{},
	}
	objects.Observe(v.delay)
	return v
}

func (v *laggingView) delay(kind *store.Kind, old, current store.Object) {
	k := v.store.Kernel()
	w := write{kind: kind, old: old, current: current, revision: v.store.Revision(), due: k.Elapsed() + k.Latency(v.lag)}
	if k.Settling() {
		v.shown = w.revision
	} else {
		v.hide(&w)
	}
	if v.inFlight = append(v.inFlight, w); len(v.inFlight) == 1 {
		v.plan()
	}
}

func (v *laggingView) hide(w *write) {
	if w.current != nil {
		w.key = store.KeyOf(w.current)
	} else {
		w.key = store.KeyOf(w.old)
	}
	if v.stale[w.kind] == nil {
		v.stale[w.kind] = map[store.Key]*staleObject{}
	}
	if v.stale[w.kind][w.key] == nil {
		v.stale[w.kind][w.key] = &staleObject{object: w.old}
	}
	v.stale[w.kind][w.key].writes++
}

func (v *laggingView) plan() {
	if k, due := v.store.Kernel(), v.inFlight[0].due; due > k.Elapsed() {
		k.At(due, v.arrive)
	} else {
		k.Flush(v.arrive)
	}
}

// arrive shows each due write to reads and then to watches, as an informer does.
func (v *laggingView) arrive() {
	for len(v.inFlight) > 0 && v.inFlight[0].due <= v.store.Kernel().Elapsed() {
		w := v.inFlight[0]
		if w.revision > v.shown {
			v.reveal(w)
		}
		for _, watch := range v.watches[w.kind] {
			if w.revision > watch.since && watch.ctx.Err() == nil {
				watch.handle(w.old, w.current)
			}
		}
		v.inFlight[0] = write{}
		v.inFlight = v.inFlight[1:]
	}
	if len(v.inFlight) > 0 {
		v.plan()
	}
}

func (v *laggingView) reveal(w write) {
	v.shown = w.revision
	stale := v.stale[w.kind][w.key]
	stale.object = w.current
	if stale.writes--; stale.writes == 0 {
		delete(v.stale[w.kind], w.key)
	}
}

func (v *laggingView) get(kind *store.Kind, key store.Key) store.Object {
	if stale, ok := v.stale[kind][key]; ok {
		return stale.object
	}
	return kind.Get(key)
}

func (v *laggingView) correct(kind *store.Kind, listed []store.Object) []store.Object {
	stale := v.stale[kind]
	if len(stale) == 0 {
		return listed
	}
	listed = slices.DeleteFunc(listed, func(obj store.Object) bool { return stale[store.KeyOf(obj)] != nil })
	for _, was := range stale {
		if was.object != nil {
			listed = append(listed, was.object)
		}
	}
	return listed
}

func (v *laggingView) watch(ctx context.Context, kind *store.Kind, handle func(old, current store.Object)) {
	live := slices.DeleteFunc(slices.Clone(v.watches[kind]), func(w laggingWatch) bool { return w.ctx.Err() != nil })
	live = append(live, laggingWatch{ctx: ctx, since: v.shown, handle: handle})
	v.watches[kind] = live
}
