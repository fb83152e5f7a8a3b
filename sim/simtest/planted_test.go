package simtest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetsim/fleetsim/sim/record"
	"github.com/fleetsim/fleetsim/sim/simtest"
)

const planted = "testdata/planted.yaml"

// step is a reconciler's work on a Cache that exists.
type step func(ctx context.Context, c client.Client, cache *Cache) (reconcile.Result, error)

// withSteps adds a reconciler whose memory is whatever the step that build returns holds.
func withSteps(build func() step) simtest.Option {
	return simtest.WithReconciler("planted", func(_ context.Context, env simtest.Env) (reconcile.Reconciler, error) {
		work := build()
		return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			var cache Cache
			if err := env.Client.Get(ctx, request.NamespacedName, &cache); err != nil {
				return reconcile.Result{}, client.IgnoreNotFound(err)
			}
			return work(ctx, env.Client, &cache)
		}), nil
	}, simtest.For(&Cache{}))
}

// createsTwice makes a ConfigMap if it sees none, and looks again a second later.
func createsTwice(mended bool) []simtest.Option {
	work := func(ctx context.Context, c client.Client, cache *Cache) (reconcile.Result, error) {
		var configs corev1.ConfigMapList
		if err := c.List(ctx, &configs); err != nil || len(configs.Items) > 0 {
			return reconcile.Result{}, err
		}
		config := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: cache.Namespace, GenerateName: cache.Name + "-"}}
		if mended {
			config.Name = cache.Name
		}
		if err := client.IgnoreAlreadyExists(c.Create(ctx, config)); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	return []simtest.Option{withCaches(), withSteps(func() step { return work }), simtest.WithCheck("one ConfigMap", func(ctx context.Context, final client.Reader) error {
		var configs corev1.ConfigMapList
		if err := final.List(ctx, &configs); err != nil || len(configs.Items) == 1 {
			return err
		}
		return fmt.Errorf("there are %d", len(configs.Items))
	})}
}

// leaksFinalizer drops the error of the call that removes its finalizer.
func leaksFinalizer(mended bool) []simtest.Option {
	const finalizer = "example.com/flush"
	work := step(func(ctx context.Context, c client.Client, cache *Cache) (_ reconcile.Result, err error) {
		if cache.DeletionTimestamp == nil && controllerutil.AddFinalizer(cache, finalizer) {
			return reconcile.Result{}, c.Update(ctx, cache)
		}
		if cache.DeletionTimestamp != nil && controllerutil.RemoveFinalizer(cache, finalizer) {
			if err = c.Update(ctx, cache); !mended {
				err = nil
			}
		}
		return reconcile.Result{}, err
	})
	gone := simtest.WithCheck("it is gone", func(ctx context.Context, final client.Reader) error {
		if err := final.Get(ctx, sessions, &Cache{}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("it is still there"), err)
		}
		return nil
	})
	return []simtest.Option{withCaches(), withSteps(func() step { return work }), gone, events(`{at: 17m, delete: {kind: Cache, name: sessions}}`)}
}

// forgets warms a cache up for two minutes, and keeps the start of that only in memory.
func forgets(mended bool) []simtest.Option {
	const warming = 2 * time.Minute
	build := func() step {
		var began time.Time
		return func(ctx context.Context, c client.Client, cache *Cache) (reconcile.Result, error) {
			if mended && began.IsZero() {
				began = time.Now()
			}
			switch {
			case cache.Status.Size == 0:
				began, cache.Status.Size = time.Now(), 1
			case cache.Status.Size == cache.Spec.Size || began.IsZero():
				return reconcile.Result{}, nil
			case time.Since(began) < warming:
				return reconcile.Result{RequeueAfter: warming - time.Since(began)}, nil
			default:
				cache.Status.Size = cache.Spec.Size
			}
			return reconcile.Result{}, c.Status().Update(ctx, cache)
		}
	}
	return []simtest.Option{withCaches(), withSteps(build), simtest.WithCheck("it is warm", func(ctx context.Context, final client.Reader) error {
		var cache Cache
		if err := final.Get(ctx, sessions, &cache); err != nil || cache.Status.Size == cache.Spec.Size {
			return err
		}
		return errors.New("it is still warming")
	})}
}

func TestExploreFindsPlantedBugs(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // thousands of runs on a tiny heap are otherwise mostly collection
	for name, bug := range map[string]struct {
		options func(mended bool) []simtest.Option
		needs   string
	}{
		"creating twice on a stale cache":        {createsTwice, `^backends.kubernetes.cacheLag=1s10ms$`},
		"a finalizer leaked after a failed call": {leaksFinalizer, `at: 17m, apiFault: {backend: kubernetes, operation: update,.* for: 1s}`},
		"state lost on restart":                  {forgets, `restartController: {name: planted}`},
	} {
		t.Run(name, func(t *testing.T) {
			simtest.Run(t, planted, bug.options(false)...)

			result, err := simtest.TryExplore(t, planted, append(bug.options(false), simtest.WithRuns(200))...)
			require.NoError(t, err)
			require.NotNil(t, result.Finding)
			t.Logf("found in run %d: %v", result.Runs, result.Finding.Faults)
			assert.True(t, result.Finding.Confirmed)
			require.LessOrEqual(t, len(result.Finding.Faults), 2)
			assert.Regexp(t, bug.needs, result.Finding.Faults[0])

			minimal := filepath.Join(t.TempDir(), "minimal.yaml")
			require.NoError(t, os.WriteFile(minimal, result.Minimal, 0o644))
			for _, mended := range []bool{false, true} {
				again, err := simtest.Try(t, minimal, bug.options(mended)[:3]...) // the rest is in the file
				require.NoError(t, err)
				assert.Equal(t, mended, again.Report.Passed)
			}

			assert.Equal(t, 2000, simtest.Explore(t, planted, append(bug.options(true), simtest.WithRuns(2000))...).Runs)
		})
	}
}

func TestExploreFindsAPanic(t *testing.T) {
	careless := func(ctx context.Context, c client.Client, cache *Cache) (reconcile.Result, error) {
		cache.Status.Size = 1
		if err := c.Status().Update(ctx, cache); apierrors.IsInternalError(err) {
			panic("cannot happen")
		}
		return reconcile.Result{}, nil
	}
	result, err := simtest.TryExplore(t, planted, withCaches(), withSteps(func() step { return careless }))
	require.NoError(t, err)
	require.NotNil(t, result.Finding)
	assert.Equal(t, record.FailedCode, result.Finding.Kind)
	assert.Contains(t, result.Finding.Message, `reconciler "planted", working on default/sessions, panicked: cannot happen`)
	assert.Contains(t, result.Finding.Stack, "planted_test.go")
	assert.Len(t, result.Finding.Faults, 1)
	assert.True(t, result.Finding.Confirmed)
}
