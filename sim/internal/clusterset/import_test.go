package clusterset_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	"github.com/fleetsim/fleetsim/scenarios/sharedtest"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
)

func TestTheObjectsOfAnImport(t *testing.T) {
	r := runtest.Run(t, pair(slices.Concat(identity("a", "prod"), app("web", 2, httpPort)), identity("b", "prod"), ""))
	assert.Empty(t, r.Report.Warnings)
	assert.Empty(t, r.Report.Ignored)

	exported := named[*mcs.ServiceExport](t, r, "east", "web")
	assert.Equal(t, []string{"multicluster.k8s.aws/service-export-finalizer"}, exported.Finalizers)
	assert.True(t, metav1.IsControlledBy(exported, named[*corev1.Service](t, r, "east", "web")))

	for _, cluster := range []string{"east", "west"} {
		imported, services, held := named[*mcs.ServiceImport](t, r, cluster, "web"), derivedServices(r, cluster), importedSlices(r, cluster)
		require.Len(t, services, 1)
		require.Len(t, held, 1)
		derived, slice := services[0], held[0]

		assert.Equal(t, mcs.ServiceImportSpec{
			Type: mcs.ClusterSetIP, IPs: []string{derived.Spec.ClusterIP}, Ports: []mcs.ServicePort{{Name: "http", Protocol: "TCP", Port: 80}},
		}, imported.Spec)
		assert.Equal(t, []mcs.ClusterStatus{{Cluster: "a"}}, imported.Status.Clusters)
		assert.JSONEq(t, `[{"cluster": "a", "derived-service": "`+derived.Name+`"}]`, imported.Annotations["multicluster.k8s.aws/derived-service"])

		assert.True(t, metav1.IsControlledBy(derived, imported))
		assert.Empty(t, derived.Spec.Selector)
		assert.Equal(t, 8080, derived.Spec.Ports[0].TargetPort.IntValue())

		assert.True(t, metav1.IsControlledBy(slice, derived))
		assert.Equal(t, derived.Name+"-", slice.GenerateName)
		assert.Equal(t, map[string]string{
			"multicluster.kubernetes.io/service-name": "web", "multicluster.kubernetes.io/source-cluster": "a",
			"kubernetes.io/service-name": derived.Name, "endpointslice.kubernetes.io/managed-by": "aws-cloud-map-mcs-controller-for-k8s",
		}, slice.Labels)
		require.Len(t, slice.Endpoints, 2)
		assert.Equal(t, derived.UID, slice.Endpoints[0].TargetRef.UID)
		assert.Contains(t, *slice.Endpoints[0].NodeName, "main-")
	}
}

func TestTheSamplesOfTheAWSController(t *testing.T) {
	dir := sharedtest.Path(t, "data/manifests/multicluster")
	run := func(names ...string) *runtest.Result {
		for i, name := range names {
			names[i] = filepath.Join(dir, name+".yaml")
		}
		return runtest.Run(t, "duration: 5m\nnodePools: [{name: main, machineType: n2-standard-4, zones: [a], count: 2}]\nmanifests: "+list(names...))
	}
	r := run("example-clusterproperty", "example-deployment", "example-service", "example-serviceexport",
		"nginx-deployment", "nginx-service", "nginx-serviceexport", "client-hello")
	assert.Equal(t, 5, r.Int("imports", "example/my-service", "endpoints"))
	assert.Equal(t, 3, r.Int("imports", "demo/nginx-hello", "endpoints"))
	assert.Equal(t, "sample-mcs-clusterid", named[*mcs.ServiceImport](t, r, "", "nginx-hello").Status.Clusters[0].Cluster)
	assert.Empty(t, r.Report.Warnings)

	r = run("example-deployment", "example-headless", "example-serviceexport")
	assert.Equal(t, mcs.Headless, named[*mcs.ServiceImport](t, r, "", "my-service").Spec.Type)
	assert.Equal(t, 5, r.Int("imports", "example/my-service", "endpoints"))

	r = run("mcsapi-clusterproperty", "nginx-deployment", "nginx-service", "nginx-serviceexport")
	assert.Contains(t, r.Warnings(), `"${CLUSTER_ID}", which cannot be a label's value`)
}

func TestASteadyStateMakesNoWrites(t *testing.T) {
	for _, lag := range []string{"0s", "30s"} {
		r := runtest.Run(t, pair(manual("web", 250), nil, ""), "backends.kubernetes.cacheLag="+lag)
		assert.Equal(t, 250, inWest(r, "web", "endpoints"))
		assert.Len(t, importedSlices(r, "west"), 3)
		assert.Less(t, r.OfKind("multicluster.imported")[len(r.OfKind("multicluster.imported"))-1].At, time.Minute)
		assert.Equal(t, 250, r.Int("calls", "cloudmap", "byOperation", "RegisterInstance"))
		assert.Equal(t, 1+1+3, r.Int("clusters", "west", "calls", "kubernetes", "byOperation", "create"), "with a cache lag of %s", lag)
	}
}

func TestPortsFollowTheirSource(t *testing.T) {
	for spec, want := range map[string]string{
		"{name: web, port: 80, targetPort: 8080}":                                             "web 80 8080 8080",
		"{name: http, port: 80, targetPort: 9090}":                                            "http 80 9090 9090",
		"{name: http, port: 80, targetPort: 8080}, {name: also, port: 443, targetPort: 8080}": "also 443 8080 8080, http 80 8080 8080",
	} {
		r := runtest.Run(t, pair(app("web", 2, httpPort), nil, events(apply("2m", "east", service("web", "selector: {app: web}, ports: ["+spec+"]")))))
		held := importedSlices(r, "west")
		require.Len(t, held, 1)
		var got []string
		for i, p := range derivedServices(r, "west")[0].Spec.Ports {
			assert.Equal(t, mcs.ServicePort{Name: p.Name, Protocol: "TCP", Port: p.Port}, named[*mcs.ServiceImport](t, r, "west", "web").Spec.Ports[i])
			for _, backend := range held[0].Ports {
				if *backend.Name == p.Name {
					got = append(got, fmt.Sprint(p.Name, " ", p.Port, " ", p.TargetPort.String(), " ", *backend.Port))
				}
			}
		}
		slices.Sort(got)
		assert.Equal(t, want, strings.Join(got, ", "))
	}
}

func TestTheOldestExportWins(t *testing.T) {
	younger := apply("1m", "east", app("web", 1, "ports: [{name: http, port: 81}, {name: admin, port: 9000}]")...)
	scenario := pair(nil, app("web", 2, "clusterIP: None, "+httpPort), events(younger, remove("5m", "west", "ServiceExport", "web")))

	r := runtest.Run(t, scenario, "duration=4m")
	imported := named[*mcs.ServiceImport](t, r, "east", "web")
	assert.Equal(t, mcs.ServiceImportSpec{
		Type: mcs.Headless, Ports: []mcs.ServicePort{{Name: "http", Protocol: "TCP", Port: 80}, {Name: "admin", Protocol: "TCP", Port: 9000}},
	}, imported.Spec, "a headless import has no IPs")
	assert.Equal(t, []mcs.ClusterStatus{{Cluster: "east"}, {Cluster: "west"}}, imported.Status.Clusters)
	for _, derived := range derivedServices(r, "east") {
		assert.Equal(t, corev1.ClusterIPNone, derived.Spec.ClusterIP)
	}
	assert.Contains(t, r.Warnings(), "east exports it as ClusterSetIP, but the older export from west makes it Headless")

	r = runtest.Run(t, scenario)
	imported = named[*mcs.ServiceImport](t, r, "east", "web")
	require.Len(t, derivedServices(r, "east"), 1)
	assert.Equal(t, mcs.ClusterSetIP, imported.Spec.Type)
	assert.Equal(t, []string{derivedServices(r, "east")[0].Spec.ClusterIP}, imported.Spec.IPs)
	assert.Equal(t, []mcs.ClusterStatus{{Cluster: "east"}}, imported.Status.Clusters)
	assert.NotContains(t, imported.Annotations["multicluster.k8s.aws/derived-service"], "west")
	assert.EqualValues(t, 81, imported.Spec.Ports[0].Port)
}

func TestWithdrawingCleansUp(t *testing.T) {
	for _, kind := range []string{"ServiceExport", "Service"} {
		r := runtest.Run(t, pair(app("web", 2, httpPort), nil, events(remove("2m", "east", kind, "web"))))
		assert.Len(t, r.OfKind("multicluster.removed"), 2)
		assert.Empty(t, runtest.Objects[*mcs.ServiceExport](r, "east"))
		assert.Empty(t, runtest.Objects[*mcs.ServiceImport](r, "west"))
		assert.Empty(t, derivedServices(r, "west"))
		assert.Empty(t, importedSlices(r, "west"))
		assert.Zero(t, r.Int("multicluster", "instances"))
		assert.Zero(t, r.Number("multicluster", "deadEndpointSeconds"), "the pods still serve")
		assert.Empty(t, r.Report.Warnings)
	}
}

func TestWhatAnOutsiderDeletesComesBack(t *testing.T) {
	r := runtest.Run(t, pair(manual("web", 2), nil, events(remove("2m", "west", "ServiceImport", "web"))))
	assert.True(t, metav1.IsControlledBy(derivedServices(r, "west")[0], named[*mcs.ServiceImport](t, r, "west", "web")))
	assert.Equal(t, 2, inWest(r, "web", "endpoints"))
}

func TestOthersObjectsAreLeftAlone(t *testing.T) {
	foreign := func(name string) string {
		return "{apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceImport, metadata: {name: " + name + "}, spec: {type: Headless, ports: [{port: 1}]}}"
	}
	r := runtest.Run(t, pair(manual("web", 2), []string{foreign("web"), foreign("unmatched")}, ""))
	for _, name := range []string{"web", "unmatched"} {
		assert.EqualValues(t, 1, named[*mcs.ServiceImport](t, r, "west", name).Spec.Ports[0].Port)
	}
	assert.Contains(t, r.Warnings(), "west: service default/web: a ServiceImport of that name belongs to someone else")
}

func TestANameCollisionIsReportedAndWaitedOut(t *testing.T) {
	scenario := pair(slices.Concat(identity("1a", "prod"), manual("web", 2)), identity("a", "prod"),
		events(apply("1m", "west", manual("web1", 3)...), remove("5m", "east", "ServiceExport", "web")))
	r := runtest.Run(t, scenario, "duration=4m")
	assert.Equal(t, []int{2, 0}, []int{inWest(r, "web", "endpoints"), inWest(r, "web1", "endpoints")})
	assert.Contains(t, r.Warnings(), "west: service default/web1: its endpoints in a are not imported, because the Service default/imported-")

	r = runtest.Run(t, scenario)
	assert.Equal(t, []int{0, 3}, []int{inWest(r, "web", "endpoints"), inWest(r, "web1", "endpoints")})
}

func TestEqualAddressesInTwoClustersAreBothKept(t *testing.T) {
	r := runtest.Run(t, pair(manual("web", 3), manual("web", 3), ""))
	assert.Equal(t, 6, inWest(r, "web", "endpoints"))
	assert.Equal(t, 6, r.Int("calls", "cloudmap", "byOperation", "RegisterInstance"))
}

func TestOnlyTheOwnSetAndNamespacesAreImported(t *testing.T) {
	r := runtest.Run(t, pair(slices.Concat(identity("a", "prod"), manual("web", 2)), identity("b", "test"), ""))
	assert.Empty(t, derivedServices(r, "west"))
	assert.Zero(t, r.Number("clusters", "west", "multicluster", "maxStalenessSeconds"))

	inShop := "{at: 0s, cluster: east, apply: {namespace: shop, objects: " + list(manual("web", 2)...) + "}}"
	scenario := pair(nil, nil, events(inShop, apply("5m", "west", "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")))
	r = runtest.Run(t, scenario, "duration=4m")
	assert.Empty(t, derivedServices(r, "west"))
	assert.Contains(t, r.Section("multicluster").Findings, "Cluster west imports nothing into namespaces that it lacks: shop.")
	assert.Len(t, derivedServices(runtest.Run(t, scenario), "west"), 1)
}
