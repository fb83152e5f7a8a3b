package simtest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/simtest"
)

const caches = "testdata/caches.yaml"

func figure(result *simtest.Result, path ...string) int {
	number, _ := result.Report.Summary.Get(path...).Number()
	return int(number)
}

// elapsed is the virtual time as an unmodified reconciler reads it.
func elapsed() time.Duration { return time.Since(scenarios.DefaultStart) }

// mine is a reconciler of caches made of one function.
func mine(body func(ctx context.Context, env simtest.Env) (reconcile.Result, error), more ...custom.Watch) simtest.Option {
	return simtest.WithReconciler("mine", func(_ context.Context, env simtest.Env) (reconcile.Reconciler, error) {
		return reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) { return body(ctx, env) }), nil
	}, append(more, simtest.For(&Cache{}))...)
}

const resize = `{at: %s, apply: {objects: [{apiVersion: example.com/v1, kind: Cache, metadata: {name: sessions}, spec: {size: 4}}]}}`

func events(format string, args ...any) simtest.Option {
	return simtest.WithSet("events=[" + fmt.Sprintf(format, args...) + "]")
}

func TestAReconcilerReplacesThePodsOfALostNode(t *testing.T) {
	result := simtest.Run(t, caches, withCaches(), withCacheReconciler(), events(`{at: 10m, removeNodes: {count: 3}}, {at: 20m, addNodes: {pool: general, count: 1}}`))
	var cache Cache
	require.NoError(t, result.Client.Get(t.Context(), sessions, &cache))
	assert.Equal(t, 3, cache.Status.Size)
	assert.Equal(t, 6, figure(result, "pods", "created"))
	pods, err := result.Clientset.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Running"})
	require.NoError(t, err)
	assert.Len(t, pods.Items, 3)
}

func TestDeletingTheOwnerCollectsItsPods(t *testing.T) {
	result := simtest.Run(t, caches, withCaches(), withCacheReconciler(), events(`{at: 10m, delete: {kind: Cache, name: sessions}}`))
	assert.Equal(t, []int{3, 0}, []int{figure(result, "pods", "created"), figure(result, "pods", "running")})
}

func TestAWatchedKindIsNotIgnoredButSecretDataIs(t *testing.T) {
	secret := events(`{at: 1m, apply: {objects: [{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2}}]}}`)
	ignored := simtest.Run(t, caches, withCaches(), withCacheReconciler(), secret).Report.Ignored
	assert.NotContains(t, fmt.Sprint(ignored), "Cache")
	assert.Contains(t, fmt.Sprint(ignored), "Secret data, which reconcilers read as empty")
	assert.Contains(t, fmt.Sprint(simtest.Run(t, caches, withCaches()).Report.Ignored), "Cache")
}

func TestALaggingCacheMakesItCreateTwice(t *testing.T) {
	restart := events(`{at: 1s, restartController: {name: caches}}`)
	assert.Equal(t, 3, figure(simtest.Run(t, caches, withCaches(), withCacheReconciler(), restart), "pods", "created"))
	lagging := simtest.Run(t, caches, withCaches(), withCacheReconciler(), restart, simtest.WithSet("backends.kubernetes.cacheLag=2s"))
	assert.Greater(t, figure(lagging, "pods", "created"), 3)
}

func TestAnEventTakesThePlaceOfARequeue(t *testing.T) {
	var times []time.Duration
	simtest.Run(t, caches, withCaches(), events(resize, "30m"), mine(func(_ context.Context, env simtest.Env) (reconcile.Result, error) {
		assert.True(t, env.Clock.Now().Equal(time.Now()))
		times = append(times, elapsed())
		return reconcile.Result{RequeueAfter: 25 * time.Minute}, nil
	}))
	assert.Equal(t, []time.Duration{0, 25 * time.Minute, 30 * time.Minute, 55 * time.Minute}, times)
}

func TestErrorsBackOff(t *testing.T) {
	var times []time.Duration
	result := simtest.Run(t, caches, withCaches(), mine(func(context.Context, simtest.Env) (reconcile.Result, error) {
		times = append(times, elapsed())
		return reconcile.Result{RequeueAfter: time.Nanosecond}, errors.New("no luck")
	}))
	// 18 delays double from 5 ms to 655 s and come to 1,311 s; two more of 1,000 s fit in the hour.
	require.Len(t, times, 21)
	assert.Equal(t, []time.Duration{0, 5 * time.Millisecond, 15 * time.Millisecond}, times[:3])
	assert.Equal(t, 1000*time.Second, times[20]-times[19])
	assert.Equal(t, []int{21, 1}, []int{figure(result, "reconcilers", "mine", "errors"), figure(result, "reconcilers", "mine", "failing")})

	result = simtest.Run(t, caches, withCaches(), mine(func(context.Context, simtest.Env) (reconcile.Result, error) {
		return reconcile.Result{}, reconcile.TerminalError(errors.New("never"))
	}))
	assert.Equal(t, 1, figure(result, "reconcilers", "mine", "reconciles"))
}

func TestFailedCallsAreRetried(t *testing.T) {
	result := simtest.Run(t, caches, withCaches(), withCacheReconciler(),
		events(`{at: 0s, apiFault: {backend: kubernetes, operation: create, errorRate: 1, for: 1s}}`))
	// Attempts at 0, 5, 15, … 635 ms fail, and the one at 1,275 ms gets through.
	assert.Equal(t, []int{8, 3}, []int{figure(result, "reconcilers", "caches", "errors"), figure(result, "pods", "running")})
}

func TestARestartBuildsItAgain(t *testing.T) {
	var built []time.Duration
	var first context.Context
	simtest.Run(t, caches, withCaches(), events(`{at: 10m, restartController: {name: mine, for: 5m}}`),
		simtest.WithReconciler("mine", func(ctx context.Context, _ simtest.Env) (reconcile.Reconciler, error) {
			if built = append(built, elapsed()); first == nil {
				first = ctx
			} else {
				assert.Error(t, first.Err())
			}
			return reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) { return reconcile.Result{}, nil }), nil
		}, simtest.For(&Cache{})))
	assert.Equal(t, []time.Duration{0, 15 * time.Minute}, built)
}

func TestHandlersAndPredicatesOfControllerRuntime(t *testing.T) {
	var times []time.Duration
	simtest.Run(t, caches, withCaches(), events(`{at: 10m, cordonNodes: {count: 1}}, `+resize, "20m"),
		simtest.WithReconciler("mine", func(_ context.Context, env simtest.Env) (reconcile.Reconciler, error) {
			cordoned := predicate.NewPredicateFuncs(func(obj client.Object) bool { return obj.(*corev1.Node).Spec.Unschedulable })
			env.Watch(simtest.Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request {
				assert.NoError(t, env.Client.Get(ctx, sessions, &Cache{}))
				return []reconcile.Request{{NamespacedName: sessions}}
			}), cordoned))
			return reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
				times = append(times, elapsed())
				return reconcile.Result{}, nil
			}), nil
		}))
	assert.Equal(t, []time.Duration{10 * time.Minute}, slices.Compact(times))
}

func TestTheWorldGoesOnWhileAReconcilerPolls(t *testing.T) {
	var waited time.Duration
	simtest.Run(t, caches, withCaches(), mine(func(ctx context.Context, env simtest.Env) (reconcile.Result, error) {
		pods := env.Clientset.CoreV1().Pods("default")
		pod, err := pods.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "a"}}}}, metav1.CreateOptions{})
		assert.NoError(t, err)
		assert.NoError(t, wait.PollUntilContextTimeout(ctx, 2*time.Second, time.Minute, true, func(ctx context.Context) (bool, error) {
			pod, err = pods.Get(ctx, "a", metav1.GetOptions{})
			return err == nil && pod.Status.Phase == corev1.PodRunning, err
		}))
		waited = elapsed()
		return reconcile.Result{}, nil
	}))
	assert.Equal(t, 6*time.Second, waited, "a pod starts in 5 s")
}

func TestCallsFromItsOwnGoroutinesAreSafe(t *testing.T) {
	result := simtest.Run(t, caches, withCaches(), mine(func(ctx context.Context, env simtest.Env) (reconcile.Result, error) {
		var calls sync.WaitGroup
		for i := range 200 {
			calls.Go(func() {
				assert.NoError(t, env.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("c", i)}}))
			})
		}
		calls.Wait()
		return reconcile.Result{}, nil
	}))
	var made corev1.ConfigMapList
	require.NoError(t, result.Client.List(t.Context(), &made))
	assert.Len(t, made.Items, 200)
}

func TestAFailedCheckFailsTheRun(t *testing.T) {
	sized := simtest.WithCheck("sized", func(ctx context.Context, final client.Reader) error {
		var cache Cache
		if err := final.Get(ctx, sessions, &cache); err != nil || cache.Status == cache.Spec {
			return err
		}
		return fmt.Errorf("it has %d pods", cache.Status.Size)
	})
	assert.True(t, simtest.Run(t, caches, withCaches(), withCacheReconciler(), sized).Report.Passed)
	result, err := simtest.Try(t, caches, withCaches(), withCacheReconciler(), sized, simtest.WithSet("controllers.custom.caches.enabled=false"))
	require.NoError(t, err)
	assert.False(t, result.Report.Passed)
	assert.Equal(t, "it has 0 pods", result.Report.Expectations[0].Message)

	mistyped := simtest.Run(t, caches, withCaches(), withCacheReconciler(), simtest.WithSet("controllers.custom.cahces.enabled=false"))
	assert.Contains(t, fmt.Sprint(mistyped.Report.Warnings), `nothing is switched off: unknown custom controller "cahces"; did you mean "caches"?`)
}

func TestRunsInParallelGiveTheSameDigest(t *testing.T) {
	scenario, err := scenarios.Load(caches, "events=[{at: 10m, failNodes: {count: 2}}]", "backends.kubernetes.cacheLag=1s")
	require.NoError(t, err)
	options, digests := simtest.Options(t, withCaches(), withCacheReconciler()), make([]string, 20)
	var runs sync.WaitGroup
	for i := range digests {
		runs.Go(func() {
			if result, err := sim.Run(t.Context(), scenario, options); assert.NoError(t, err) {
				digests[i] = result.Report.Digest
			}
		})
	}
	runs.Wait()
	assert.Len(t, slices.Compact(digests), 1)
}

func TestWhatAReconcilerLogsReachesTheLogger(t *testing.T) {
	var logged string
	logger := funcr.New(func(_, line string) { logged += line }, funcr.Options{})
	simtest.Run(t, caches, withCaches(), simtest.WithLogger(logger), simtest.WithSet("expect=null"),
		mine(func(ctx context.Context, _ simtest.Env) (reconcile.Result, error) {
			logr.FromContextOrDiscard(ctx).Info("looked at a cache")
			return reconcile.Result{}, nil
		}))
	assert.Contains(t, logged, "looked at a cache")
}
