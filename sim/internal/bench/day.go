package main

import (
	"fmt"
	"time"
)

func init() { benchmarks["day"] = benchDay }

// fleetDay has 30 pods a node, in workloads of 100 and of four sizes. Every node
// fails about once, and usage follows a daily cycle.
func fleetDay(nodes int) string {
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
  load: {daily: {min: 0.1, max: 0.45, peakAt: 14h}}
usage:
  - {pods: {namespace: default}, cpu: {trace: load}}
controllers:
  nodeScorer: {cpu: {evictThreshold: 0.9}, memory: {evictThreshold: 0.95}}
events:
  - {at: 0s, churn: {pool: main, kind: fail, lifetime: {exponential: 24h}, downFor: 20m}}
expect:
  - {at: 0s, that: pods.running == %[4]d}
  - {that: evictions.byCause.nodeFailure > 0.8 * %[4]d}
`, nodes, copies, 2*copies, nodes*30)
}

func benchDay(b *bench) error {
	tenth, _, err := b.scenario("day-500", fleetDay(500))
	if err != nil {
		return err
	}
	whole, report, err := b.scenario("day-5000", fleetDay(5000))
	if err != nil {
		return err
	}
	b.note("a day of 5,000 nodes and 150,000 pods", fmt.Sprintf("%v evictions, %v of wall time",
		report.Summary.Get("evictions", "total"), whole.wall.Round(time.Second)))
	b.atMost("  over a tenth of that fleet", whole.cpu, tenth.cpu, 12)
	b.within("  its memory", whole.megabytes(), 2000)
	theirs, err := realCPU(identicalPods)
	if err == nil {
		b.atMost("  over the real three binding 5,000 pods", whole.cpu, theirs, 1)
	}
	return err
}
