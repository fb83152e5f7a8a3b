package main

import "fmt"

func init() { benchmarks["tenants"] = benchTenants }

// benchTenants plays a day of bursty tenants, and then adds many that never wake.
func benchTenants(b *bench) error {
	var costs []cost
	for _, size := range []struct {
		bursty, paused int
		duration       string
	}{{1000, 1, "1d"}, {10_000, 1, "1d"}, {1000, 10_000, "1d"}, {1000, 10_000, "20m"}} {
		name := fmt.Sprintf("tenants-%d-%d-%s", size.bursty, size.paused, size.duration)
		spent, _, err := b.scenario(name, tenantsScenario(size.bursty, size.paused, size.duration))
		if err != nil {
			return err
		}
		costs = append(costs, spent)
	}
	small, large, withPaused, setUp := costs[0], costs[1], costs[2], costs[3]
	b.atMost("a day of 10,000 bursty tenants against 1,000", large.cpu, small.cpu, 12)
	if err := b.growthUnderPlainGC("tenants-1000-1-1d", "tenants-10000-1-1d"); err != nil {
		return err
	}
	b.within("memory for 10,000", large.megabytes(), 1000)
	b.atMost("1,000 beside 10,000 paused, less set-up, against alone", withPaused.cpu-setUp.cpu, small.cpu, 1.25)
	return nil
}

func tenantsScenario(bursty, paused int, duration string) string {
	return fmt.Sprintf(`duration: %s
nodePools:
  - {name: compute, machineType: n2-standard-32, zones: [us-central1-a, us-central1-b], count: %d}
tenants:
  - {name: bursty, copies: %d, skew: 0.3, demand: {bursts: {every: 2h, for: {exponential: 10m}, value: 2}}}
  - {name: paused, copies: %d, demand: 0}
controllers:
  tenantPool: {warm: %d, pod: {cpu: 8, memory: 32Gi}}
expect:
  - {that: tenants.resumes.total > %d && tenants.merges > 0 && tenants.unservedCoreSeconds < 0.05 * tenants.offeredCoreSeconds}
`, duration, bursty/20, bursty, paused, bursty/250, bursty/10)
}
