package clients_test

// The meaning of each verb is tested against the real server in sim/internal/conformance/api.

import (
	"context"
	"flag"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/fake"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/faults"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/clients"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// The property tests repeat, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

func connect(options clients.Options) (*clients.Clients, *apiserver.Server, *kernel.Kernel) {
	k := kernel.New(time.Unix(1e9, 0))
	server := apiserver.New(store.New(k, draw.New(1), apiserver.NewScheme()))
	return clients.New(server, options), server, k
}

func pod(name, app string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
	}
}

func apps(t require.TestingT, reader client.Reader, options ...client.ListOption) map[string]string {
	var pods corev1.PodList
	require.NoError(t, reader.List(context.Background(), &pods, options...))
	byName := map[string]string{}
	for _, p := range pods.Items {
		byName[p.Name] = p.Labels["app"]
	}
	return byName
}

// The model is the history of the store: a lagging reader sees it as it was a lag ago.
func TestLaggingReadsAndWatchesShowTheSamePast(t *testing.T) {
	const lagSeconds = 3
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		c, server, k := connect(clients.Options{CacheLag: lagSeconds * time.Second})
		history := slices.Repeat([]map[string]string{{}}, lagSeconds+1)
		var mirrors []map[string]string
		names, values := rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]string{"web", "db"})
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				name, app := names.Draw(t, "name"), values.Draw(t, "app")
				require.NoError(t, server.Apply(pod(name, app)))
				history[lagSeconds] = maps.Clone(history[lagSeconds])
				history[lagSeconds][name] = app
			},
			"delete": func(t *rapid.T) {
				name := names.Draw(t, "name")
				require.NoError(t, client.IgnoreNotFound(c.Client().Delete(ctx, pod(name, ""))))
				history[lagSeconds] = maps.Clone(history[lagSeconds])
				delete(history[lagSeconds], name)
			},
			"tick": func(t *rapid.T) {
				require.NoError(t, k.RunFor(time.Second))
				history = append(history[1:], history[lagSeconds])
			},
			"watch": func(t *rapid.T) {
				mirror := map[string]string{}
				mirrors = append(mirrors, mirror)
				require.NoError(t, control.Watch(ctx, c.Watcher(), func(old, current *corev1.Pod) {
					if current == nil {
						delete(mirror, old.Name)
						return
					}
					require.Equal(t, old != nil, mirror[current.Name] != "")
					mirror[current.Name] = current.Labels["app"]
				}))
			},
			"": func(t *rapid.T) {
				past := history[0]
				require.Equal(t, past, apps(t, c.Client()))
				for _, mirror := range mirrors {
					require.Equal(t, past, mirror)
				}
				web := maps.Clone(past)
				maps.DeleteFunc(web, func(_, app string) bool { return app != "web" })
				require.Equal(t, web, apps(t, c.Client(), client.MatchingLabels{"app": "web"}))
				var got corev1.Pod
				require.NoError(t, client.IgnoreNotFound(c.Client().Get(ctx, client.ObjectKeyFromObject(pod("a", "")), &got)))
				require.Equal(t, past["a"], got.Labels["app"])
			},
		})
	})
}

func TestNothingLagsWhileSettling(t *testing.T) {
	c, server, k := connect(clients.Options{CacheLag: time.Minute})
	k.SetSettling(true)
	require.NoError(t, server.Create(pod("a", "web")))
	var seen []string
	require.NoError(t, control.Watch(t.Context(), c.Watcher(), func(_, current *corev1.Pod) { seen = append(seen, current.Name) }))
	require.NoError(t, server.Create(pod("b", "web")))
	assert.Len(t, apps(t, c.Client()), 2)
	require.NoError(t, k.Drain())
	assert.Equal(t, []string{"a", "b"}, seen)

	k.SetSettling(false)
	require.NoError(t, server.Create(pod("c", "web")))
	assert.Len(t, apps(t, c.Client()), 2)
	live, err := c.Clientset().CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Len(t, live.Items, 3)
}

type tally map[string]int

func (c tally) Count(operation string, throttled bool) {
	if c[operation]++; throttled {
		c["throttled"]++
	}
}

func TestFaultsHitTheirOperationInBothClients(t *testing.T) {
	injector, calls, ctx := faults.New("kubernetes", draw.New(1)), tally{}, t.Context()
	c, _, _ := connect(clients.Options{Faults: injector, Calls: calls})
	var always units.Fraction
	require.NoError(t, always.UnmarshalText([]byte("1")))
	mend := injector.Add(faults.Rule{Operation: "create", Rate: always, Outcome: faults.Fail})
	injector.Add(faults.Rule{Operation: "bind", Rate: always, Outcome: faults.Throttle})

	assert.True(t, apierrors.IsInternalError(c.Client().Create(ctx, pod("a", "web"))))
	assert.Empty(t, apps(t, c.Client()))
	mend()
	require.NoError(t, c.Client().Create(ctx, pod("a", "web")))
	binding := &corev1.Binding{ObjectMeta: pod("a", "web").ObjectMeta, Target: corev1.ObjectReference{Name: "n1"}}
	assert.True(t, apierrors.IsTooManyRequests(c.Clientset().CoreV1().Pods("default").Bind(ctx, binding, metav1.CreateOptions{})))
	assert.Equal(t, tally{"create": 2, "list": 1, "bind": 1, "throttled": 1}, calls)

	recorder, _ := c.Clientset().(*fake.Clientset)
	assert.Empty(t, recorder.Actions())
}

func TestAStoppedControllerCannotWrite(t *testing.T) {
	c, _, _ := connect(clients.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, c.Client().Create(ctx, pod("a", "web")), context.Canceled)
}

func TestFieldIndexesBelongToTheirOwner(t *testing.T) {
	c, server, _ := connect(clients.Options{})
	require.NoError(t, server.Create(pod("a", "web")))
	require.NoError(t, server.Create(pod("web", "db")))
	session := func(owner string, value func(client.Object) string) client.Client {
		s := c.Session(owner, func(call func() error) error { return call() })
		require.NoError(t, s.Indexer.IndexField(t.Context(), &corev1.Pod{}, "key", func(obj client.Object) []string { return []string{value(obj)} }))
		return s.Client
	}
	byApp, byName := session("one", func(obj client.Object) string { return obj.GetLabels()["app"] }), session("two", client.Object.GetName)
	assert.Equal(t, map[string]string{"a": "web"}, apps(t, byApp, client.MatchingFields{"key": "web"}))
	assert.Equal(t, map[string]string{"web": "db"}, apps(t, byName, client.MatchingFields{"key": "web"}))
	assert.ErrorContains(t, c.Client().List(t.Context(), &corev1.PodList{}, client.MatchingFields{"key": "web"}), "needs a field index")
}

func TestAWatchGivesTheFormThatWasAskedFor(t *testing.T) {
	c, server, _ := connect(clients.Options{})
	stored := pod("a", "web")
	require.NoError(t, server.Create(stored))
	var seen []client.Object
	for _, example := range []client.Object{&corev1.Pod{}, &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Pod"}}} {
		require.NoError(t, c.Watcher().Watch(t.Context(), example, func(_, current client.Object) { seen = append(seen, current) }))
	}
	assert.Same(t, stored, seen[0])
	assert.IsType(t, &unstructured.Unstructured{}, seen[1])
	assert.Equal(t, stored.UID, seen[1].GetUID())
}

func TestAWatchFromALostVersionHasExpired(t *testing.T) {
	c, server, _ := connect(clients.Options{})
	require.NoError(t, server.Create(pod("a", "web")))
	require.NoError(t, server.Create(pod("b", "web")))
	_, err := c.Clientset().CoreV1().Pods("").Watch(t.Context(), metav1.ListOptions{ResourceVersion: "1"})
	assert.True(t, apierrors.IsResourceExpired(err))
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		c, _, _ := connect(clients.Options{})
		c.Client()
	}
}

func BenchmarkVerbs(b *testing.B) {
	ctx, binding := b.Context(), &corev1.Binding{Target: corev1.ObjectReference{Name: "n1"}}
	for name, verb := range map[string]func(client.Client, *corev1.Pod) error{
		"bind":   func(c client.Client, p *corev1.Pod) error { return c.SubResource("binding").Create(ctx, p, binding) },
		"get":    func(c client.Client, p *corev1.Pod) error { return c.Get(ctx, client.ObjectKeyFromObject(p), p) },
		"create": func(c client.Client, p *corev1.Pod) error { return c.Create(ctx, pod(p.Name+"-twin", "web")) },
		"update": func(c client.Client, p *corev1.Pod) error { p.Labels["app"] = "db"; return c.Update(ctx, p) },
		"status": func(c client.Client, p *corev1.Pod) error { p.Status.Reason = "a"; return c.Status().Update(ctx, p) },
	} {
		b.Run(name, func(b *testing.B) {
			c, _, _ := connect(clients.Options{})
			pods := make([]*corev1.Pod, b.N)
			for i := range pods {
				pods[i] = pod("p"+strconv.Itoa(i), "web")
				require.NoError(b, c.Client().Create(ctx, pods[i]))
			}
			b.ResetTimer()
			for _, p := range pods {
				if err := verb(c.Client(), p); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
