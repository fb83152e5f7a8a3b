package tenancy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleetsim/fleetsim/core/tenantpool"
	"github.com/fleetsim/fleetsim/sim/record"
)

func (s *system) section() record.Section {
	columns := []string{
		"tenant", "resumes", "warm", "shared", "cold", "longestResumeSeconds", "unservedCoreSeconds", "crowdedOutCoreSeconds",
		"busyPodHours", "idlePodHours", "requestUnits", "shares", "merges", "costUSD",
	}
	each := record.Table{Name: "tenants", Title: "Tenants, the worst served first", Columns: columns}
	overall := record.Table{Name: "tenant-pool", Title: "The whole pool, warm pods included", Columns: columns[1:]}
	tenants := slices.Clone(s.tenants)
	slices.SortFunc(tenants, func(a, b *tenant) int {
		return cmp.Or(cmp.Compare(b.account.sum(unserved, s.now()), a.account.sum(unserved, s.now())), cmp.Compare(a.name, b.name))
	})
	for _, t := range tenants {
		each.Add(append([]record.Value{record.Text(t.name)}, s.cells(t.account)...)...)
	}
	overall.Add(s.cells(s.total)...)
	return record.Section{Name: "tenants", Title: "Tenants", Findings: s.findings(), Tables: []record.Table{each, overall}}
}

func (a *account) longestResumeSeconds() float64 {
	return slices.Max(append(a.unfinished(), a.longestWait)).Seconds()
}

func (s *system) cells(a *account) []record.Value {
	sum := func(q quantity) float64 { return a.sum(q, s.now()) }
	cells := []record.Value{record.Int(a.resumes.Value())}
	for _, source := range resumeSources {
		cells = append(cells, record.Int(a.resumesBy[source].Value()))
	}
	var cost record.Value
	if !a.unpriced {
		cost = record.Float(sum(spend))
	}
	return append(cells,
		record.Float(a.longestResumeSeconds()), record.Float(sum(unserved)), record.Float(sum(crowdedOut)),
		record.Float(sum(busy)), record.Float(sum(held)-sum(busy)), record.Int(int64(sum(served)*1e6/microsPerRequestUnit)),
		record.Int(a.shares.Value()), record.Int(a.merges.Value()), cost)
}

func (s *system) findings() (findings []string) {
	a := s.total
	sum := func(q quantity) float64 { return a.sum(q, s.now()) }
	if a.resumes.Value() > 0 {
		by := func(source tenantpool.Source) int64 { return a.resumesBy[source].Value() }
		findings = append(findings,
			fmt.Sprintf("%s had %s: %d warm, %d shared and %d cold. The longest wait was %s.",
				record.Counted(len(s.tenants), "tenant"), record.Counted(a.resumes.Value(), "resume"),
				by(tenantpool.Warm), by(tenantpool.Shared), by(tenantpool.Cold), record.FormatSeconds(a.longestResumeSeconds())),
			fmt.Sprintf("Of %.0f core-seconds of demand, %.0f (%.2f%%) went unserved, %.0f of them because of neighbours on a pod.",
				sum(offered), sum(unserved), 100*sum(unserved)/max(sum(offered), 1e-9), sum(crowdedOut)))
	}
	if len(s.resuming) > 0 {
		findings = append(findings, fmt.Sprintf("The run ended with %s still waiting for a first pod.", record.Counted(len(s.resuming), "tenant")))
	}
	use := fmt.Sprintf("The tenant pool used %.2f pod-hours, %.2f busy and %.2f idle", sum(held), sum(busy), sum(held)-sum(busy))
	if !a.unpriced {
		use += fmt.Sprintf(", worth $%.2f of its nodes", sum(spend))
	}
	findings = append(findings, fmt.Sprintf("%s, with %s and %s.", use, record.Counted(a.shares.Value(), "share"), record.Counted(a.merges.Value(), "merge")))
	if kills := a.oomKills.Value(); kills > 0 {
		findings = append(findings, fmt.Sprintf("Pods ran out of memory %s.", record.Counted(kills, "time")))
	}
	return findings
}
