package main

import (
	"fmt"
	"strings"
)

func init() { benchmarks["autoscaler"] = benchAutoscaler }

// manyGroups is an hour of pools in three zones, with a workload each. Every tenth
// grows at 5m and shrinks at 25m, so the autoscaler has both kinds of work.
func manyGroups(groups int, bulk bool) string {
	var pools, workloads, events strings.Builder
	for i := range groups / 3 {
		fmt.Fprintf(&pools, "  - {name: p%d, machineType: e2-standard-4, zones: [r-a, r-b, r-c], autoscale: {minPerZone: 1, maxPerZone: 5}}\n", i)
		fmt.Fprintf(&workloads, "  - {name: w%d, pool: p%d, replicas: 9, cpu: 1}\n", i, i)
		if i%10 == 0 {
			fmt.Fprintf(&events, "  - {at: 5m, scale: {workload: w%d, replicas: 15}}\n  - {at: 25m, scale: {workload: w%d, replicas: 6}}\n", i, i)
		}
	}
	return fmt.Sprintf(`duration: 1h
controllers: {autoscaler: {bulkMigInstancesListingEnabled: %t, maxDrainParallelism: 10}}
nodePools:
%sworkloads:
%sevents:
%sexpect:
  - {at: 24m, that: pods.pending == 0 && nodes.ready == %d}
  - {that: pods.pending == 0 && nodes.ready == %d}
`, bulk, &pools, &workloads, &events, groups+2*groups/30, groups)
}

// benchAutoscaler shows that the cost follows the number of groups, and what bulk listing saves.
func benchAutoscaler(b *bench) error {
	for _, listing := range []string{"one by one", "in bulk"} {
		small, _, err := b.scenario("groups-150", manyGroups(150, listing == "in bulk"))
		if err != nil {
			return err
		}
		large, report, err := b.scenario("groups-1500", manyGroups(1500, listing == "in bulk"))
		if err != nil {
			return err
		}
		b.atMost("an hour of 1,500 groups over 150, listed "+listing, large.cpu, small.cpu, 12)
		b.note("GCE calls in that hour", fmt.Sprintf("%v, with %v saved",
			report.Summary.Get("calls", "gce", "total"), report.Summary.Get("autoscaler", "listings", "callsSaved")))
	}
	return nil
}
