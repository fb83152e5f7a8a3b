package clusterset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	"github.com/fleetsim/fleetsim/sim/internal/runtest"
)

// pair is a scenario of two clusters, east and west, with the given objects. Cloud
// Map's delays are fixed: 10s for a namespace, 1s for an instance, 5s to propagate.
func pair(east, west []string, rest string) string {
	return fmt.Sprintf(`
duration: 10m
backends: {cloudmap: {namespaceLatency: 10s, instanceLatency: 1s, propagation: 5s}}
clusters:
  - {name: east, nodePools: &pools [{name: main, machineType: n2-standard-8, zones: [a], count: 3}], objects: %s}
  - {name: west, nodePools: *pools, objects: %s}
%s`, list(east...), list(west...), rest)
}

func list(items ...string) string { return "[" + strings.Join(items, ", ") + "]" }

func export(name string) string {
	return fmt.Sprintf("{apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceExport, metadata: {name: %s}}", name)
}

func service(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {%s}}", name, spec)
}

func deployment(name string, replicas, version int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {replicas: %[2]d, selector: {matchLabels: {app: %[1]s}},
      template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: "app:%[3]d"}]}}}}`, name, replicas, version)
}

func property(name, value string) string {
	return fmt.Sprintf("{apiVersion: about.k8s.io/v1alpha1, kind: ClusterProperty, metadata: {name: %s}, spec: {value: %q}}", name, value)
}

func identity(id, set string) []string {
	return []string{property("cluster.clusterset.k8s.io", id), property("clusterset.k8s.io", set)}
}

const httpPort = "ports: [{name: http, port: 80, targetPort: 8080}]"

// app is an exported Service with its pods. spec has the Service's ports.
func app(name string, replicas int, spec string) []string {
	return []string{deployment(name, replicas, 1), service(name, "selector: {app: "+name+"}, "+spec), export(name)}
}

// manual is an exported Service without a selector, and its slice.
func manual(name string, addresses int) []string {
	return []string{service(name, httpPort), export(name), manualSlice(name, name, 0, addresses)}
}

// manualSlice holds the addresses numbered from, up to but not including to.
func manualSlice(name, service string, from, to int) string {
	var endpoints []string
	for i := from; i < to; i++ {
		endpoints = append(endpoints, fmt.Sprintf("{addresses: [10.9.%d.%d], conditions: {ready: true}}", i/200, 1+i%200))
	}
	return fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %s, labels: {kubernetes.io/service-name: %s}},
      addressType: IPv4, ports: [{name: http, port: 8080, protocol: TCP}], endpoints: %s}`, name, service, list(endpoints...))
}

func apply(at, cluster string, objects ...string) string {
	return fmt.Sprintf("{at: %s, cluster: %s, apply: {objects: %s}}", at, cluster, list(objects...))
}

func remove(at, cluster, kind, name string) string {
	return fmt.Sprintf("{at: %s, cluster: %s, delete: {kind: %s, name: %s}}", at, cluster, kind, name)
}

func events(each ...string) string { return "events: " + list(each...) + "\n" }

func named[P client.Object](t *testing.T, r *runtest.Result, cluster, name string) P {
	t.Helper()
	all := runtest.Objects[P](r, cluster)
	at := slices.IndexFunc(all, func(obj P) bool { return obj.GetName() == name })
	require.NotEqual(t, -1, at, "%s has no %s", cluster, name)
	return all[at]
}

// importedObjects are those of one type that carry an import's labels.
func importedObjects[P client.Object](r *runtest.Result, cluster string) []P {
	return slices.DeleteFunc(runtest.Objects[P](r, cluster), func(obj P) bool { return obj.GetLabels()[mcs.LabelSourceCluster] == "" })
}

func derivedServices(r *runtest.Result, cluster string) []*corev1.Service {
	return importedObjects[*corev1.Service](r, cluster)
}

func importedSlices(r *runtest.Result, cluster string) []*discoveryv1.EndpointSlice {
	return importedObjects[*discoveryv1.EndpointSlice](r, cluster)
}

// inWest reads a figure of west's import of a service in the default namespace.
func inWest(r *runtest.Result, service, figure string) int {
	return r.Int("clusters", "west", "imports", "default/"+service, figure)
}
