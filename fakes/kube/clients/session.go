package clients

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// Gate stands around every call of a session. It may wait first, or refuse.
type Gate func(call func() error) error

// Session is what a manager would give to one program.
type Session struct {
	// Client reads from the cache, and can select by what Indexer was given.
	Client    client.WithWatch
	Indexer   client.FieldIndexer
	Uncached  client.WithWatch
	Clientset kubernetes.Interface
}

// Session returns clients whose field indexes belong to owner. A later session of
// the same owner, as after a restart, reuses what was indexed.
func (c *Clients) Session(owner string, gate Gate) Session {
	cached := &frontDoor{Clients: c, view: c.cache, owner: owner, indexes: map[fieldKey]fieldValues{}}
	return Session{
		Client: gate.around(cached.build()), Indexer: cached,
		Uncached:  gate.around((&frontDoor{Clients: c, view: liveView{}}).build()),
		Clientset: c.newClientset(gate),
	}
}

func (gate Gate) around(c client.WithWatch) client.WithWatch {
	return interceptor.NewClient(c, interceptor.Funcs{
		Get: func(ctx context.Context, _ client.WithWatch, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
			return gate(func() error { return c.Get(ctx, key, obj, opts...) })
		},
		List: gated(gate, c.List), Create: gated(gate, c.Create), Update: gated(gate, c.Update), Apply: gated(gate, c.Apply),
		Delete: gated(gate, c.Delete), DeleteAllOf: gated(gate, c.DeleteAllOf),
		Patch: func(ctx context.Context, _ client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			return gate(func() error { return c.Patch(ctx, obj, patch, opts...) })
		},
		Watch: func(ctx context.Context, _ client.WithWatch, list client.ObjectList, opts ...client.ListOption) (events watch.Interface, err error) {
			err = gate(func() error {
				events, err = c.Watch(ctx, list, opts...)
				return err
			})
			return events, err
		},
		SubResourceGet: func(ctx context.Context, _ client.Client, name string, obj, into client.Object, opts ...client.SubResourceGetOption) error {
			return gate(func() error { return c.SubResource(name).Get(ctx, obj, into, opts...) })
		},
		SubResourceCreate: func(ctx context.Context, _ client.Client, name string, obj, body client.Object, opts ...client.SubResourceCreateOption) error {
			return gate(func() error { return c.SubResource(name).Create(ctx, obj, body, opts...) })
		},
		SubResourceUpdate: func(ctx context.Context, _ client.Client, name string, obj client.Object, opts ...client.SubResourceUpdateOption) error {
			return gate(func() error { return c.SubResource(name).Update(ctx, obj, opts...) })
		},
		SubResourcePatch: func(ctx context.Context, _ client.Client, name string, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
			return gate(func() error { return c.SubResource(name).Patch(ctx, obj, patch, opts...) })
		},
		SubResourceApply: func(ctx context.Context, _ client.Client, name string, obj runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
			return gate(func() error { return c.SubResource(name).Apply(ctx, obj, opts...) })
		},
	})
}

// gated is the interceptor for a verb that takes one subject and its options.
func gated[S, O any](gate Gate, verb func(context.Context, S, ...O) error) func(context.Context, client.WithWatch, S, ...O) error {
	return func(ctx context.Context, _ client.WithWatch, subject S, opts ...O) error {
		return gate(func() error { return verb(ctx, subject, opts...) })
	}
}
