package main

import (
	"fmt"
	"strings"
	"time"
)

func init() { benchmarks["multicluster"] = benchMulticluster }

// exportingClusters is three clusters that each export a third of the services, in
// namespaces of 50, and import them all.
func exportingClusters(services, replicas int, duration string) string {
	const clusters, perNamespace = 3, 50
	var text strings.Builder
	fmt.Fprintf(&text, "duration: %s\nbackends: {cloudmap: {maxInstancesPerNamespace: 10000}}\nclusters:\n", duration)
	for cluster := range clusters {
		var workloads, objects []string
		for i := range services {
			if i%perNamespace == 0 {
				objects = append(objects, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: n%d}}", i/perNamespace))
			}
			if i%clusters != cluster {
				continue
			}
			names := fmt.Sprintf("name: s%d, namespace: n%d", i, i/perNamespace)
			workloads = append(workloads, fmt.Sprintf("{%s, replicas: %d}", names, replicas))
			objects = append(objects,
				fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {%s}, spec: {selector: {app: s%d}, ports: [{port: 80}]}}", names, i),
				fmt.Sprintf("{apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceExport, metadata: {%s}}", names))
		}
		fmt.Fprintf(&text, "  - name: c%d\n    nodePools: [{name: main, machineType: n2-standard-8, zones: [a], count: %d}]\n", cluster, len(workloads)*replicas/100+1)
		fmt.Fprintf(&text, "    workloads: [%s]\n    objects: [%s]\n", strings.Join(workloads, ",\n      "), strings.Join(objects, ",\n      "))
	}
	fmt.Fprintf(&text, "expect:\n  - {forEach: imports, that: it.readyEndpoints == %d}\n  - {that: size(imports) == %d}\n", clusters*replicas, services)
	return text.String()
}

// benchMulticluster shows that a quiet round costs a little for each service, and
// nothing for each endpoint. Taking a first hour from a run leaves only such rounds.
func benchMulticluster(b *bench) error {
	var failure error
	cpu := func(services, replicas int, duration string) time.Duration {
		if failure != nil {
			return 0
		}
		var spent cost
		spent, _, failure = b.scenario(fmt.Sprintf("multicluster-%dx%d-%s", services, replicas, duration), exportingClusters(services, replicas, duration))
		return spent.cpu
	}
	small, large := cpu(50, 3, "1d"), cpu(500, 3, "1d")
	few, many := cpu(50, 3, "3d")-cpu(50, 3, "1h"), cpu(50, 100, "3d")-cpu(50, 100, "1h")
	if failure != nil {
		return failure
	}
	b.atMost("a day of 3 clusters, 500 services over 50", large, small, 12)
	b.atMost("quiet rounds, 100 endpoints a service over 3", many, few, 1.5)
	return nil
}
