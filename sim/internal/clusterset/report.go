package clusterset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/core/multicluster"
	"github.com/fleetsim/fleetsim/fakes/cloudmap"
	"github.com/fleetsim/fleetsim/sim/record"
)

func (s *system) plot() {
	for _, m := range s.members {
		m.Plot("Dead imported endpoints", "endpoints", "dead", func() float64 { return float64(m.dead.count.Value()) })
		m.Plot("Changes not yet imported", "endpoints", "waiting", func() float64 { return float64(len(m.waits)) })
		m.Plot("Cloud Map instances", "instances", "registered", func() float64 { return float64(m.bill.instances.Value()) })
	}
	throttled := s.world.Summary.Member("calls").Member("cloudmap").Member("throttled")
	s.world.Plot("Throttled Cloud Map calls", "calls", "so far", func() float64 { return number(throttled.Summary().Value) })
}

func number(value record.Value) float64 {
	n, _ := value.Number()
	return n
}

func (s *system) section() record.Section {
	own := s.world.Summary.Member("multicluster").Summary()
	calls := s.world.Summary.Member("calls").Member("cloudmap").Summary()
	rows := s.importRows()
	findings := []string{deadFinding(own, rows), stalenessFinding(own, rows), s.callsFinding(own, calls), s.failuresFinding()}
	return record.Section{
		Name: controllerName, Title: "Services across clusters",
		Findings: append(slices.DeleteFunc(findings, func(finding string) bool { return finding == "" }), s.namespaceFindings()...),
		Tables:   []record.Table{importTable(rows), s.callTable(calls), s.problemTable()},
	}
}

type importRow struct {
	*imported
	cluster, service              string
	deadSeconds, stalenessSeconds float64
}

func (r importRow) String() string {
	if r.cluster == "" {
		return r.service
	}
	return r.service + " in " + r.cluster
}

// importRows puts the most dead endpoint-seconds first.
func (s *system) importRows() []importRow {
	var rows []importRow
	for _, m := range s.members {
		for service, i := range m.imports.All() {
			rows = append(rows, importRow{i, m.Name, service, i.dead.sum.Seconds(m.now()), m.longestWait(i.longest, i.waits).Seconds()})
		}
	}
	slices.SortFunc(rows, func(a, b importRow) int {
		return cmp.Or(cmp.Compare(b.deadSeconds, a.deadSeconds), cmp.Compare(b.stalenessSeconds, a.stalenessSeconds),
			cmp.Compare(a.service, b.service), cmp.Compare(a.cluster, b.cluster))
	})
	return rows
}

func importTable(rows []importRow) record.Table {
	table := record.Table{
		Name: "imports", Title: "Imported services",
		Columns: []string{"service", "importer", "endpoints", "deadEndpoints", "deadEndpointSeconds", "maxStalenessSeconds"},
	}
	for _, r := range rows {
		table.Add(record.Text(r.service), record.Text(r.cluster), record.Int(r.endpoints.Value()),
			record.Int(r.dead.count.Value()), record.Float(r.deadSeconds), record.Float(r.stalenessSeconds))
	}
	return table
}

func deadFinding(own record.Summary, rows []importRow) string {
	total := number(own.Get("deadEndpointSeconds"))
	if total == 0 {
		return ""
	}
	finding := fmt.Sprintf("Importers listed dead addresses as ready for %.0f endpoint-seconds, most of all %v.", total, rows[0])
	if left := int(number(own.Get("deadEndpoints"))); left > 0 {
		finding += fmt.Sprintf(" At the end they still list %s.", record.Counted(left, "dead endpoint"))
	}
	return finding
}

func stalenessFinding(own record.Summary, rows []importRow) string {
	if number(own.Get("maxStalenessSeconds")) == 0 {
		return ""
	}
	worst := slices.MaxFunc(rows, func(a, b importRow) int { return cmp.Compare(a.stalenessSeconds, b.stalenessSeconds) })
	finding := fmt.Sprintf("Imports were up to %s behind their source (%v).", record.FormatSeconds(worst.stalenessSeconds), worst)
	if median, ok := own.Get("changeSeconds", "p50").Number(); ok {
		finding += fmt.Sprintf(" Half of the changes arrived within %s.", record.FormatSeconds(median))
	}
	waiting := 0
	for _, r := range rows {
		waiting += len(r.waits)
	}
	if waiting > 0 {
		finding += fmt.Sprintf(" %s had not arrived by the end.", record.Counted(waiting, "change"))
	}
	return finding
}

func (s *system) throttled(operation string) (total int64) {
	for _, m := range s.members {
		total += m.bill.throttled[operation]
	}
	return total
}

func (s *system) callsFinding(own, calls record.Summary) string {
	total := int64(number(calls.Get("total")))
	if total == 0 {
		return ""
	}
	throttled := "none"
	if count := calls.Get("throttled"); number(count) > 0 {
		worst := slices.MaxFunc(cloudmap.Operations(), func(a, b string) int { return cmp.Compare(s.throttled(a), s.throttled(b)) })
		throttled = fmt.Sprintf("%v (%s most often)", count, worst)
	}
	return fmt.Sprintf("Cloud Map took %s, throttled %s and cost $%.4f.", record.Counted(total, "call"), throttled, number(own.Get("usd")))
}

func (s *system) callTable(calls record.Summary) record.Table {
	table := record.Table{Name: "cloudmapCalls", Title: "Cloud Map calls", Columns: []string{"operation", "calls", "throttled"}}
	operations := cloudmap.Operations()
	slices.SortStableFunc(operations, func(a, b string) int { return cmp.Compare(s.throttled(b), s.throttled(a)) })
	for _, operation := range operations {
		if count := calls.Get("byOperation", operation); !count.IsMissing() {
			table.Add(record.Text(operation), count, record.Int(s.throttled(operation)))
		}
	}
	return table
}

func (s *system) failuresFinding() string {
	attempts := map[multicluster.Reason]int{}
	for _, m := range s.members {
		for _, p := range m.journal.ordered {
			attempts[p.reason] += p.count
		}
	}
	exports, imports := attempts[multicluster.ExportFailed], attempts[multicluster.ImportFailed]
	if exports+imports == 0 {
		return ""
	}
	return fmt.Sprintf("%s to export and %d to import failed, and left what was there in place.", record.Counted(exports, "attempt"), imports)
}

func (s *system) problemTable() record.Table {
	table := record.Table{
		Name: "multiclusterProblems", Title: "Problems in exporting and importing",
		Columns: []string{"cluster", "subject", "reason", "count", "firstSeconds", "lastSeconds", "lastMessage"},
	}
	for _, m := range s.members {
		for _, p := range m.journal.ordered {
			table.Add(record.Text(m.Name), record.Text(string(refTo(p.service))), record.Text(string(p.reason)), record.Int(p.count),
				record.Seconds(p.first), record.Seconds(p.last), record.Text(p.latest.Error()))
		}
	}
	return table
}

// namespaceFindings explains imports that a user may expect and not find.
func (s *system) namespaceFindings() (findings []string) {
	const mostNamed = 3
	for _, m := range s.members {
		lacking := map[string]bool{}
		for service := range s.truth.exported {
			if !m.namespaces[service.Namespace] {
				lacking[service.Namespace] = true
			}
		}
		names := slices.Sorted(maps.Keys(lacking))
		if extra := len(names) - mostNamed; extra > 0 {
			names = append(names[:mostNamed], fmt.Sprintf("and %d more", extra))
		}
		if len(names) > 0 && m.Name != "" {
			findings = append(findings, fmt.Sprintf("Cluster %s imports nothing into namespaces that it lacks: %s.", m.Name, strings.Join(names, ", ")))
		}
	}
	return findings
}
