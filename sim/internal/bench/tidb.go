package main

import (
	"fmt"
	"strings"
)

func init() { benchmarks["tidb"] = benchTiDB }

// benchTiDB places many TidbClusters under the HA rule, fails a tenth of the nodes
// for long enough that PD and TiKV fail over, and lets them recover.
func benchTiDB(b *bench) error {
	small, _, err := b.scenario("tidb-50", tidbScenario(50))
	if err != nil {
		return err
	}
	large, _, err := b.scenario("tidb-500", tidbScenario(500))
	if err != nil {
		return err
	}
	b.atMost("500 TidbClusters on 1,000 nodes against 50 on 100", large.cpu, small.cpu, 12)
	return b.growthUnderPlainGC("tidb-50", "tidb-500")
}

func tidbScenario(clusters int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `duration: 2h
nodePools:
  - {name: db, machineType: n2-standard-8, zones: [us-central1-a, us-central1-b, us-central1-c], count: %d}
events:
  - {at: 10m, failNodes: {zone: us-central1-a, count: 30%%, for: 1h}}
expect:
  - {at: 5m, that: pods.running == %d}
  - {at: 1h, that: 'tidb.exists(key, tidb[key].failovers > 0)'}
  - {forEach: tidb, that: it.secondsWithoutQuorum == 0 && it.storesDown == 0}
objects:
`, 2*clusters, 8*clusters)
	for i := range clusters {
		// Half spread over zones, and half over hosts, of which there are as many as nodes.
		key, pin := "topology.kubernetes.io/zone", ""
		if i%2 == 1 {
			key, pin = "kubernetes.io/hostname", "\n      topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone}]"
		}
		fmt.Fprintf(&text, `  - apiVersion: pingcap.com/v1alpha1
    kind: TidbCluster
    metadata: {name: db-%d, annotations: {pingcap.com/ha-topology-key: %s}}
    spec:
      schedulerName: tidb-scheduler%s
      pd: {replicas: 3, requests: {cpu: 500m, memory: 1Gi, storage: 10Gi}}
      tikv: {replicas: 3, recoverFailover: true, requests: {cpu: 2, memory: 8Gi, storage: 100Gi}}
      tidb: {replicas: 2, requests: {cpu: 1, memory: 2Gi}}
`, i, key, pin)
	}
	return text.String()
}
