package haplacement_test

import (
	"context"
	"iter"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/haplacement"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/tidbcluster/cache"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/clients"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// fixture is one component of a cluster, and a scheduler that offers the plugin
// just the nodes that a test names.
type fixture struct {
	scheduler.Host
	t         *testing.T
	store     *store.Store
	cluster   *tidbapi.TidbCluster
	component tidbapi.Component
	config    haplacement.Config
	gaveUp    []string
}

func newFixture(t *testing.T, component tidbapi.Component, replicas int32, key string) *fixture {
	scheme := apiserver.NewScheme()
	require.NoError(t, tidbapi.AddToScheme(scheme))
	k := kernel.New(time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC))
	t.Cleanup(k.Close)
	spec := &tidbapi.ComponentSpec{Replicas: replicas}
	return &fixture{t: t, store: store.New(k, draw.New(1), scheme), component: component, cluster: &tidbapi.TidbCluster{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: "db", Labels: map[string]string{tidbapi.InstanceLabel: "release"},
			Annotations: map[string]string{tidbapi.TopologyKeyAnnotation: key},
		},
		Spec: tidbapi.Spec{PD: spec, TiKV: spec},
	}}
}

func (f *fixture) add(obj client.Object) {
	apiserver.Default(obj)
	kind, err := f.store.KindOf(obj)
	require.NoError(f.t, err)
	require.NoError(f.t, kind.Create(obj))
}

func (f *fixture) addNode(name string, labels map[string]string) {
	f.add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
}

func (f *fixture) pod(ordinal int, node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: f.cluster.PodName(f.component, ordinal), GenerateName: "db-" + string(f.component) + "-",
			Labels: f.cluster.Selector(f.component),
		},
		Spec: corev1.PodSpec{NodeName: node, SchedulerName: tidbapi.HAScheduler},
	}
}

func (f *fixture) claimName(ordinal int) string {
	return f.component.DataClaim(f.cluster.PodName(f.component, ordinal))
}

// addClaim adds a claim, bound if a volume is named, with the given annotations set.
func (f *fixture) addClaim(ordinal int, volume string, annotations ...string) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: f.claimName(ordinal)}}
	for _, key := range annotations {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, key, "2024-01-01T00:00:00Z")
	}
	if claim.Spec.VolumeName = volume; volume != "" {
		claim.Status.Phase = corev1.ClaimBound
	}
	f.add(claim)
}

func (f *fixture) claim(ordinal int) *corev1.PersistentVolumeClaim {
	return store.Of[corev1.PersistentVolumeClaim](f.store).Get("default", f.claimName(ordinal))
}

// attempt offers ordinal 0 the candidates, and then calls after, unless nil.
func (f *fixture) attempt(purpose scheduler.Purpose, candidates []string, after func(context.Context, scheduler.Plugin)) (kept []string, refusal error) {
	if store.Of[tidbapi.TidbCluster](f.store).Len() == 0 {
		f.add(f.cluster)
	}
	k, front := f.store.Kernel(), clients.New(apiserver.New(f.store), clients.Options{})
	offered := &nodeSet{}
	for _, name := range candidates {
		offered.nodes = append(offered.nodes, f.Node(name).Object())
	}
	var err error
	process := k.Start("scheduler", func(ctx context.Context) {
		var plugin scheduler.Plugin
		if plugin, err = haplacement.New(f.config, f)(ctx, control.Env{Client: front.Client(), Watcher: front.Watcher(), Clock: k}, f); err != nil {
			return
		}
		refusal = plugin.FilterSet(ctx, scheduler.Attempt{Pod: f.pod(0, ""), Purpose: purpose, Cluster: f}, offered)
		if after != nil {
			after(ctx, plugin)
		}
	})
	require.NoError(f.t, k.Drain())
	require.NoError(f.t, err)
	process.Stop()
	for _, node := range offered.nodes {
		kept = append(kept, node.Name)
	}
	return kept, refusal
}

func (f *fixture) bind(candidates ...string) ([]string, error) {
	return f.attempt(scheduler.ForBinding, candidates, nil)
}

func (f *fixture) Blocked(cache.Group, string, string) {}
func (f *fixture) GaveUp(_ cache.Group, holder string) { f.gaveUp = append(f.gaveUp, holder) }
func (f *fixture) Requeue(string, string)              {}

func (f *fixture) Node(name string) scheduler.Node {
	if object := store.Of[corev1.Node](f.store).Get("", name); object != nil {
		return node{object: object}
	}
	return nil
}

func (f *fixture) Placed(_ string, labels map[string]string) iter.Seq2[*corev1.Pod, string] {
	return func(yield func(*corev1.Pod, string) bool) {
		for _, pod := range store.Of[corev1.Pod](f.store).List() {
			if pod.Spec.NodeName != "" && maps.Equal(pod.Labels, labels) && !yield(pod, pod.Spec.NodeName) {
				return
			}
		}
	}
}

type node struct {
	scheduler.Node
	object *corev1.Node
}

func (n node) Object() *corev1.Node { return n.object }

type nodeSet struct {
	scheduler.Nodes
	nodes []*corev1.Node
}

func (s *nodeSet) Len() int               { return len(s.nodes) }
func (s *nodeSet) Clone() scheduler.Nodes { return &nodeSet{nodes: slices.Clone(s.nodes)} }

func (s *nodeSet) HasDomain(key, value string) bool { return slices.Contains(s.Domains(key), value) }
func (s *nodeSet) KeepLabelled(key string)          { s.DropDomains(key, "") }

func (s *nodeSet) Domains(key string) (values []string) {
	for _, n := range s.nodes {
		values = append(values, n.Labels[key])
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func (s *nodeSet) KeepDomains(key string, values ...string) {
	s.nodes = slices.DeleteFunc(s.nodes, func(n *corev1.Node) bool { return !slices.Contains(values, n.Labels[key]) })
}

func (s *nodeSet) DropDomains(key string, values ...string) {
	s.nodes = slices.DeleteFunc(s.nodes, func(n *corev1.Node) bool { return slices.Contains(values, n.Labels[key]) })
}
