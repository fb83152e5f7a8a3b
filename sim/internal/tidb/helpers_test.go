package tidb_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/record"
)

// pools has a pool for each of four zones, so that a node's name begins with its zone. The last is empty.
const pools = `
nodePools:
  - {name: a, machineType: n2-standard-8, zones: [a], count: 2}
  - {name: b, machineType: n2-standard-8, zones: [b], count: 2}
  - {name: c, machineType: n2-standard-8, zones: [c], count: 2}
  - {name: d, machineType: n2-standard-8, zones: [d], count: 0}
`

// manifest is the TidbCluster db, under the HA rule by zone, in flow style.
func manifest(spec string, annotations ...string) string {
	return fmt.Sprintf(`{apiVersion: pingcap.com/v1alpha1, kind: TidbCluster, metadata: {name: db, annotations: {%s}}, spec: {schedulerName: tidb-scheduler, %s}}`,
		strings.Join(append(annotations, "pingcap.com/ha-topology-key: topology.kubernetes.io/zone"), ", "), spec)
}

func scenario(duration, cluster string, events ...string) string {
	return fmt.Sprintf("duration: %s%sobjects: [%s]\nevents: [%s]\n", duration, pools, cluster, strings.Join(events, ", "))
}

func apply(at, cluster string) string {
	return fmt.Sprintf("{at: %s, apply: {objects: [%s]}}", at, cluster)
}

func scale(at, component string, replicas int) string {
	return fmt.Sprintf("{at: %s, scale: {workload: default/db-%s, replicas: %d}}", at, component, replicas)
}

func figure(r *runtest.Result, name string) int { return r.Int("tidb", "default/db", name) }

func clusterOf(t *testing.T, r *runtest.Result) *tidbapi.TidbCluster {
	clusters := runtest.Objects[*tidbapi.TidbCluster](r, "")
	require.Len(t, clusters, 1)
	return clusters[0]
}

func podsOf(r *runtest.Result, component tidbapi.Component) []*corev1.Pod {
	return slices.DeleteFunc(runtest.Objects[*corev1.Pod](r, ""), func(pod *corev1.Pod) bool {
		return pod.Labels[tidbapi.ComponentLabel] != string(component)
	})
}

func ordinalsOf(r *runtest.Result, component tidbapi.Component) (ordinals []int) {
	for _, pod := range podsOf(r, component) {
		ordinals = append(ordinals, tidbapi.Ordinal(pod.Name))
	}
	return ordinals
}

func claimNamed(r *runtest.Result, name string) *corev1.PersistentVolumeClaim {
	for _, claim := range runtest.Objects[*corev1.PersistentVolumeClaim](r, "") {
		if claim.Name == name {
			return claim
		}
	}
	return nil
}

// refusals joins the messages of the pods that have no node.
func refusals(r *runtest.Result) string {
	var messages []string
	for _, pod := range runtest.Objects[*corev1.Pod](r, "") {
		for _, condition := range pod.Status.Conditions {
			if pod.Spec.NodeName == "" && condition.Type == corev1.PodScheduled {
				messages = append(messages, condition.Message)
			}
		}
	}
	return strings.Join(messages, "\n")
}

// times lists when the operator took a step.
func times(r *runtest.Result, step string) (at []time.Duration) {
	for _, entry := range r.OfKind(record.Kind("tidb." + step)) {
		at = append(at, entry.At)
	}
	return at
}

func findings(r *runtest.Result) string { return strings.Join(r.Section("tidb").Findings, "\n") }
