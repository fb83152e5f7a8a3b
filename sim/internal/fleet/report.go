package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/sim/record"
)

func short(seconds float64) string { return record.FormatSeconds(math.Round(seconds)) }

func (l *ledger) section() record.Section {
	section := record.Section{Name: "machines", Title: "Machines and cost"}
	for _, key := range slices.SortedFunc(maps.Keys(l.refusals), func(a, b refusalKey) int {
		return cmp.Or(cmp.Compare(l.refusals[b], l.refusals[a]), cmp.Compare(a.group, b.group), cmp.Compare(a.reason, b.reason))
	}) {
		section.Findings = append(section.Findings, fmt.Sprintf("GCE refused %s in %s: %s.", record.Counted(l.refusals[key], "machine"), key.group, key.reason))
	}
	lines := l.lines()
	if !slices.ContainsFunc(lines, func(ln line) bool { return ln.priced }) {
		return section
	}
	dearest := lines[0]
	section.Findings = append(section.Findings, fmt.Sprintf("Most went on %s of type %s: $%.2f for %.1f hours.",
		record.Counted(dearest.machines, "machine"), cmp.Or(dearest.machineType, dearest.pool), dearest.usd(), dearest.hours))
	table := record.Table{Name: "cost", Title: "Cost by pool and machine type", Columns: []string{"pool", "machineType", "spot", "machines", "hours", "hourlyUSD", "usd"}}
	for _, ln := range lines {
		var hourly, usd record.Value
		if ln.priced {
			hourly, usd = record.Float(ln.price.USD()), record.Float(ln.usd())
		}
		table.Add(record.Text(ln.pool), record.Text(ln.machineType), record.Bool(ln.spot), record.Int(ln.machines), record.Float(ln.hours), hourly, usd)
	}
	section.Tables = []record.Table{table}
	return section
}

func (d *drains) section() record.Section {
	now := d.cluster.World.Kernel.Elapsed()
	section := record.Section{Name: "drains", Title: "Drains"}
	table := record.Table{
		Name: "drains", Title: "Drains, the longest blocked first",
		Columns: []string{"node", "atSeconds", "seconds", "evicted", "blockedSeconds", "budget", "outcome"},
	}
	jobs := slices.Clone(d.all)
	slices.SortStableFunc(jobs, func(a, b *drain) int { return cmp.Compare(b.blocked.Seconds(now), a.blocked.Seconds(now)) })
	blamed := map[string]bool{}
	for _, job := range jobs {
		ended := job.ended
		if job.outcome == unfinished {
			ended = now
		}
		table.Add(record.Text(job.node.Name), record.Seconds(job.began), record.Seconds(ended-job.began),
			record.Int(job.evicted), record.Float(job.blocked.Seconds(now)), record.Text(job.budget), record.Text(string(job.outcome)))
		if job.budget != "" && !blamed[job.budget] {
			blamed[job.budget] = true
			section.Findings = append(section.Findings, job.finding(now))
		}
	}
	section.Tables = []record.Table{table}
	return section
}

func (job *drain) finding(now time.Duration) string {
	ending := map[outcome]string{
		unfinished: "the drain never finished", drained: "then the drain finished",
		timedOut: "then the drain timed out", calledOff: "then the drain was called off",
	}
	return fmt.Sprintf("PodDisruptionBudget %s blocked the drain of %s for %v, refusing to let %s go; %s.",
		job.budget, job.node.Name, short(job.blocked.Seconds(now)), job.pod, ending[job.outcome])
}

func (u *upgrades) section() record.Section {
	section := record.Section{Name: "upgrades", Title: "Upgrades"}
	for _, job := range u.all {
		finding := fmt.Sprintf("The upgrade at %v replaced %s in %v", short(job.began.Seconds()), record.Counted(job.done, "node"), short((job.ended - job.began).Seconds()))
		if job.slots > 0 {
			finding = fmt.Sprintf("The upgrade at %v did not finish: it replaced %d of %s", short(job.began.Seconds()), job.done, record.Counted(job.total, "node"))
		}
		if job.forced > 0 {
			finding += fmt.Sprintf("; %s timed out", record.Counted(job.forced, "drain"))
		}
		section.Findings = append(section.Findings, finding+".")
	}
	return section
}
