package main

import (
	"fmt"
	"time"
)

func init() { benchmarks["day"] = benchDay }

// dayLoad is how hard the pods work, and when the evictor steps in.
type dayLoad struct{ name, cycle, scorer string }

var dayLoads = []dayLoad{
	{"calm", "min: 20%, max: 60%", "{cpu: {evictThreshold: 0.9}}"},
	// Most nodes are above a threshold for hours, and more pods leave for load than with their node.
	{"overloaded", "min: 0.1, max: 0.45", "{cpu: {evictThreshold: 0.9}, memory: {evictThreshold: 0.95}}"},
}

// fleetDay has 30 pods a node, in workloads of 100 and of four sizes. Every node
// fails about once, and usage follows a daily cycle.
func fleetDay(nodes int, load dayLoad) string {
	copies := nodes * 30 / 100 / 5
	return fmt.Sprintf(`
duration: 1d
nodePools:
  - name: main
    machineType: n2-standard-16
    zones: [us-central1-a, us-central1-b, us-central1-c]
    count: %[1]d
    autoscale: {minPerZone: 1, maxPerZone: %[1]d}
workloads:
  - {name: small, copies: %[2]d, replicas: 100, cpu: 200m, memory: 512Mi}
  - {name: web, copies: %[3]d, replicas: 100, cpu: 400m, memory: 1Gi}
  - {name: api, copies: %[2]d, replicas: 100, cpu: 500m, memory: 2Gi}
  - {name: large, copies: %[2]d, replicas: 100, cpu: 700m, memory: 3Gi}
traces:
  load: {daily: {%[5]s, peakAt: 14h}}
usage:
  - {pods: {namespace: default}, cpu: {trace: load}}
controllers:
  nodeScorer: %[6]s
events:
  - {at: 0s, churn: {pool: main, kind: fail, lifetime: {exponential: 24h}, downFor: 20m}}
expect:
  - {at: 0s, that: pods.running == %[4]d}
  - {that: evictions.byCause.nodeFailure > 0.8 * %[4]d}
`, nodes, copies, 2*copies, nodes*30, load.cycle, load.scorer)
}

func benchDay(b *bench) error {
	costs := make([]time.Duration, len(dayLoads))
	for i, load := range dayLoads {
		tenth, _, err := b.scenario("day-500-"+load.name, fleetDay(500, load))
		if err != nil {
			return err
		}
		whole, report, err := b.scenario("day-5000-"+load.name, fleetDay(5000, load))
		if err != nil {
			return err
		}
		b.note("a day of 5,000 nodes and 150,000 pods, "+load.name, fmt.Sprintf("%v evictions, %v of wall time",
			report.Summary.Get("evictions", "total"), whole.wall.Round(time.Second)))
		b.atMost("  over a tenth of that fleet", whole.cpu, tenth.cpu, 12)
		b.within("  its memory", whole.megabytes(), 2000)
		costs[i] = whole.cpu
	}
	theirs, err := realCPU(identicalPods)
	if err != nil {
		return err
	}
	for i, load := range dayLoads {
		b.atMost("the "+load.name+" day over the real three binding 5,000 pods", costs[i], theirs, 1)
	}
	return nil
}
