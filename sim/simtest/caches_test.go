package simtest_test

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetsim/fleetsim/sim/simtest"
)

// Cache is a custom resource that owns pods.
type Cache struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              size `json:"spec"`
	Status            size `json:"status"`
}

type size struct {
	Size int `json:"size"`
}

func (c *Cache) DeepCopyObject() runtime.Object {
	return &Cache{c.TypeMeta, *c.DeepCopy(), c.Spec, c.Status}
}

var sessions = client.ObjectKey{Namespace: "default", Name: "sessions"}

func withCaches() simtest.Option {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(schema.GroupVersion{Group: "example.com", Version: "v1"}, &Cache{})
	return simtest.WithScheme(scheme)
}

// cacheReconciler is written as the kubebuilder book would have it, and so counts on a fresh cache.
type cacheReconciler struct{ client.Client }

func withCacheReconciler() simtest.Option {
	return simtest.WithReconciler("caches", func(ctx context.Context, env simtest.Env) (reconcile.Reconciler, error) {
		return cacheReconciler{env.Client}, env.Indexer.IndexField(ctx, &corev1.Pod{}, "owner", func(pod client.Object) []string {
			if owner := metav1.GetControllerOf(pod); owner != nil && pod.GetDeletionTimestamp() == nil {
				return []string{owner.Name}
			}
			return nil
		})
	}, simtest.For(&Cache{}), simtest.Owns(&corev1.Pod{}))
}

func (r cacheReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var cache Cache
	if err := r.Get(ctx, request.NamespacedName, &cache); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var pods corev1.PodList
	if err := r.List(ctx, &pods, client.InNamespace(cache.Namespace), client.MatchingFields{"owner": cache.Name}); err != nil {
		return reconcile.Result{}, err
	}
	for range cache.Spec.Size - len(pods.Items) {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: cache.Namespace, GenerateName: cache.Name + "-"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "cache", Image: "memcached:1"}}},
		}
		if err := controllerutil.SetControllerReference(&cache, pod, r.Scheme()); err != nil {
			return reconcile.Result{}, err
		}
		if err := r.Create(ctx, pod); err != nil {
			return reconcile.Result{}, err
		}
	}
	cache.Status.Size = 0
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodRunning {
			cache.Status.Size++
		}
	}
	return reconcile.Result{}, r.Status().Update(ctx, &cache)
}
