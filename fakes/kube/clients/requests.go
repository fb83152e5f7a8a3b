package clients

import (
	"errors"
	"reflect"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// request is a write about one object, as either client makes it. Its methods
// leave their arguments alone, and return shared objects.
type request struct {
	server      *apiserver.Server
	kind        *store.Kind
	key         store.Key
	subresource string
}

const (
	subStatus   = "status"
	subScale    = "scale"
	subBinding  = "binding"
	subEviction = "eviction"
)

func (c *Clients) newRequest(kind *store.Kind, namespace, name, subresource string, dryRun []string) request {
	return request{server: c.serverFor(dryRun), kind: kind, key: c.server.Key(kind, namespace, name), subresource: subresource}
}

func createOperation(subresource string) string {
	switch subresource {
	case subBinding:
		return opBind
	case subEviction:
		return opEvict
	}
	return opCreate
}

func (r request) unsupported(verb string) error {
	resource := r.kind.Resource
	resource.Resource += "/" + r.subresource
	return apierrors.NewMethodNotSupported(resource, verb)
}

func (r request) get(v view) (store.Object, error) {
	stored := v.get(r.kind, r.key)
	switch {
	case stored == nil:
		return nil, apierrors.NewNotFound(r.kind.Resource, r.key.Name)
	case r.subresource == subScale:
		return r.scaleOf(stored)
	case r.subresource != "" && r.subresource != subStatus:
		return nil, r.unsupported(opGet)
	}
	return stored, nil
}

// own returns a copy of obj that the server may keep.
func (r request) own(obj runtime.Object) (store.Object, error) {
	copied, err := r.copyIn(obj)
	if err != nil {
		return nil, err
	}
	if namespace := copied.GetNamespace(); namespace != "" && r.key.Namespace != "" && namespace != r.key.Namespace {
		return nil, apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	copied.SetNamespace(r.key.Namespace)
	_, owned, err := r.server.Stored(copied)
	return owned, err
}

// copyIn sends a custom resource through JSON, as a real request does. So its times
// become whole seconds, fields with no JSON form are lost, and an unstructured
// object may hold Go values, such as an int, that cannot be deep-copied. A large
// type that is written often may make such a copy itself.
func (r request) copyIn(obj runtime.Object) (store.Object, error) {
	whole, ok := obj.(store.Object)
	if _, partial := obj.(*metav1.PartialObjectMetadata); partial || !ok {
		return nil, errors.New("only a whole object can be created or updated; use Patch for metadata alone")
	}
	if large, ok := obj.(interface{ CopyAsSent() store.Object }); ok {
		return large.CopyAsSent(), nil
	}
	if _, untyped := obj.(runtime.Unstructured); !untyped && !r.server.Custom(r.kind) {
		copied, _ := whole.DeepCopyObject().(store.Object)
		return copied, nil
	}
	data, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	copied, _ := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(store.Object)
	return copied, json.Unmarshal(data, copied)
}

func (r request) create(obj runtime.Object) (store.Object, error) {
	owned, err := r.own(obj)
	if err != nil {
		return nil, err
	}
	if err := r.server.CheckNamespace(r.kind, r.key.Namespace); err != nil {
		return nil, err
	}
	if owned.GetResourceVersion() != "" {
		return nil, apierrors.NewInternalError(errors.New("resourceVersion should not be set on objects to be created"))
	}
	return owned, r.server.Create(owned)
}

// createSubresource binds or evicts.
func (r request) createSubresource(body runtime.Object) error {
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: r.key.Namespace, Name: r.key.Name}}
	if r.kind.Resource == corev1.Resource("pods") {
		switch body := body.(type) {
		case *corev1.Binding:
			pod.UID = body.UID
			return r.server.Bind(&pod, body.Target.Name)
		case *policyv1.Eviction:
			return r.server.Evict(&pod, ptr.Deref(body.DeleteOptions, metav1.DeleteOptions{}))
		case *policyv1beta1.Eviction:
			return r.server.Evict(&pod, ptr.Deref(body.DeleteOptions, metav1.DeleteOptions{}))
		}
	}
	return r.unsupported(opCreate)
}

func (r request) update(obj runtime.Object) (store.Object, error) {
	if r.subresource == subScale {
		return r.updateScale(obj)
	}
	owned, err := r.own(obj)
	if err != nil {
		return nil, err
	}
	if owned.GetResourceVersion() == "" && r.server.Custom(r.kind) && r.kind.Get(r.key) != nil {
		problem := field.Invalid(field.NewPath("metadata", "resourceVersion"), 0, "must be specified for an update")
		return nil, apierrors.NewInvalid(r.kind.GVK.GroupKind(), r.key.Name, field.ErrorList{problem})
	}
	switch r.subresource {
	case "":
		return owned, r.server.Update(owned)
	case subStatus:
		return owned, r.server.UpdateStatus(owned)
	}
	return nil, r.unsupported(opUpdate)
}

func (r request) patch(patch apiserver.Patch) (store.Object, error) {
	switch r.subresource {
	case "", subStatus:
		patch.Status = r.subresource == subStatus
		return r.server.Patch(r.kind, r.key, patch)
	case subScale:
		return r.patchScale(patch)
	}
	return nil, r.unsupported(opPatch)
}

func (r request) delete(options metav1.DeleteOptions) error {
	stored, err := r.get(liveView{})
	if err != nil {
		return err
	}
	switch stored.(type) {
	case *batchv1.Job, *corev1.ReplicationController:
		// Unlike kubectl, the API leaves their pods behind unless told otherwise.
		if options.PropagationPolicy == nil && stored.GetDeletionTimestamp() == nil {
			options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
		}
	}
	return r.server.Delete(stored, options)
}

func (c *Clients) deleteAll(q query, options metav1.DeleteOptions) error {
	for _, obj := range q.run(liveView{}) {
		if err := c.newRequest(q.kind, obj.GetNamespace(), obj.GetName(), "", nil).delete(options); err != nil {
			return err
		}
	}
	return nil
}
