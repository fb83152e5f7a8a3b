package kube_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
	"github.com/fleetsim/fleetsim/fakes/kube"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/clients"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

var epoch = time.Date(2025, time.March, 29, 0, 0, 0, 0, time.UTC)

// rig is a cluster that settles until the first call of run.
type rig struct {
	*kube.Cluster
	t     testing.TB
	clock *kernel.Kernel
	store *store.Store
	pods  store.Table[*corev1.Pod]
	nodes store.Table[*corev1.Node]
}

// newBareRig has no scheduler. It makes nodes a-0, a-1, …, b-0, … for zones a, b, … of the given sizes.
func newBareRig(t testing.TB, zoneSizes ...int) *rig { return newCluster(t, false, zoneSizes...) }

func newCluster(t testing.TB, lazy bool, zoneSizes ...int) *rig {
	k := kernel.New(epoch)
	k.SetSettling(true)
	s := store.New(k, draw.New(1), apiserver.NewScheme())
	s.Lazy = lazy
	r := &rig{Cluster: kube.New(apiserver.New(s), kube.Config{}), t: t, clock: k, store: s, pods: store.Of[corev1.Pod](s), nodes: store.Of[corev1.Node](s)}
	for zone, size := range zoneSizes {
		for i := range size {
			r.addNode(string(rune('a'+zone)), i)
		}
	}
	return r
}

func newRig(t testing.TB, zoneSizes ...int) *rig { return newBareRig(t, zoneSizes...).scheduled() }

func (r *rig) scheduled() *rig {
	doors := clients.New(r.API, clients.Options{})
	r.t.Cleanup(r.clock.Start("scheduler", func(ctx context.Context) {
		env := control.Env{Client: doors.Client(), Watcher: doors.Watcher(), Clock: r.clock, Draws: r.store.Draws()}
		if placer, err := scheduler.New(ctx, env, scheduler.Options{Config: profile.Default()}); assert.NoError(r.t, err) {
			_ = placer.Run(ctx)
		}
	}).Stop)
	return r
}

func (r *rig) addNode(zone string, i int) {
	name := fmt.Sprint(zone, "-", i)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelTopologyZone: zone, corev1.LabelHostname: name}}}
	node.Status.Capacity = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourcePods: resource.MustParse("110")}
	require.NoError(r.t, r.API.Create(node))
}

func (r *rig) run(d time.Duration) {
	require.NoError(r.t, r.clock.Drain())
	r.clock.SetSettling(false)
	require.NoError(r.t, r.clock.RunFor(d))
}

func read[T any, P interface {
	*T
	store.Object
}](r *rig, text string) P {
	obj := P(new(T))
	require.NoError(r.t, yaml.UnmarshalStrict([]byte(text), obj))
	return obj
}

func create[T any, P interface {
	*T
	store.Object
}](r *rig, text string) P {
	obj := read[T, P](r, text)
	require.NoError(r.t, r.API.Create(obj))
	return obj
}

// change updates the latest version of obj through the API.
func change[P store.Object](r *rig, obj P, edit func(P)) {
	copied, _ := latest(r, obj).DeepCopyObject().(P)
	edit(copied)
	require.NoError(r.t, r.API.Update(copied))
}

func latest[P store.Object](r *rig, obj P) P {
	kind, err := r.store.KindOf(obj)
	require.NoError(r.t, err)
	found, _ := kind.Get(store.KeyOf(obj)).(P)
	return found
}

func (r *rig) delete(obj store.Object) {
	require.NoError(r.t, r.API.Delete(obj, metav1.DeleteOptions{}))
}

// workload is the manifest of one whose pods are labelled app=name and run the image v1.
func workload(name, spec string) string {
	return fmt.Sprintf(`{metadata: {name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}},
		template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: v1}]}}, %s}}`, name, spec)
}

func (r *rig) barePod(name, annotations, spec string) *corev1.Pod {
	return create[corev1.Pod](r, fmt.Sprintf(`{metadata: {name: %s, annotations: {%s}}, spec: {%s}}`, name, annotations, spec))
}

const container = "containers: [{name: main, image: v1}]"

func (r *rig) count(holds func(*corev1.Pod) bool) int {
	return len(slices.DeleteFunc(r.pods.List(), func(pod *corev1.Pod) bool { return !holds(pod) }))
}

func serving(pod *corev1.Pod) bool { return podkind.Active(pod) && podkind.Ready(pod) }

func runs(image string) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool { return serving(pod) && pod.Spec.Containers[0].Image == image }
}

// story records when pods are made and deleted from now on.
func (r *rig) story() *[]string {
	lines := &[]string{}
	r.pods.Observe(func(old, pod *corev1.Pod) {
		switch {
		case old == nil:
			*lines = append(*lines, fmt.Sprint(r.clock.Elapsed(), " +", pod.Name))
		case pod != nil && pod.DeletionTimestamp != nil && old.DeletionTimestamp == nil:
			*lines = append(*lines, fmt.Sprint(r.clock.Elapsed(), " -", pod.Name))
		}
	})
	return lines
}

// extremes follows the most active and the fewest serving pods from now on.
func (r *rig) extremes() (mostActive, fewestServing *int) {
	mostActive, fewestServing = new(r.count(podkind.Active)), new(r.count(serving))
	r.pods.Observe(func(_, _ *corev1.Pod) {
		*mostActive, *fewestServing = max(*mostActive, r.count(podkind.Active)), min(*fewestServing, r.count(serving))
	})
	return mostActive, fewestServing
}
