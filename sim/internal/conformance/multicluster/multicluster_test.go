//go:build conformance

// Package multicluster_test runs the multicluster controller in two clusters that
// share a fake Cloud Map. East is always fake; west is fake in one run and a real API
// server in the other, and must hold the same objects in both after every step.
package multicluster_test

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/mcs-api/config/crd"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/multicluster"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/cloudmap"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/clients"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/internal/realkube"
	"github.com/fleetsim/fleetsim/sim/kernel"
	"github.com/fleetsim/fleetsim/sim/realtime"
)

const namespace = "shop"

// offer is an exported Service without a selector, and its one slice.
type offer struct {
	name              string
	headless          bool
	portName          string
	target            int32
	endpoints, ready  int
	withdrawn, inWest bool
}

var steps = []struct {
	offer
	// slices is how many imported slices west must then hold.
	slices int
}{
	{offer{name: "web", portName: "http", target: 8080, endpoints: 230, ready: 200}, 3},
	{offer{name: "web", portName: "http", target: 8080, endpoints: 3, ready: 3, inWest: true}, 4},
	{offer{name: "db", portName: "sql", target: 5432, endpoints: 2, ready: 2, headless: true}, 5},
	{offer{name: "web", portName: "web", target: 9090, endpoints: 20, ready: 19}, 3},
	{offer{name: "web", withdrawn: true, inWest: true}, 2},
	{offer{name: "db", withdrawn: true}, 1},
}

func TestMulticlusterEndsAlikeOnTheRealAPIServer(t *testing.T) {
	scheme := apiserver.NewScheme()
	require.NoError(t, mcs.Install(scheme))

	var onFake, onReal [][]string
	k := kernel.New(time.Now())
	defer k.Close()
	k.Start("test", func(ctx context.Context) { onFake = play(ctx, t, k, scheme, fakeCluster(k, scheme, "west")) })
	require.NoError(t, k.RunFor(5*time.Minute))

	api := realkube.ForTest(t, realkube.Options{Scheme: scheme}).Client
	define(t, api)
	runner := realtime.New(clock.New(), 1)
	require.NoError(t, runner.Run(t.Context(), func(ctx context.Context) error {
		onReal = play(ctx, t, runner.Kernel(), scheme, runner.Env(api))
		return nil
	}))

	require.Len(t, onFake, len(steps))
	require.Len(t, onReal, len(steps))
	for i := range steps {
		assert.Equal(t, onFake[i], onReal[i], "after step %d", i+1)
	}
}

const propertyDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterproperties.about.k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, for a test"}
spec:
  group: about.k8s.io
  scope: Cluster
  names: {kind: ClusterProperty, plural: clusterproperties}
  versions:
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func define(t *testing.T, api client.Client) {
	t.Helper()
	for _, text := range [][]byte{crd.ServiceExportCRD, crd.ServiceImportCRD, []byte(propertyDefinition)} {
		definition := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal(text, definition))
		require.NoError(t, api.Create(t.Context(), definition))
	}
	properties := &unstructured.UnstructuredList{}
	properties.SetGroupVersionKind(multicluster.PropertyKind)
	for _, list := range []client.ObjectList{&mcs.ServiceExportList{}, &mcs.ServiceImportList{}, properties} {
		require.Eventually(t, func() bool { return api.List(t.Context(), list) == nil }, time.Minute, 100*time.Millisecond)
	}
}

func fakeCluster(k *kernel.Kernel, scheme *runtime.Scheme, name string) control.Env {
	draws := draw.New(1).For(name)
	c := clients.New(apiserver.New(store.New(k, draws, scheme)), clients.Options{})
	return control.Env{Client: c.Client(), Watcher: c.Watcher(), Clock: k, Draws: draws}
}

// activity notes when a controller last did anything. It is its observer and meter.
type activity struct {
	t     *testing.T
	clock control.Clock
	last  time.Time
}

func (a *activity) Exported(multicluster.Key, int, int)      { a.last = a.clock.Now() }
func (a *activity) Imported(multicluster.Key, []string, int) { a.last = a.clock.Now() }
func (a *activity) Instances(int)                            { a.last = a.clock.Now() }
func (a *activity) RoundEnded(time.Duration)                 {}
func (a *activity) Request(string, bool)                     {}

func (a *activity) Problem(reason multicluster.Reason, service multicluster.Key, err error) {
	a.last = a.clock.Now()
	a.t.Logf("%s %s: %v", reason, service, err)
}

func (a *activity) awaitQuiet(ctx context.Context) {
	const quiet, patience = 2 * time.Second, time.Minute
	began := a.clock.Now()
	for a.last = began; a.clock.Now().Sub(a.last) < quiet; {
		require.NoError(a.t, a.clock.Sleep(ctx, quiet/10))
		require.Less(a.t, a.clock.Now().Sub(began), patience, "the controllers never came to rest")
	}
}

// play takes the steps, and describes west after each.
func play(ctx context.Context, t *testing.T, k *kernel.Kernel, scheme *runtime.Scheme, west control.Env) (states [][]string) {
	t.Helper()
	var backend cloudmap.Config
	backend.SetDefaults()
	backend.NamespaceLatency, backend.InstanceLatency, backend.Propagation = draw.Delay{}, draw.Delay{}, draw.Fixed(100*time.Millisecond)
	var config multicluster.Config
	config.SetDefaults()
	config.Interval, config.PollInterval, config.Limiter.Enabled = units.Period(100*units.Millisecond), units.Period(100*units.Millisecond), false
	config.Cache = multicluster.CacheConfig{Size: config.Cache.Size}

	cloud, east, seen := cloudmap.New(k, draw.New(1), backend, nil), fakeCluster(k, scheme, "east"), &activity{t: t, clock: west.Clock}
	for i, env := range []control.Env{east, west} {
		id := []string{"east", "west"}[i]
		require.NoError(t, env.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
		require.NoError(t, env.Client.Create(ctx, multicluster.NewProperty(multicluster.ClusterIDProperty, id)))
		require.NoError(t, env.Client.Create(ctx, multicluster.NewProperty(multicluster.SetIDProperty, "prod")))
		k.Go(ctx, func(ctx context.Context) {
			if err := multicluster.Run(ctx, env, cloud.Client(id, seen), config, seen); ctx.Err() == nil {
				assert.NoError(t, err)
			}
		})
	}
	for i, step := range steps {
		if step.inWest {
			step.make(ctx, t, west.Client)
		} else {
			step.make(ctx, t, east.Client)
		}
		seen.awaitQuiet(ctx)
		var imported discoveryv1.EndpointSliceList
		require.NoError(t, west.Client.List(ctx, &imported, client.HasLabels{mcs.LabelSourceCluster}))
		require.Len(t, imported.Items, step.slices, "after step %d", i+1)
		states = append(states, describe(ctx, t, west.Client))
	}
	return states
}

func (o offer) make(ctx context.Context, t *testing.T, api client.Client) {
	t.Helper()
	named := metav1.ObjectMeta{Namespace: namespace, Name: o.name}
	service, slice, export := &corev1.Service{ObjectMeta: named}, &discoveryv1.EndpointSlice{ObjectMeta: named}, &mcs.ServiceExport{ObjectMeta: named}
	if o.withdrawn {
		require.NoError(t, api.Delete(ctx, export))
		return
	}
	put := func(obj client.Object, fill func()) {
		_, err := controllerutil.CreateOrUpdate(ctx, api, obj, func() error { fill(); return nil })
		require.NoError(t, err)
	}
	put(service, func() {
		if service.Spec.Ports = []corev1.ServicePort{{Name: o.portName, Port: 80}}; o.headless {
			service.Spec.ClusterIP = corev1.ClusterIPNone
		}
	})
	put(slice, func() {
		slice.Labels, slice.AddressType = map[string]string{discoveryv1.LabelServiceName: o.name}, discoveryv1.AddressTypeIPv4
		slice.Ports, slice.Endpoints = []discoveryv1.EndpointPort{{Name: &o.portName, Port: &o.target, Protocol: new(corev1.ProtocolTCP)}}, nil
		for i := range o.endpoints {
			slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
				Addresses: []string{fmt.Sprint("10.9.0.", i+1)}, Conditions: discoveryv1.EndpointConditions{Ready: new(i < o.ready)},
				Hostname: new(fmt.Sprint("pod-", i)), NodeName: new("node"),
			})
		}
	})
	put(export, func() {})
}

// describe gives the namespace's objects as YAML, without what a server draws or stamps.
// Cluster IPs and UIDs are replaced by their holders' names, so references are still compared.
func describe(ctx context.Context, t *testing.T, api client.Client) (objects []string) {
	t.Helper()
	holders := map[string]string{}
	for _, list := range []client.ObjectList{&corev1.ServiceList{}, &discoveryv1.EndpointSliceList{}, &mcs.ServiceImportList{}, &mcs.ServiceExportList{}} {
		require.NoError(t, api.List(ctx, list, client.InNamespace(namespace)))
		require.NoError(t, meta.EachListItem(list, func(item runtime.Object) error {
			obj, _ := item.(client.Object)
			if obj.GetGenerateName() != "" {
				obj.SetName("")
			}
			holders[string(obj.GetUID())] = fmt.Sprintf("uid of %T %s", obj, obj.GetName())
			if service, ok := obj.(*corev1.Service); ok && service.Spec.ClusterIP != corev1.ClusterIPNone {
				holders[service.Spec.ClusterIP] = "IP of " + service.Name
			}
			obj.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
			obj.SetResourceVersion("")
			obj.SetCreationTimestamp(metav1.Time{})
			obj.SetManagedFields(nil)
			obj.SetGeneration(0)
			text, err := yaml.Marshal(obj)
			objects = append(objects, string(text))
			return err
		}))
	}
	drawn := regexp.MustCompile(`[0-9a-f-]{36}|\d+\.\d+\.\d+\.\d+`)
	for i := range objects {
		objects[i] = drawn.ReplaceAllStringFunc(objects[i], func(text string) string { return cmp.Or(holders[text], text) })
	}
	slices.Sort(objects)
	return objects
}
