package simtest_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/simtest"
)

func TestAMisbehavingReconcilerIsNamed(t *testing.T) {
	var released atomic.Bool
	defer released.Store(true)
	type misdeed func(context.Context, client.Client, *Cache) (requeueAfter time.Duration)
	for what, misbehave := range map[string]misdeed{
		"panicked: oops":      func(context.Context, client.Client, *Cache) time.Duration { panic("oops") },
		"ended its goroutine": func(context.Context, client.Client, *Cache) time.Duration { runtime.Goexit(); return 0 },
		"never comes":         func(ctx context.Context, _ client.Client, _ *Cache) time.Duration { <-ctx.Done(); return 0 },
		"wrote or requeued":   func(context.Context, client.Client, *Cache) time.Duration { return time.Nanosecond },
		"more than 20 ": func(ctx context.Context, c client.Client, cache *Cache) time.Duration {
			assert.NoError(t, c.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
				Namespace: "default", GenerateName: "again-", OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cache, cache.GroupVersionKind())},
			}}))
			return 0
		},
		"Cache default/sessions was written": func(ctx context.Context, c client.Client, cache *Cache) time.Duration {
			for c.Status().Update(ctx, cache) == nil {
				cache.Status.Size++
			}
			return 0
		},
		"calls in one reconcile": func(ctx context.Context, c client.Client, cache *Cache) time.Duration {
			for cache.Status.Size == 0 {
				assert.NoError(t, c.Get(ctx, sessions, cache))
			}
			return 0
		},
		"has not returned": func(context.Context, client.Client, *Cache) time.Duration {
			for !released.Load() {
				runtime.Gosched()
			}
			return 0
		},
	} {
		t.Run(what, func(t *testing.T) {
			patience := time.Minute
			if what == "has not returned" {
				patience = 500 * time.Millisecond
				defer released.Store(true)
			}
			_, err := simtest.Try(t, caches, withCaches(), events(resize, "10m"),
				simtest.WithSet("seed=42", "limits.writesPerSecond=20"), simtest.WithPatience(patience),
				mine(func(ctx context.Context, env simtest.Env) (reconcile.Result, error) {
					var cache Cache
					if err := env.Client.Get(ctx, sessions, &cache); err != nil || cache.Spec.Size == 3 {
						return reconcile.Result{}, err
					}
					return reconcile.Result{RequeueAfter: misbehave(ctx, env.Client, &cache)}, nil
				}, simtest.Owns(&corev1.ConfigMap{})))
			var failure *custom.Failure
			require.ErrorAs(t, err, &failure)
			assert.Contains(t, failure.What, what)
			assert.Regexp(t, `^reconciler "mine".* \(at 10m0[.\d]*s; repeat it with seed 42\)$`, err.Error())
		})
	}
}

func TestAPanickingPluginIsNamed(t *testing.T) {
	_, err := simtest.Try(t, caches, withCaches(), withCacheReconciler(),
		simtest.WithPlugin("picky", func(context.Context, custom.PluginEnv) (scheduler.Plugin, error) {
			return scheduler.Plugin{Filter: func(pod *corev1.Pod, _ scheduler.Node) string { return pod.Spec.Affinity.NodeAffinity.String() }}, nil
		}))
	var failure *custom.Failure
	require.ErrorAs(t, err, &failure)
	assert.Regexp(t, `^plugin "picky", working on default/sessions-\w+, panicked: .*nil pointer`, err.Error())
	assert.Contains(t, failure.Stack, "failures_test.go")
}

func TestAReconcileThatNeverEndsIsReported(t *testing.T) {
	poll := mine(func(ctx context.Context, env simtest.Env) (reconcile.Result, error) {
		for env.Client.Get(ctx, sessions, &corev1.Secret{}) != nil {
			time.Sleep(time.Minute)
		}
		return reconcile.Result{}, nil
	})
	result := simtest.Run(t, caches, withCaches(), poll, events(`{at: 10m30s, restartController: {name: mine, for: 9m30s}}`))
	assert.Contains(t, result.Report.Warnings, `reconciler "mine" began on default/sessions at 20m0s and never returned`)
}

func TestChangingAWatchedObjectIsCaught(t *testing.T) {
	meddle := predicate.NewPredicateFuncs(func(obj client.Object) bool {
		obj.GetLabels()["seen"] = "yes"
		return false
	})
	_, err := simtest.Try(t, caches, withCaches(), mine(idle, simtest.Owns(&corev1.Node{}, meddle)))
	assert.ErrorContains(t, err, "Node general-0 was changed in place")
}

func idle(context.Context, simtest.Env) (reconcile.Result, error) { return reconcile.Result{}, nil }

func TestMistakesInSettingUp(t *testing.T) {
	var settings struct {
		Batch int `json:"batch"`
	}
	configured := func(_ context.Context, env simtest.Env) (reconcile.Reconciler, error) {
		return cacheReconciler{env.Client}, env.Settings(&settings)
	}
	tuned := simtest.WithReconciler("tuned", configured, simtest.For(&corev1.Secret{}))
	simtest.Run(t, caches, tuned, simtest.WithSet("controllers.custom.tuned={enabled: true, batch: 7}"))
	assert.Equal(t, 7, settings.Batch)

	for message, options := range map[string][]simtest.Option{
		`unknown custom controller "tund"; did you mean "tuned"?`: {tuned, simtest.WithSet("controllers.custom.tund={}")},
		`did you mean "batch"?`:                                   {tuned, simtest.WithSet("controllers.custom.tuned.batsh=1")},
		"no plugins or reconcilers of its own":                    {simtest.WithSet("controllers.custom.tuned={}")},
		"these settings are never read":                           {withCaches(), mine(idle), simtest.WithSet("controllers.custom.mine.batch=1")},
		"another controller has that name":                        {simtest.WithReconciler("evictor", configured)},
		"needs both a Name and a New":                             {simtest.WithPlugin("empty", nil)},
		"a watch needs an example":                                {simtest.WithReconciler("tuned", configured, simtest.For(nil))},
		"it watches nothing":                                      {simtest.WithReconciler("tuned", configured)},
		"needs one with For":                                      {simtest.WithReconciler("tuned", configured, simtest.Owns(&corev1.Pod{}))},
		"no kind for the type *simtest_test.Cache":                {mine(idle)},
		"needs a startTime in 2000 or later":                      {tuned, simtest.WithSet("startTime=1999-01-01T00:00:00Z")},
	} {
		_, err := simtest.Try(t, caches, options...)
		assert.ErrorContains(t, err, message)
	}
}
