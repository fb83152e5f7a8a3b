package clients

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
)

func (f *frontDoor) requestFor(ctx context.Context, operation string, obj client.Object, subresource string, dryRun []string) (request, error) {
	kind, err := f.begin(ctx, operation, obj)
	if err != nil {
		return request{}, err
	}
	return f.newRequest(kind, obj.GetNamespace(), obj.GetName(), subresource, dryRun), nil
}

func (f *frontDoor) create(ctx context.Context, _ client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
	r, err := f.requestFor(ctx, opCreate, obj, "", (&client.CreateOptions{}).ApplyOptions(opts).DryRun)
	if err != nil {
		return err
	}
	result, err := r.create(obj)
	return f.answer(obj, result, err)
}

func (f *frontDoor) createSubresource(ctx context.Context, _ client.Client, name string, obj, body client.Object, opts ...client.SubResourceCreateOption) error {
	r, err := f.requestFor(ctx, createOperation(name), obj, name, (&client.SubResourceCreateOptions{}).ApplyOptions(opts).DryRun)
	if err != nil {
		return err
	}
	return r.createSubresource(body)
}

func (f *frontDoor) update(ctx context.Context, _ client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
	options := client.SubResourceUpdateOptions{UpdateOptions: *(&client.UpdateOptions{}).ApplyOptions(opts)}
	return f.updateSubresource(ctx, nil, "", obj, &options)
}

func (f *frontDoor) updateSubresource(ctx context.Context, _ client.Client, name string, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	options := (&client.SubResourceUpdateOptions{}).ApplyOptions(opts)
	r, err := f.requestFor(ctx, opUpdate, obj, name, options.DryRun)
	if err != nil {
		return err
	}
	body := cmp.Or(options.SubResourceBody, obj)
	if name == subStatus && !r.server.Custom(r.kind) && slices.Contains(opts, client.SubResourceUpdateOption(control.Surrender{})) {
		return r.server.UpdateStatus(body)
	}
	result, err := r.update(body)
	return f.answer(body, result, err)
}

func (f *frontDoor) patch(ctx context.Context, _ client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	options := client.SubResourcePatchOptions{PatchOptions: *(&client.PatchOptions{}).ApplyOptions(opts)}
	return f.patchSubresource(ctx, nil, "", obj, patch, &options)
}

func (f *frontDoor) patchSubresource(ctx context.Context, _ client.Client, name string, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	options := (&client.SubResourcePatchOptions{}).ApplyOptions(opts)
	r, err := f.requestFor(ctx, opPatch, obj, name, options.DryRun)
	if err != nil {
		return err
	}
	body := cmp.Or(options.SubResourceBody, obj)
	data, err := patch.Data(body)
	if err != nil {
		return err
	}
	result, err := r.patch(apiserver.Patch{Type: patch.Type(), Data: data, Manager: options.FieldManager})
	return f.answer(body, result, err)
}

func (f *frontDoor) apply(ctx context.Context, _ client.WithWatch, configuration runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
	options := client.SubResourceApplyOptions{ApplyOptions: *(&client.ApplyOptions{}).ApplyOptions(opts)}
	return f.applySubresource(ctx, nil, "", configuration, &options)
}

func (f *frontDoor) applySubresource(ctx context.Context, _ client.Client, name string, configuration runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
	options := (&client.SubResourceApplyOptions{}).ApplyOpts(opts)
	data, err := json.Marshal(configuration)
	if err != nil {
		return err
	}
	var target unstructured.Unstructured
	if err := target.UnmarshalJSON(data); err != nil {
		return err
	}
	r, err := f.requestFor(ctx, opPatch, &target, name, options.DryRun)
	if err != nil {
		return err
	}
	body := cmp.Or(options.SubResourceBody, configuration)
	if data, err = json.Marshal(body); err != nil {
		return err
	}
	result, err := r.patch(apiserver.Patch{Type: types.ApplyPatchType, Data: data, Manager: options.FieldManager})
	if err := f.answer(&target, result, err); err != nil {
		return err
	}
	if data, err = target.MarshalJSON(); err != nil {
		return err
	}
	return json.Unmarshal(data, body)
}

func (f *frontDoor) delete(ctx context.Context, _ client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
	r, err := f.requestFor(ctx, opDelete, obj, "", nil)
	if err != nil {
		return err
	}
	return r.delete(*(&client.DeleteOptions{}).ApplyOptions(opts).AsDeleteOptions())
}

func (f *frontDoor) deleteAllOf(ctx context.Context, _ client.WithWatch, example client.Object, opts ...client.DeleteAllOfOption) error {
	options := (&client.DeleteAllOfOptions{}).ApplyOptions(opts)
	q, err := f.beginQuery(ctx, opDelete, example, &options.ListOptions)
	if err != nil {
		return err
	}
	return f.deleteAll(q, *options.AsDeleteOptions())
}
