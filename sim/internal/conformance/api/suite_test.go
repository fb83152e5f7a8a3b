package api

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/clients"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// behaviours can be shown through either client; clientBehaviours need controller-runtime's.
var behaviours, clientBehaviours = map[string]func(*session){}, map[string]func(*session){}

func newFake(t *testing.T) *clients.Clients {
	objects := store.New(kernel.New(time.Now()), draw.New(1), newScheme())
	check := objects.Guard()
	t.Cleanup(func() {
		check()
		assert.NoError(t, objects.Kernel().Err())
	})
	server := apiserver.New(objects)
	require.NoError(t, server.EnsureNamespace(metav1.NamespaceDefault))
	return clients.New(server, clients.Options{})
}

func TestFakeClient(t *testing.T) {
	api := newFake(t).Client()
	runAll(t, api, behaviours)
	runAll(t, api, clientBehaviours)
}

func TestFakeClientset(t *testing.T) {
	runAll(t, throughClientset(newFake(t).Clientset()), behaviours)
}

func runAll(t *testing.T, api client.WithWatch, cases map[string]func(*session)) {
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) { cases[name](newSession(t, api)) })
	}
}

// session is one case at work, in a namespace of its own.
type session struct {
	*require.Assertions
	t   *testing.T
	ctx context.Context
	api client.WithWatch
	ns  string
}

var namespaces atomic.Int64

func newSession(t *testing.T, api client.WithWatch) *session {
	s := &session{Assertions: require.New(t), t: t, ctx: t.Context(), api: api, ns: fmt.Sprint("case-", namespaces.Add(1))}
	s.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns}})
	return s
}

// object reads YAML over a new object in the session's namespace.
func object[T any, P interface {
	*T
	client.Object
}](s *session, name string, layers ...string) P {
	s.t.Helper()
	obj := P(new(T))
	for _, text := range layers {
		s.NoError(yaml.UnmarshalStrict([]byte(text), obj))
	}
	obj.SetNamespace(s.ns)
	obj.SetName(name)
	return obj
}

func (s *session) pod(name string, layers ...string) *corev1.Pod {
	return object[corev1.Pod](s, name, append([]string{`{spec: {containers: [{name: app, image: "app:1"}]}}`}, layers...)...)
}

func (s *session) untyped(name, text string) *unstructured.Unstructured {
	return object[unstructured.Unstructured](s, name, text)
}

const workloadSpec = `{spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:1"}]}}}}`

func (s *session) create(objects ...client.Object) {
	s.t.Helper()
	for _, obj := range objects {
		s.NoError(s.api.Create(s.ctx, obj))
	}
}

func (s *session) get(obj client.Object) error {
	return s.api.Get(s.ctx, client.ObjectKeyFromObject(obj), obj)
}

func (s *session) refresh(obj client.Object) {
	s.t.Helper()
	s.NoError(s.get(obj))
}

func (s *session) patch(obj client.Object, patchType types.PatchType, text string, options ...client.PatchOption) error {
	data, err := yaml.YAMLToJSON([]byte(text))
	s.NoError(err)
	return s.api.Patch(s.ctx, obj, client.RawPatch(patchType, data), options...)
}

// refused checks the HTTP status code of an error.
func (s *session) refused(code int, err error) {
	s.t.Helper()
	var status apierrors.APIStatus
	s.ErrorAs(err, &status)
	s.EqualValues(code, status.Status().Code, err.Error())
}

func (s *session) podNames(options ...client.ListOption) []string {
	s.t.Helper()
	var pods corev1.PodList
	s.NoError(s.api.List(s.ctx, &pods, append(options, client.InNamespace(s.ns))...))
	var names []string
	for _, pod := range pods.Items {
		names = append(names, pod.Name)
	}
	return names
}

// soon waits for the caches from which real admission plugins read.
func (s *session) soon(holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		s.True(time.Now().Before(deadline), "it never came true")
	}
}
