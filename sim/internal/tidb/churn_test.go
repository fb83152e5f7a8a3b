package tidb_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/record"
)

// plan is random scaling under random churn, which stops an hour before the end.
type plan struct {
	Replicas map[string]int
	Scalings []scaling
	Churn    string
	Seed     int
}

type scaling struct {
	Component string
	Replicas  int
}

const scalingGap = 17 * time.Minute

var plans = rapid.Custom(func(t *rapid.T) plan {
	replicas := rapid.IntRange(3, 8)
	return plan{
		Replicas: map[string]int{"pd": replicas.Draw(t, "pd"), "tikv": replicas.Draw(t, "tikv")},
		Scalings: rapid.SliceOfN(rapid.Custom(func(t *rapid.T) scaling {
			return scaling{rapid.SampledFrom([]string{"pd", "tikv"}).Draw(t, "component"), replicas.Draw(t, "replicas")}
		}), 4, 10).Draw(t, "scalings"),
		Churn: rapid.SampledFrom([]string{"fail, downFor: 45m", "fail, downFor: 8m", "preempt", "remove"}).Draw(t, "churn"),
		Seed:  rapid.IntRange(1, 1000).Draw(t, "seed"),
	}
})

func (p plan) text() string {
	events := []string{
		"{at: 1m, until: 3h, churn: {kind: " + p.Churn + ", lifetime: {exponential: 4h}}}",
		"{at: 40m, every: 1h, until: 3h, addNodes: {pool: d, count: 1}}",
		"{at: 25m, every: 35m, until: 3h, drainNodes: {count: 1, for: 3m}}",
	}
	for i, s := range p.Scalings {
		events = append(events, fmt.Sprintf("{name: scaling-%d, %s", i, scale((time.Duration(i+1) * scalingGap).String(), s.Component, s.Replicas)[1:]))
	}
	spec := fmt.Sprintf("pd: {replicas: %d, requests: {cpu: 1}}, tikv: {replicas: %d, recoverFailover: true, requests: {cpu: 2}}", p.Replicas["pd"], p.Replicas["tikv"])
	return scenario("4h", manifest(spec), events...) + fmt.Sprintf("seed: %d", p.Seed)
}

// capChecker follows one component through the record, and knows nothing of the plugin.
type capChecker struct {
	component string
	spec      int
	nodes     map[string]string // of placed pods; a name starts with its zone
	failed    map[string]bool   // true once it has a replacement
	hasDisk   map[string]bool
	checked   int
}

func (c *capChecker) see(t *testing.T, entry record.Entry) {
	pod := strings.TrimPrefix(string(entry.Subject), "pod/default/")
	switch entry.Kind {
	case "tidb.failover":
		c.failed[entry.Reason] = c.component == "tikv"
	case "tidb.memberDeleted":
		if _, failed := c.failed[entry.Reason]; failed {
			c.failed[entry.Reason], c.hasDisk[entry.Reason] = true, false
		}
	case "tidb.recovered":
		delete(c.failed, entry.Reason)
	case "tidb.scaledIn":
		c.hasDisk[entry.Reason] = false
	case record.PodDeleted, record.PodFinished:
		delete(c.nodes, pod)
	case record.NodeRemoved: // its pods linger, in no domain
		maps.DeleteFunc(c.nodes, func(_, node string) bool { return record.Node(node) == entry.Subject })
	case record.PodBound:
		zone := entry.Node[:1]
		if !c.hasDisk[pod] {
			there, limit := c.room(zone)
			assert.Less(t, there, limit, "%s was bound to %s at %v, beside %v", pod, entry.Node, entry.At, c.nodes)
			c.checked++
		}
		c.nodes[pod], c.hasDisk[pod] = entry.Node, true
	}
}

func (c *capChecker) room(zone string) (there, limit int) {
	desired := c.spec
	for _, replaced := range c.failed {
		if replaced {
			desired++
		}
	}
	counts := map[string]int{}
	for pod, node := range c.nodes {
		if _, failed := c.failed[pod]; !failed && tidbapi.Ordinal(pod) < desired {
			counts[node[:1]]++
		}
	}
	switch {
	case c.component == "pd":
		return counts[zone], max(1, (desired-1)/2)
	case len(counts) < 3:
		return counts[zone], 1
	default:
		return counts[zone], (desired + 2) / 3
	}
}

func (p plan) check(t *testing.T, entries []record.Entry) (checked int) {
	for component, replicas := range p.Replicas {
		c := &capChecker{component: component, spec: replicas, nodes: map[string]string{}, failed: map[string]bool{}, hasDisk: map[string]bool{}}
		for _, entry := range entries {
			var i int
			if _, err := fmt.Sscanf(string(entry.Subject), "event/scaling-%d", &i); err == nil && p.Scalings[i].Component == component {
				c.spec = p.Scalings[i].Replicas
			} else if entry.Workload == "default/db-"+component || entry.Kind == record.NodeRemoved {
				c.see(t, entry)
			}
		}
		checked += c.checked
	}
	return checked
}

func TestUnderChurnNoPodGoesOverTheCapOrWaitsOnTheLockForEver(t *testing.T) {
	var placements, failovers int
	for seed := range 40 {
		p := plans.Example(seed)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := runtest.Run(t, p.text())
			placements += p.check(t, r.Entries)
			failovers += figure(r, "failovers")
			assert.NotContains(t, refusals(r), "waiting for Pod")
			for _, claim := range runtest.Objects[*corev1.PersistentVolumeClaim](r, "") {
				assert.False(t, tidbapi.IsLocked(claim), claim.Name)
			}
		})
	}
	assert.Greater(t, placements, 400, "the plans place too few pods to show anything")
	assert.Greater(t, failovers, 20, "the plans fail too few over to show anything")
}
