//go:build bench

// Package converge runs one reconciler under simtest and under envtest. The
// simtest benchmark builds these tests and measures each as a process.
package converge

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetsim/fleetsim/sim/simtest"
)

var objects = flag.Int("objects", 1000, "how many Sites to create")

// A Site is ready once it has a ConfigMap with its text.
type Site struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Text string `json:"text"`
	} `json:"spec"`
	Status struct {
		Ready bool `json:"ready"`
	} `json:"status"`
}

type SiteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Site `json:"items"`
}

func (s *Site) DeepCopyObject() runtime.Object {
	return &Site{s.TypeMeta, *s.DeepCopy(), s.Spec, s.Status}
}

func (l *SiteList) DeepCopyObject() runtime.Object {
	copied := &SiteList{l.TypeMeta, *l.DeepCopy(), slices.Clone(l.Items)}
	for i := range l.Items {
		l.Items[i].DeepCopyInto(&copied.Items[i].ObjectMeta)
	}
	return copied
}

func newScheme() *runtime.Scheme {
	scheme, version := runtime.NewScheme(), schema.GroupVersion{Group: "example.com", Version: "v1"}
	utilruntime.Must(corev1.AddToScheme(scheme))
	scheme.AddKnownTypes(version, &Site{}, &SiteList{})
	metav1.AddToGroupVersion(scheme, version)
	return scheme
}

type siteReconciler struct {
	client.Client
	readied *atomic.Int64
}

func (r siteReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var site Site
	if err := r.Get(ctx, request.NamespacedName, &site); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	page := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: site.Namespace, Name: site.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r, page, func() error {
		page.Data = map[string]string{"index.html": site.Spec.Text}
		return controllerutil.SetControllerReference(&site, page, r.Scheme())
	})
	if err != nil || site.Status.Ready {
		return reconcile.Result{}, err
	}
	site.Status.Ready = true
	if err = r.Status().Update(ctx, &site); err == nil {
		r.readied.Add(1)
	}
	return reconcile.Result{}, err
}

func requireConverged(t *testing.T, reader client.Reader) {
	var sites SiteList
	var pages corev1.ConfigMapList
	require.NoError(t, reader.List(t.Context(), &sites))
	require.NoError(t, reader.List(t.Context(), &pages, client.InNamespace("default")))
	require.Len(t, slices.DeleteFunc(sites.Items, func(site Site) bool { return !site.Status.Ready }), *objects)
	require.Len(t, pages.Items, *objects)
}

func TestSimtest(t *testing.T) {
	var scenario strings.Builder
	scenario.WriteString("duration: 1m\nobjects:\n")
	for i := range *objects {
		fmt.Fprintf(&scenario, "  - {apiVersion: example.com/v1, kind: Site, metadata: {name: site-%d}, spec: {text: hello}}\n", i)
	}
	file := filepath.Join(t.TempDir(), "sites.yaml")
	require.NoError(t, os.WriteFile(file, []byte(scenario.String()), 0o600))
	factory := func(_ context.Context, env simtest.Env) (reconcile.Reconciler, error) {
		return siteReconciler{env.Client, new(atomic.Int64)}, nil
	}
	result := simtest.Run(t, file, simtest.WithScheme(newScheme()),
		simtest.WithReconciler("sites", factory, simtest.For(&Site{}), simtest.Owns(&corev1.ConfigMap{})))
	requireConverged(t, result.Client)
}

func TestEnvtest(t *testing.T) {
	log.SetLogger(logr.Discard())
	environment := &envtest.Environment{CRDDirectoryPaths: []string{"testdata"}, UseExistingCluster: new(false)}
	environment.ControlPlane.GetAPIServer().Configure().
		Set("bind-address", "127.0.0.1").Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	config, err := environment.Start()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, environment.Stop()) })

	mgr, err := manager.New(config, manager.Options{Scheme: newScheme(), Metrics: server.Options{BindAddress: "0"}})
	require.NoError(t, err)
	reconciler := siteReconciler{mgr.GetClient(), new(atomic.Int64)}
	require.NoError(t, builder.ControllerManagedBy(mgr).For(&Site{}).Owns(&corev1.ConfigMap{}).Complete(reconciler))
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { require.NoError(t, <-stopped) })

	for i := range *objects {
		site := &Site{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("site-", i)}}
		site.Spec.Text = "hello"
		require.NoError(t, reconciler.Create(t.Context(), site))
	}
	require.Eventually(t, func() bool { return reconciler.readied.Load() >= int64(*objects) }, 5*time.Minute, 50*time.Millisecond)
	requireConverged(t, mgr.GetAPIReader())
}
