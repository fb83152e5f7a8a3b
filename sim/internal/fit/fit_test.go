package fit_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/record"
)

func try(t *testing.T, text string, options sim.Options, candidate sim.Candidate) (*record.Fit, error) {
	t.Helper()
	doc, err := scenarios.Parse("scenario.yaml", []byte(text))
	require.NoError(t, err)
	scenario, err := doc.Scenario()
	require.NoError(t, err)
	return sim.Fit(t.Context(), scenario, options, candidate)
}

func cluster(nodes int) string {
	return fmt.Sprintf("duration: 1h\nnodePools: [{name: a, allocatable: {cpu: 4, memory: 16Gi}, count: %d}]\n", nodes)
}

func pod(spec string) sim.Candidate {
	return sim.Candidate{Text: []byte("{apiVersion: v1, kind: Pod, metadata: {name: p, labels: {app: p}}, spec: {" + spec + "}}")}
}

func container(name, cpu, more string) string {
	return fmt.Sprintf("{name: %s, image: i, resources: {requests: {cpu: %s}}, %s}", name, cpu, more)
}

// As reported in project-codeflare/mcad#42, a count that leaves init containers out is too high.
func TestPodSizeCountsInitContainersSidecarsAndOverhead(t *testing.T) {
	sidecar, setup := container("sidecar", "200m", "restartPolicy: Always"), container("setup", "1000m", "")
	for initContainers, want := range map[string]struct {
		cpu   string
		count int
	}{sidecar + ", " + setup: {"1450m", 2}, setup + ", " + sidecar: {"1250m", 3}} {
		fit, err := try(t, cluster(1), sim.Options{},
			pod("overhead: {cpu: 250m}, initContainers: ["+initContainers+"], containers: ["+container("app", "500m", "")+"]"))
		require.NoError(t, err)
		assert.Equal(t, want.cpu, fit.Requests["cpu"])
		assert.Equal(t, want.count, fit.Count)
		assert.Equal(t, []record.FitNode{{Name: "a-0", Pool: "a", Zone: fit.Nodes[0].Zone, Count: want.count}}, fit.Nodes)
		assert.Contains(t, fit.Message, "0/1 nodes are available: 1 Insufficient cpu.")
	}
}

func TestCopiesStandInEachOthersWay(t *testing.T) {
	fit, err := try(t, cluster(3), sim.Options{}, pod("containers: ["+container("app", "1m", "")+`], affinity: {podAntiAffinity: {
  requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: p}}}]}}`))
	require.NoError(t, err)
	assert.Equal(t, 3, fit.Count)
	assert.Contains(t, fit.Message, "anti-affinity")
}

func TestNothingIsPreempted(t *testing.T) {
	fit, err := try(t, cluster(1)+"workloads: [{name: low, cpu: 3}]", sim.Options{},
		pod("priorityClassName: system-node-critical, containers: ["+container("app", "1", "")+"]"))
	require.NoError(t, err)
	assert.Equal(t, 1, fit.Count)
}

func TestWorkloadTemplateAtATime(t *testing.T) {
	scenario := cluster(2) + "workloads: [{name: web, cpu: 1, replicas: 3}]\nevents: [{at: 10m, scale: {workload: web, replicas: 7}}]"
	for at, want := range map[time.Duration]int{time.Minute: 5, time.Hour: 1} {
		fit, err := try(t, scenario, sim.Options{Until: &at}, sim.Candidate{Workload: "web"})
		require.NoError(t, err)
		assert.Equal(t, want, fit.Count)
		assert.Equal(t, "Deployment/default/web", fit.Pod)
	}
}

func TestFileWithSeveralTemplates(t *testing.T) {
	const job = "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {template: {spec: {containers: [%s], priorityClassName: absent,\n" +
		"  volumes: [{name: v, persistentVolumeClaim: {claimName: absent}}]}}}}\n"
	text := fmt.Appendf(nil, job+job, "small", container("c", "1", ""), "large", container("c", "2", ""))
	_, err := try(t, cluster(1), sim.Options{}, sim.Candidate{Text: text})
	require.ErrorContains(t, err, "pick one with --workload")
	fit, err := try(t, cluster(1), sim.Options{}, sim.Candidate{Text: text, Workload: "large"})
	require.NoError(t, err)
	assert.Equal(t, 2, fit.Count, fit.Message)
}
