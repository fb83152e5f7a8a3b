package tidb

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/sim/record"
)

// outcome is how one database stands at the end.
type outcome struct {
	*database
	cluster *tidbapi.TidbCluster
	pods    []*corev1.Pod
	seconds float64
	// members is the number of PD members, and up how many of them are.
	members, up int
	// fatal lists, for each of keys, the domains whose loss would cost the majority.
	keys  []string
	fatal map[string][]string
}

func (s *system) section() record.Section {
	var outcomes []outcome
	for _, d := range s.databases.All() {
		if d.loaded {
			outcomes = append(outcomes, s.outcomeOf(d))
		}
	}
	slices.SortStableFunc(outcomes, func(a, b outcome) int {
		return cmp.Or(cmp.Compare(b.seconds, a.seconds), cmp.Compare(b.mostDomainsDown, a.mostDomainsDown), cmp.Compare(len(b.fatal), len(a.fatal)))
	})
	holds := s.allHolds()
	return record.Section{
		Name: "tidb", Title: "TiDB", Findings: s.findings(outcomes, holds),
		Tables: []record.Table{s.clusterTable(outcomes), s.placementTable(outcomes), s.stepTable(), lockTable(holds)},
	}
}

func (s *system) outcomeOf(d *database) outcome {
	cluster := s.clusters.Get(d.key.Namespace, d.key.Name)
	o := outcome{database: d, cluster: cluster, pods: s.podsOf(cluster), seconds: d.outage.Seconds(s.now()), fatal: map[string][]string{}}
	// Whatever the rule spreads over, zones are what fails together.
	o.keys = []string{cluster.TopologyKey()}
	members := s.pd.Group(d.key).Servers(tidbapi.PD)
	upIn := map[string]map[string]int{cluster.TopologyKey(): {}, corev1.LabelTopologyZone: {}}
	for _, member := range members {
		if o.members++; member.Up {
			o.up++
			for key, counts := range upIn {
				if domain := d.domainOf(member.Pod, key); domain != "" {
					counts[domain]++
				}
			}
		}
	}
	if o.keys[0] != corev1.LabelTopologyZone && len(upIn[corev1.LabelTopologyZone]) > 0 {
		o.keys = append(o.keys, corev1.LabelTopologyZone)
	}
	for _, key := range o.keys {
		for _, domain := range slices.Sorted(maps.Keys(upIn[key])) {
			if !tidbapi.Majority(o.up-upIn[key][domain], o.members) {
				o.fatal[key] = append(o.fatal[key], domain)
			}
		}
	}
	return o
}

// ruleOff lists the components of a cluster that the HA rule could place, and does not.
func (s *system) ruleOff(cluster *tidbapi.TidbCluster) []string {
	var off []string
	for _, component := range []tidbapi.Component{tidbapi.PD, tidbapi.TiKV} {
		if cluster.SpecOf(component) != nil && (s.rule.Off() || !cluster.UsesHARule(component)) {
			off = append(off, string(component))
		}
	}
	return off
}

func (s *system) clusterTable(outcomes []outcome) record.Table {
	table := record.Table{Name: "tidb-clusters", Title: "TidbClusters", Columns: []string{
		"tidbCluster", "haRule", "quorum", "membersUp", "members", "secondsWithoutQuorum", "survivesAnyDomain", "failovers", "storesDown", "domainsDown",
	}}
	for _, o := range outcomes {
		rule := "on"
		if off := s.ruleOff(o.cluster); len(off) > 0 {
			rule = "off for " + strings.Join(off, " and ")
		}
		var survives record.Value
		if o.cluster.Spec.PD != nil {
			survives = record.Bool(o.quorum.Value() && len(o.fatal[o.keys[0]]) == 0)
		}
		table.Add(record.Text(o.key.String()), record.Text(rule), record.Bool(o.quorum.Value()), record.Int(o.up), record.Int(o.members),
			record.Float(o.seconds), survives, record.Int(o.failovers.Value()), record.Int(o.storesDown.Value()), record.Int(o.domainsDown.Value()))
	}
	return table
}

func (s *system) placementTable(outcomes []outcome) record.Table {
	table := record.Table{Name: "tidb-placement", Title: "Pods by domain", Columns: []string{"tidbCluster", "domain", "pd", "tikv", "tidb", "tiflash", "serving"}}
	for _, o := range outcomes {
		counts, serving := map[string]map[tidbapi.Component]int{}, map[string]int{}
		for _, pod := range o.pods {
			domain := "(pending)"
			if node := s.nodes.Get("", pod.Spec.NodeName); node != nil {
				domain = cmp.Or(node.Labels[o.keys[0]], "(no label)")
			} else if pod.Spec.NodeName != "" {
				domain = "(node gone)"
			}
			if counts[domain] == nil {
				counts[domain] = map[tidbapi.Component]int{}
			}
			component, _ := tidbapi.ComponentOf(pod.Labels)
			if counts[domain][component]++; s.census.Serving(pod) {
				serving[domain]++
			}
		}
		for _, domain := range slices.Sorted(maps.Keys(counts)) {
			n := counts[domain]
			table.Add(record.Text(o.key.String()), record.Text(domain), record.Int(n[tidbapi.PD]), record.Int(n[tidbapi.TiKV]),
				record.Int(n[tidbapi.TiDB]), record.Int(n[tidbapi.TiFlash]), record.Int(serving[domain]))
		}
	}
	return table
}

func (s *system) stepTable() record.Table {
	table := record.Table{Name: "tidb-steps", Title: "Failover and scaling", Columns: []string{"atSeconds", "tidbCluster", "component", "step", "pod", "why"}}
	for _, step := range s.steps {
		table.Add(record.Seconds(step.at), record.Text(step.Cluster.String()), record.Text(string(step.Component)),
			record.Text(string(step.Step)), record.Text(step.Pod), record.Text(step.Message))
	}
	return table
}

func lockTable(holds []*hold) record.Table {
	table := record.Table{Name: "tidb-locks", Title: "Scheduling locks", Columns: []string{
		"tidbCluster", "holder", "fromSeconds", "heldSeconds", "released", "podsBlocked", "waitSeconds",
	}}
	for _, h := range holds {
		var waited time.Duration
		for _, since := range h.blocked {
			waited += h.until - since
		}
		table.Add(record.Text(h.Cluster.String()), record.Text(h.holder), record.Seconds(h.since),
			record.Seconds(h.until-h.since), record.Bool(h.released), record.Int(len(h.blocked)), record.Seconds(waited))
	}
	return table
}
