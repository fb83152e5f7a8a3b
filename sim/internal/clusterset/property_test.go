package clusterset_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	discoveryv1 "k8s.io/api/discovery/v1"
	"pgregory.net/rapid"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	"github.com/fleetsim/fleetsim/fakes/cloudmap"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
)

var clusterNames = []string{"east", "west"}

// anyEvent happens within 5m, and is over within another.
func anyEvent(t *rapid.T) string {
	at, lasting := fmt.Sprint(rapid.IntRange(0, 300).Draw(t, "at"), "s"), fmt.Sprint(rapid.IntRange(0, 60).Draw(t, "for"), "s")
	cluster, name := rapid.SampledFrom(clusterNames).Draw(t, "cluster"), rapid.SampledFrom([]string{"web", "cart"}).Draw(t, "service")
	replicas := rapid.SampledFrom([]int{0, 1, 2, 3, 5, 8, 13, 120}).Draw(t, "replicas")
	ports := rapid.SampledFrom([]string{
		"{port: 80}", "{name: web, port: 80, targetPort: 8080}", "{name: http, port: 81, targetPort: 9090}",
		"{name: http, port: 80, targetPort: 8080}, {name: dns, port: 53, protocol: UDP}",
		"{name: a, port: 80, targetPort: 8080}, {name: b, port: 443, targetPort: 8080}",
	}).Draw(t, "ports")
	operation := rapid.SampledFrom(append(cloudmap.Operations(), "")).Draw(t, "operation")
	rate := rapid.SampledFrom([]string{"errorRate: 0.5", "errorRate: 1", "errorRate: 0.7, throttle: true"}).Draw(t, "rate")
	return rapid.SampledFrom([]string{
		fmt.Sprintf("{at: %s, cluster: %s, scale: {workload: %s, replicas: %d}}", at, cluster, name, replicas),
		apply(at, cluster, deployment(name, replicas, rapid.IntRange(2, 9).Draw(t, "version"))),
		apply(at, cluster, service(name, "selector: {app: "+name+"}, ports: ["+ports+"]")),
		apply(at, cluster, export(name)),
		remove(at, cluster, "ServiceExport", name),
		fmt.Sprintf("{at: %s, apiFault: {backend: cloudmap, operation: %q, %s, for: %s}}", at, operation, rate, lasting),
		fmt.Sprintf("{at: %s, cluster: %s, apiFault: {backend: kubernetes, %s, for: %s}}", at, cluster, rate, lasting),
		fmt.Sprintf("{at: %s, cluster: %s, restartController: {name: multicluster, for: %s}}", at, cluster, lasting),
		fmt.Sprintf("{at: %s, cluster: %s, restartController: {name: multicluster}}", at, cluster),
		fmt.Sprintf("{at: %s, cluster: %s, failCluster: {for: %s}}", at, cluster, lasting),
		fmt.Sprintf("{at: %s, cluster: %s, failNodes: {count: 1, for: %s}}", at, cluster, lasting),
	}).Draw(t, "event")
}

// lines describes each port of each endpoint of a slice.
func lines(service, source string, slice *discoveryv1.EndpointSlice) (all []string) {
	for _, e := range slice.Endpoints {
		for _, p := range slice.Ports {
			all = append(all, fmt.Sprintln(service, source, e.Addresses, *e.Conditions.Ready, *e.NodeName, *p.Name, *p.Protocol, *p.Port))
		}
	}
	return all
}

func exportedEndpoints(r *runtest.Result) (all []string) {
	for _, cluster := range clusterNames {
		for _, export := range runtest.Objects[*mcs.ServiceExport](r, cluster) {
			for _, slice := range runtest.Objects[*discoveryv1.EndpointSlice](r, cluster) {
				if slice.Labels[discoveryv1.LabelServiceName] == export.Name {
					all = append(all, lines(export.Name, cluster, slice)...)
				}
			}
		}
	}
	slices.Sort(all)
	return all
}

func TestEveryImporterEndsWithExactlyTheExportedEndpoints(t *testing.T) {
	const quiet = 45 * time.Minute // beyond the exporter's longest backoff
	timelines := rapid.SliceOfN(rapid.Custom(anyEvent), 10, 40)
	for seed := range 20 {
		both := slices.Concat(app("web", 3, httpPort), app("cart", 2, "clusterIP: None, "+httpPort))
		scenario := pair(both, both, events(timelines.Example(seed)...))
		settings := []string{
			fmt.Sprint("seed=", seed), fmt.Sprint("controllers.multicluster.exportWorkers=", 1+seed%2),
			"backends.kubernetes.cacheLag=" + []string{"0s", "0s", "7s"}[seed%3],
			"backends.cloudmap.callLatency=" + []string{"0s", "0s", "0s", "{exponential: 300ms}"}[seed%4],
			"backends.cloudmap.operationFailureRate=" + []string{"0", "0", "0", "0", "5%"}[seed%5],
			"backends.cloudmap.propagation={exponential: 5s}", "backends.cloudmap.instanceLatency={exponential: 2s}",
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := runtest.Run(t, scenario, append(settings, "duration=1h")...)
			want := exportedEndpoints(r)
			for _, cluster := range clusterNames {
				var held []string
				for _, slice := range importedSlices(r, cluster) {
					require.NotEmpty(t, slice.Endpoints)
					require.LessOrEqual(t, len(slice.Endpoints), 100)
					held = append(held, lines(slice.Labels[mcs.LabelServiceName], slice.Labels[mcs.LabelSourceCluster], slice)...)
				}
				slices.Sort(held)
				require.Equal(t, want, held, scenario)
			}
			require.Len(t, want, r.Int("multicluster", "instances"))
			require.Zero(t, r.Int("multicluster", "deadEndpoints"))
			require.Less(t, r.Number("multicluster", "maxStalenessSeconds"), quiet.Seconds())

			earlier := runtest.Run(t, scenario, append(settings, fmt.Sprint("duration=", quiet))...)
			for _, writes := range [][]string{
				{"calls", "kubernetes", "total"},
				{"calls", "cloudmap", "byOperation", "RegisterInstance"},
				{"calls", "cloudmap", "byOperation", "DeregisterInstance"},
			} {
				require.Equal(t, earlier.Report.Summary.Get(writes...), r.Report.Summary.Get(writes...), "%v once quiet", writes)
			}
			require.Equal(t, earlier.Report.Digest, r.Report.Digest)
		})
	}
}
