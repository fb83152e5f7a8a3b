package clients

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"

	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

func (c *Clients) newClientset(gate Gate) kubernetes.Interface {
	clientset, r := fake.NewSimpleClientset(), reactors{c}
	// The fake is locked while it reacts. It is unlocked here so that a gate may wait,
	// and so that its log of requests, which would grow for a whole run, can be cleared.
	pass := func(call func() error) error {
		clientset.Unlock()
		defer clientset.Lock()
		clientset.ClearActions()
		return gate(call)
	}
	clientset.ReactionChain, clientset.WatchReactionChain = nil, nil
	clientset.AddReactor("*", "*", func(action clienttesting.Action) (_ bool, result runtime.Object, err error) {
		err = pass(func() error {
			result, err = r.react(action)
			return err
		})
		return true, result, err
	})
	clientset.AddWatchReactor("*", func(action clienttesting.Action) (_ bool, events watch.Interface, err error) {
		err = pass(func() error {
			events, err = r.watch(action)
			return err
		})
		return true, events, err
	})
	return clientset
}

// kindsByResource is what a clientset knows and does not pass to its reactors.
var kindsByResource = sync.OnceValue(func() map[schema.GroupVersionResource]schema.GroupVersionKind {
	kinds := map[schema.GroupVersionResource]schema.GroupVersionKind{}
	for gvk := range scheme.Scheme.AllKnownTypes() {
		resource, _ := meta.UnsafeGuessKindToResource(gvk)
		kinds[resource] = gvk
	}
	return kinds
})

type reactors struct{ *Clients }

// beginAction counts an action, and returns a blank of the type that it is about.
func (r reactors) beginAction(action clienttesting.Action) (*store.Kind, store.Object, error) {
	gvk := kindsByResource()[action.GetResource()]
	blank, _ := scheme.Scheme.New(gvk)
	example, ok := blank.(store.Object)
	if !ok {
		return nil, nil, apierrors.NewMethodNotSupported(action.GetResource().GroupResource(), action.GetVerb())
	}
	operation := action.GetVerb()
	switch operation {
	case opCreate:
		operation = createOperation(action.GetSubresource())
	case "delete-collection":
		operation = opDelete
	}
	kind := r.server.Table(gvk)
	return kind, example, r.call(context.Background(), operation, kind)
}

func (r reactors) react(action clienttesting.Action) (runtime.Object, error) {
	kind, example, err := r.beginAction(action)
	if err != nil {
		return nil, err
	}
	if listing, ok := action.(clienttesting.ListActionImpl); ok {
		return r.list(kind, example, listing)
	}
	result, err := r.perform(kind, action)
	switch {
	case err != nil || result == nil:
		return nil, err
	case action.GetSubresource() == subScale:
		return result, nil
	}
	return example, r.answer(example, result, nil)
}

func (r reactors) perform(kind *store.Kind, action clienttesting.Action) (store.Object, error) {
	about := func(name string, dryRun []string) request {
		return r.newRequest(kind, action.GetNamespace(), name, action.GetSubresource(), dryRun)
	}
	switch action := action.(type) {
	case clienttesting.GetActionImpl:
		return about(action.Name, nil).get(liveView{})
	case clienttesting.CreateActionImpl:
		if action.Subresource != "" {
			return nil, about(nameOf(action.Object), action.CreateOptions.DryRun).createSubresource(action.Object)
		}
		return about(nameOf(action.Object), action.CreateOptions.DryRun).create(action.Object)
	case clienttesting.UpdateActionImpl:
		return about(nameOf(action.Object), action.UpdateOptions.DryRun).update(action.Object)
	case clienttesting.PatchActionImpl:
		patch := apiserver.Patch{Type: action.PatchType, Data: action.Patch, Manager: action.PatchOptions.FieldManager}
		return about(action.Name, action.PatchOptions.DryRun).patch(patch)
	case clienttesting.DeleteActionImpl:
		return nil, about(action.Name, nil).delete(action.DeleteOptions)
	case clienttesting.DeleteCollectionActionImpl:
		q, err := r.parseQuery(kind, action.Namespace, action.ListOptions)
		if err != nil {
			return nil, err
		}
		return nil, r.deleteAll(q, action.DeleteOptions)
	}
	return nil, about("", nil).unsupported(action.GetVerb())
}

func nameOf(obj runtime.Object) string {
	name, _ := meta.NewAccessor().Name(obj)
	return name
}

func (r reactors) list(kind *store.Kind, example store.Object, action clienttesting.ListActionImpl) (runtime.Object, error) {
	q, err := r.parseQuery(kind, action.Namespace, action.ListOptions)
	if err != nil {
		return nil, err
	}
	list, err := scheme.Scheme.New(action.Kind.GroupVersion().WithKind(action.Kind.Kind + "List"))
	if err != nil {
		return nil, err
	}
	return list, r.fillList(list, example, q.run(liveView{}), page{limit: action.ListOptions.Limit, after: action.ListOptions.Continue})
}

func (r reactors) watch(action clienttesting.Action) (watch.Interface, error) {
	kind, example, err := r.beginAction(action)
	if err != nil {
		return nil, err
	}
	watching, _ := action.(clienttesting.WatchActionImpl)
	q, err := r.parseQuery(kind, action.GetNamespace(), watching.ListOptions)
	if err != nil {
		return nil, err
	}
	return r.openStream(context.Background(), q, example, watching.ListOptions.ResourceVersion)
}

func (r reactors) parseQuery(kind *store.Kind, namespace string, options metav1.ListOptions) (query, error) {
	byLabel, err := labels.Parse(options.LabelSelector)
	if err != nil {
		return query{}, apierrors.NewBadRequest(err.Error())
	}
	byField, err := fields.ParseSelector(options.FieldSelector)
	if err != nil {
		return query{}, apierrors.NewBadRequest(err.Error())
	}
	return r.newQuery(kind, namespace, byLabel, byField, nil)
}
