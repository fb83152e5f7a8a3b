package main

import (
	"fmt"
	"os"
	"path/filepath"
)

func init() { benchmarks["out"] = benchOut }

func churningFleet(nodes int, duration string) string {
	return fmt.Sprintf(`
duration: %s
nodePools:
  - {name: main, allocatable: {cpu: 16, memory: 64Gi, pods: 110}, hourlyUSD: 0.7, zones: [a, b, c], count: %d}
workloads:
  - {name: web, copies: %d, replicas: 100, cpu: 250m, memory: 512Mi}
events:
  - {at: 0s, churn: {pool: main, kind: fail, lifetime: {exponential: 24h}, downFor: 20m}}
expect:
  - {that: evictions.total > 0}
`, duration, nodes, nodes*30/100)
}

// benchOut measures what --out adds, and explain's memory as the record grows.
func benchOut(b *bench) error {
	var explained []cost
	for _, duration := range []string{"1d", "7d"} {
		folder := filepath.Join(b.dir, "out-"+duration)
		written, _, err := b.scenario("out", churningFleet(1000, duration), "--out", folder)
		if err != nil {
			return err
		}
		spent, err := b.simulate("explain", folder, "workload/default/web-7")
		if err != nil {
			return err
		}
		if explained = append(explained, spent); duration != "1d" {
			break
		}
		plain, _, err := b.scenario("out", churningFleet(1000, duration))
		if err != nil {
			return err
		}
		page, err := os.Stat(filepath.Join(folder, "report.html"))
		if err != nil {
			return err
		}
		b.atMost("a day of 1,000 nodes and 30,000 pods, with --out over without", written.cpu, plain.cpu, 1.5)
		b.within("its page", float64(page.Size())/1e6, 5)
	}
	b.within(fmt.Sprintf("explain on a week's record (a day's: %.0f MB)", explained[0].megabytes()),
		explained[1].megabytes(), float64(int(explained[0].megabytes()*1.25)))
	return nil
}
