package api

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// throughClientset turns each call into the typed call of a clientset, so that one suite can drive both.
func throughClientset(clientset kubernetes.Interface) client.WithWatch {
	c := typedCalls{clientset}
	return interceptor.NewClient(nil, interceptor.Funcs{
		Get: func(ctx context.Context, _ client.WithWatch, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
			return c.call(obj, key.Namespace, obj, "Get", ctx, key.Name, metav1.GetOptions{})
		},
		List: func(ctx context.Context, _ client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			options := (&client.ListOptions{}).ApplyOptions(opts)
			return c.call(list, options.Namespace, list, "List", ctx, *options.AsListOptions())
		},
		Watch: func(ctx context.Context, _ client.WithWatch, _ client.ObjectList, opts ...client.ListOption) (watch.Interface, error) {
			options := (&client.ListOptions{}).ApplyOptions(opts)
			return clientset.CoreV1().Pods(options.Namespace).Watch(ctx, *options.AsListOptions())
		},
		Create: func(ctx context.Context, _ client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			return c.call(obj, obj.GetNamespace(), obj, "Create", ctx, obj, *(&client.CreateOptions{}).ApplyOptions(opts).AsCreateOptions())
		},
		Update: func(ctx context.Context, _ client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
			return c.call(obj, obj.GetNamespace(), obj, "Update", ctx, obj, *(&client.UpdateOptions{}).ApplyOptions(opts).AsUpdateOptions())
		},
		Patch: func(ctx context.Context, _ client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			return c.patch(ctx, obj, patch, *(&client.PatchOptions{}).ApplyOptions(opts).AsPatchOptions())
		},
		Delete: func(ctx context.Context, _ client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			return c.call(obj, obj.GetNamespace(), nil, "Delete", ctx, obj.GetName(), *(&client.DeleteOptions{}).ApplyOptions(opts).AsDeleteOptions())
		},
		DeleteAllOf: func(ctx context.Context, _ client.WithWatch, obj client.Object, opts ...client.DeleteAllOfOption) error {
			options := (&client.DeleteAllOfOptions{}).ApplyOptions(opts)
			return c.call(obj, options.Namespace, nil, "DeleteCollection", ctx, *options.AsDeleteOptions(), *options.AsListOptions())
		},
		SubResourceGet: func(ctx context.Context, _ client.Client, _ string, obj, scale client.Object, _ ...client.SubResourceGetOption) error {
			return c.call(obj, obj.GetNamespace(), scale, "GetScale", ctx, obj.GetName(), metav1.GetOptions{})
		},
		SubResourceCreate: c.createSubresource,
		SubResourceUpdate: func(ctx context.Context, _ client.Client, _ string, obj client.Object, opts ...client.SubResourceUpdateOption) error {
			if scale := (&client.SubResourceUpdateOptions{}).ApplyOptions(opts).SubResourceBody; scale != nil {
				return c.call(obj, obj.GetNamespace(), scale, "UpdateScale", ctx, obj.GetName(), scale, metav1.UpdateOptions{})
			}
			return c.call(obj, obj.GetNamespace(), obj, "UpdateStatus", ctx, obj, metav1.UpdateOptions{})
		},
		SubResourcePatch: func(ctx context.Context, _ client.Client, name string, obj client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
			return c.patch(ctx, obj, patch, metav1.PatchOptions{}, name)
		},
	})
}

type typedCalls struct{ clientset kubernetes.Interface }

func (c typedCalls) patch(ctx context.Context, obj client.Object, patch client.Patch, options metav1.PatchOptions, subresource ...any) error {
	data, err := patch.Data(obj)
	if err != nil {
		return err
	}
	return c.call(obj, obj.GetNamespace(), obj, "Patch", append([]any{ctx, obj.GetName(), patch.Type(), data, options}, subresource...)...)
}

func (c typedCalls) createSubresource(ctx context.Context, _ client.Client, _ string, pod, body client.Object, _ ...client.SubResourceCreateOption) error {
	body.SetNamespace(pod.GetNamespace())
	body.SetName(pod.GetName())
	pods := c.clientset.CoreV1().Pods(pod.GetNamespace())
	if binding, ok := body.(*corev1.Binding); ok {
		return pods.Bind(ctx, binding, metav1.CreateOptions{})
	}
	eviction, _ := body.(*policyv1.Eviction)
	return pods.EvictV1(ctx, eviction)
}

// call makes a call such as AppsV1().Deployments(namespace).Get(args…), and puts any result into result.
func (c typedCalls) call(example runtime.Object, namespace string, result runtime.Object, verb string, args ...any) error {
	gvk, err := apiutil.GVKForObject(example, scheme.Scheme)
	if err != nil {
		return err
	}
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	group, _, _ := strings.Cut(cmp.Or(gvk.Group, "core"), ".")
	plural, _ := meta.UnsafeGuessKindToResource(gvk)
	versioned := reflect.ValueOf(c.clientset).MethodByName(strings.ToUpper(group[:1]) + group[1:] + strings.ToUpper(gvk.Version)).Call(nil)[0]
	resource := versioned.MethodByName(gvk.Kind + plural.Resource[len(gvk.Kind):])
	values := make([]reflect.Value, len(args))
	for i, arg := range args {
		values[i] = reflect.ValueOf(arg)
	}
	scope := []reflect.Value{reflect.ValueOf(namespace)}[:resource.Type().NumIn()]
	returned := resource.Call(scope)[0].MethodByName(verb).Call(values)
	if err, failed := returned[len(returned)-1].Interface().(error); failed {
		return err
	}
	if result != nil {
		reflect.ValueOf(result).Elem().Set(returned[0].Elem())
	}
	return nil
}
