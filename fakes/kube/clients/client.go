package clients

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// frontDoor holds the interceptors of one controller-runtime fake.
type frontDoor struct {
	*Clients
	view    view
	owner   string
	indexes map[fieldKey]fieldValues
}

func (f *frontDoor) build() client.WithWatch {
	scheme := f.server.Store().Scheme()
	// Given no tracker, the builder would parse the schema of every built-in kind to make one.
	unused := clienttesting.NewObjectTracker(scheme, nil)
	return fake.NewClientBuilder().WithScheme(scheme).WithObjectTracker(unused).WithRESTMapper(restMapper{f.server}).
		WithInterceptorFuncs(interceptor.Funcs{
			Get: f.get, List: f.list, Watch: f.watch,
			Create: f.create, Update: f.update, Patch: f.patch, Apply: f.apply, Delete: f.delete, DeleteAllOf: f.deleteAllOf,
			SubResourceGet: f.getSubresource, SubResourceCreate: f.createSubresource, SubResourceUpdate: f.updateSubresource,
			SubResourcePatch: f.patchSubresource, SubResourceApply: f.applySubresource,
		}).Build()
}

// IndexField lets List select on a field of the caller's making.
func (f *frontDoor) IndexField(_ context.Context, example client.Object, field string, extract client.IndexerFunc) error {
	gvk, err := f.server.Store().GVK(example)
	if err != nil {
		return err
	}
	kind := f.server.Table(gvk)
	convert := f.converter(kind, example)
	f.indexes[fieldKey{kind, field}] = fieldValues{
		index: "field " + field + " of " + f.owner,
		read:  func(obj store.Object) []string { return extract(convert(obj)) },
	}
	return nil
}

func (f *frontDoor) get(ctx context.Context, _ client.WithWatch, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	kind, err := f.begin(ctx, opGet, obj)
	if err != nil {
		return err
	}
	stored, err := f.newRequest(kind, key.Namespace, key.Name, "", nil).get(f.view)
	if err != nil {
		return err
	}
	// Reconcilers count on a cache filling in the kind, which a typed client leaves empty.
	gvk, _ := f.server.Store().GVK(obj)
	obj.GetObjectKind().SetGroupVersionKind(gvk)
	return copyOut(obj, stored, gvk)
}

func (f *frontDoor) getSubresource(ctx context.Context, _ client.Client, name string, obj, into client.Object, _ ...client.SubResourceGetOption) error {
	r, err := f.requestFor(ctx, opGet, obj, name, nil)
	if err != nil {
		return err
	}
	result, err := r.get(liveView{})
	return f.answer(into, result, err)
}

func (f *frontDoor) list(ctx context.Context, _ client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	example, q, err := f.beginList(ctx, opList, list, options)
	if err != nil {
		return err
	}
	return f.fillList(list, example, q.run(f.view), page{limit: options.Limit, after: options.Continue})
}

func (f *frontDoor) watch(ctx context.Context, _ client.WithWatch, list client.ObjectList, opts ...client.ListOption) (watch.Interface, error) {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	example, q, err := f.beginList(ctx, opWatch, list, options)
	if err != nil {
		return nil, err
	}
	return f.openStream(ctx, q, example, options.AsListOptions().ResourceVersion)
}

func (f *frontDoor) beginList(ctx context.Context, operation string, list runtime.Object, options *client.ListOptions) (store.Object, query, error) {
	gvk, err := f.server.Store().GVK(list)
	if err != nil {
		return nil, query{}, err
	}
	example, err := blankItem(list)
	if err != nil {
		return nil, query{}, err
	}
	example.GetObjectKind().SetGroupVersionKind(gvk.GroupVersion().WithKind(strings.TrimSuffix(gvk.Kind, "List")))
	q, err := f.beginQuery(ctx, operation, example, options)
	return example, q, err
}

func (f *frontDoor) beginQuery(ctx context.Context, operation string, example client.Object, options *client.ListOptions) (query, error) {
	kind, err := f.begin(ctx, operation, example)
	if err != nil {
		return query{}, err
	}
	return f.newQuery(kind, options.Namespace, options.LabelSelector, options.FieldSelector, f.indexes)
}
