package scheduling_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/scenarios/sharedtest"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
	"github.com/fleetsim/fleetsim/sim/record"
)

const fourNodes = `
duration: 10m
nodePools: [{name: p, count: 4, zones: [a], allocatable: {cpu: 4, memory: 16Gi, pods: 110}, hourlyUSD: 1}]
`

func nodesUsed(r *runtest.Result) int { return len(r.PodsByNode()) }

func TestRealConfigurationFiles(t *testing.T) {
	config := func(name string) string {
		files, err := filepath.Glob(filepath.Join(sharedtest.Path(t, "data/manifests/scheduler/"+name), "*.yaml"))
		require.NoError(t, err)
		return "controllers.scheduler.config=" + files[0]
	}
	jobs := fourNodes + `workloads: [{name: w, kind: Job, copies: 4, cpu: 1, memory: 1Gi, podSpec: {schedulerName: bin-packing-scheduler}}]`
	packed := runtest.Run(t, jobs, config("bin-packing"))
	assert.Equal(t, 1, nodesUsed(packed))
	assert.Empty(t, packed.Report.Assumed)

	spread := runtest.Run(t, jobs, config("kwok"))
	assert.Equal(t, 4, nodesUsed(spread))
	require.Len(t, spread.Report.Assumed, 1)
	assert.Contains(t, spread.Report.Assumed[0].What, "bin-packing-scheduler")
	assert.Equal(t, runtest.Run(t, jobs).Report.Digest, spread.Report.Digest)

	_, err := runtest.Try(t, jobs, config("coscheduling"))
	require.ErrorContains(t, err, `:12: unknown scheduler plugin "Coscheduling"`)
}

const header = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"

func withConfig(t *testing.T, text string) string {
	file := runtest.File(t, "config.yaml", text)
	return "controllers.scheduler.config=" + file
}

func TestBadConfigurationsNameTheLineAndCause(t *testing.T) {
	args := func(plugin, args string) string {
		return fmt.Sprintf("%sprofiles:\n- pluginConfig:\n  - {name: %s, args: %s}", header, plugin, args)
	}
	for text, want := range map[string]string{
		"":                      ":1: nothing here has kind: KubeSchedulerConfiguration",
		header + "profile: []":  `:3: unknown key "profile"; did you mean "profiles"?`,
		header + "profiles: [{": ":3: not valid YAML",
		"apiVersion: kubescheduler.config.k8s.io/v1beta3\nkind: KubeSchedulerConfiguration":          `:1: unknown apiVersion`,
		header + "profiles:\n- plugins: {scores: {}}":                                                `:4: unknown extension point "scores"`,
		header + "profiles:\n- plugins: {score: {disabled: [{name: ImageLocalty}]}}":                 `did you mean "ImageLocality"?`,
		header + "profiles:\n- plugins: {multiPoint: {disabled: [{name: '*'}]}}":                     "would not start",
		header + "profiles: [{schedulerName: a}, {schedulerName: a}]":                                "a schedulerName of its own",
		header + "podInitialBackoffSeconds: 0":                                                       "at least 1",
		args("NodeResourcesFit", "{scoringStrategy: {type: Most}}"):                                  `:5: NodeResourcesFit: unknown scoringStrategy type "Most"`,
		args("NodeResourcesFit", "{scoringStrategy: {type: RequestedToCapacityRatio}}"):              "needs a shape",
		args("PodTopologySpread", "{defaultConstraints: [{maxSkew: 1}]}"):                            "need defaultingType: List",
		"kind: ConfigMap\ndata:\n  config: |\n    kind: KubeSchedulerConfiguration\n    profils: []": `:5: unknown key "profils"`,
	} {
		_, err := runtest.Try(t, fourNodes, withConfig(t, text))
		require.ErrorContains(t, err, want, text)
	}
}

func TestSettingsThatAreNotSimulatedAreListed(t *testing.T) {
	r := runtest.Run(t, fourNodes, withConfig(t, header+"percentageOfNodesToScore: 30\nextenders: [{filterVerb: filter}]"))
	require.Len(t, r.Report.Ignored, 2)
	assert.Equal(t, "KubeSchedulerConfiguration field extenders", r.Report.Ignored[0].What)
	assert.Equal(t, "KubeSchedulerConfiguration field percentageOfNodesToScore", r.Report.Ignored[1].What)
}

func TestAnIgnoredResourceNeedNotBeOnTheNode(t *testing.T) {
	scenario := fourNodes + `objects: [{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i, resources: {limits: {example.com/seat: 1}}}]}}]`
	assert.Equal(t, 1, runtest.Run(t, scenario).Int("pods", "pending"))
	ignoring := withConfig(t, header+"profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {ignoredResourceGroups: [example.com]}}]}]")
	assert.Equal(t, 1, runtest.Run(t, scenario, ignoring).Int("pods", "running"))
}

func TestARefusalIsRecordedOnceWithTheClosestNodes(t *testing.T) {
	r := runtest.Run(t, fourNodes+`
workloads: [{name: huge, replicas: 1, cpu: 4500m, memory: 1Gi}]`, "duration=1h")
	refusals := r.OfKind("scheduler.refused")
	require.Len(t, refusals, 1)
	assert.Contains(t, refusals[0].Message, "p-0: Insufficient cpu (short by 500m); p-1: ")
}

// Overcommitting a node or losing a pod would break an invariant.
func TestEveryPodIsPlacedDespiteLagFaultsAndRestarts(t *testing.T) {
	const scenario = fourNodes + `
backends: {kubernetes: {cacheLag: 3s}}
objects:
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 10}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 0
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec: {priorityClassName: high, containers: [{name: c, image: db, resources: {requests: {cpu: 2}}}]}
      volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
workloads: [{name: web, replicas: 0, cpu: 1, memory: 1Gi}]
events:
  - {at: 1s, apiFault: {backend: kubernetes, errorRate: 0.15, for: 5m}}
  - {at: 2s, scale: {workload: web, replicas: 20}}
  - {at: 6s, every: 23s, until: 5m, restartController: {name: scheduler}}
  - {at: 90s, scale: {workload: db, replicas: 4}}
expect:
  - {that: 'workloads["default/db"].ready == 4 && workloads["default/web"].ready == 8 && pods.pending == 12'}
`
	for seed := range 10 {
		r := runtest.Run(t, scenario, fmt.Sprint("seed=", seed))
		assert.GreaterOrEqual(t, r.Int("evictions", "byCause", "preemption"), 8)
		assert.Equal(t, record.Ref("pod/default/db-"), r.OfKind("scheduler.preempting")[0].Cause[:15])
	}
}

func TestTimeZeroSettlesWithPodsThatWaitForEachOther(t *testing.T) {
	runtest.Run(t, fourNodes+`
workloads:
  - name: sidekick
    replicas: 3
    podSpec:
      affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: the-hero}}}]}}
  - {name: the-hero, replicas: 1, cpu: 1}
expect: [{that: initial.pods.running == 4}]`)
}

func TestDaemonsGetANewNodeBeforePendingPodsFillIt(t *testing.T) {
	runtest.Run(t, fourNodes+`
workloads: [{name: app, replicas: 40, cpu: 1}, {name: daemon, kind: DaemonSet, cpu: 500m}]
events: [{at: 1m, addNodes: {pool: p, count: 3}}]
expect: [{that: 'workloads["default/daemon"].ready == 7 && workloads["default/app"].ready == 21'}]`)
}
