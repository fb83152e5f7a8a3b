package store_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// The property tests repeat, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

func newStore(seed int64) (*store.Store, store.Table[*corev1.Pod]) {
	s := store.New(kernel.New(time.Unix(0, 0)), draw.New(seed), scheme.Scheme)
	return s, store.Of[corev1.Pod](s)
}

func pod(name, app string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{"app": app}}}
}

func relabel(app string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Labels = map[string]string{"app": app} }
}

func TestAnIndexAgreesWithAScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		_, pods := newStore(1)
		names, apps := rapid.SampledFrom([]string{"a", "b", "c", "d"}), rapid.SampledFrom([]string{"web", "db"})
		t.Repeat(map[string]func(*rapid.T){
			"create": func(t *rapid.T) { _ = pods.Create(pod(names.Draw(t, "name"), apps.Draw(t, "app"))) },
			"remove": func(t *rapid.T) { pods.Remove(store.KeyOf(pod(names.Draw(t, "name"), ""))) },
			"relabel": func(t *rapid.T) {
				if stored := pods.Get("default", names.Draw(t, "name")); stored != nil {
					pods.Edit(stored, relabel(apps.Draw(t, "app")))
				}
			},
			"read": func(t *rapid.T) {
				app := apps.Draw(t, "app")
				scanned := slices.DeleteFunc(pods.List(), func(p *corev1.Pod) bool { return p.Labels["app"] != app })
				require.Equal(t, scanned, store.Typed[*corev1.Pod](pods.ByLabel("app").List(app)))
			},
		})
	})
}

func TestGeneratedNamesDependOnlyOnTheSeedAndThePrefix(t *testing.T) {
	nameAfter := func(seed int64, others int) string {
		_, pods := newStore(seed)
		for range others {
			require.NoError(t, pods.Create(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "db-"}}))
		}
		web := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "web-"}}
		require.NoError(t, pods.Create(web))
		return web.Name
	}
	assert.Equal(t, nameAfter(1, 0), nameAfter(1, 5))
	assert.NotEqual(t, nameAfter(1, 0), nameAfter(2, 0))
}

func TestEditLeavesTheOldVersionAndSkipsANamesake(t *testing.T) {
	_, pods := newStore(1)
	first := pod("a", "web")
	require.NoError(t, pods.Create(first))
	assert.Equal(t, "db", pods.Edit(first, relabel("db")).Labels["app"])
	assert.Equal(t, "web", first.Labels["app"])
	assert.True(t, apierrors.IsConflict(pods.Update(first.DeepCopy())))

	pods.Remove(store.KeyOf(first))
	require.NoError(t, pods.Create(pod("a", "web")))
	assert.Nil(t, pods.Edit(first, relabel("db")))
}

func TestWatchesHearOfLaterWritesAfterTheStep(t *testing.T) {
	s, pods := newStore(1)
	ctx, cancel := context.WithCancel(t.Context())
	var observed, watched []string
	pods.Observe(func(_, current *corev1.Pod) { observed = append(observed, current.Name) })
	require.NoError(t, pods.Create(pod("before", "")))
	pods.Watch(ctx, func(_, current store.Object) { watched = append(watched, current.GetName()) })
	require.NoError(t, pods.Create(pod("during", "")))
	assert.Equal(t, []string{"before", "during"}, observed)
	assert.Empty(t, watched)

	require.NoError(t, s.Kernel().Drain())
	cancel()
	require.NoError(t, pods.Create(pod("after", "")))
	require.NoError(t, s.Kernel().Drain())
	assert.Equal(t, []string{"during"}, watched)
}

func TestTheLimitOnWritesNamesBothFighters(t *testing.T) {
	s, pods := newStore(1)
	s.Limits.WritesPerSecond = 10
	contested, k := pod("a", ""), s.Kernel()
	require.NoError(t, pods.Create(contested))
	defer k.Close()
	for _, name := range []string{"left", "right"} {
		k.Start(name, func(ctx context.Context) {
			for k.Sleep(ctx, 0) == nil {
				pods.Edit(contested, relabel(name))
			}
		})
	}
	assert.ErrorContains(t, k.Drain(), "Pod default/a was written more than 10 times in one second by left and right")
}

func TestTheLimitOnObjectsCountsLiveOnes(t *testing.T) {
	s, pods := newStore(1)
	s.Limits.Objects = 2
	for i := range 5 {
		pods.Remove(store.KeyOf(pod(fmt.Sprint(i-2), "")))
		require.NoError(t, pods.Create(pod(fmt.Sprint(i), "")))
	}
	require.ErrorContains(t, pods.Create(pod("extra", "")), "limits.objects")
	assert.Error(t, s.Kernel().Err())
}

func TestGuardFindsAWatcherThatWritesIntoItsObject(t *testing.T) {
	for _, mutate := range []bool{false, true} {
		s, pods := newStore(1)
		check := s.Guard()
		pods.Watch(t.Context(), func(_, current store.Object) {
			if mutate {
				current.GetLabels()["app"] = "mine"
			}
		})
		require.NoError(t, pods.Create(pod("a", "web")))
		require.NoError(t, s.Kernel().Drain())
		if check(); mutate {
			require.ErrorContains(t, s.Kernel().Err(), "Pod default/a was changed in place")
		} else {
			require.NoError(t, s.Kernel().Err())
		}
	}
}
