package starter_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/starter"
)

func node(name, labels, memory string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {%s}}, status: {allocatable: {cpu: 4, memory: %s}}}\n", name, labels, memory)
}

// imported reads the starter for a dump, with its suggested events switched on.
func imported(t *testing.T, dump string) *scenarios.Scenario {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my dump, #1.yaml")
	require.NoError(t, os.WriteFile(path, []byte(dump), 0o644))
	var text bytes.Buffer
	require.NoError(t, starter.Write(&text, apiserver.NewScheme(), []string{path}))
	doc, err := scenarios.Parse("starter.yaml", []byte(strings.ReplaceAll(text.String(), "\n# - ", "\n  - ")))
	require.NoError(t, err)
	scenario, err := doc.Scenario()
	require.NoError(t, err)
	require.Equal(t, path, scenario.Manifests[0].Resolved)
	return scenario
}

func TestPoolsByLabelThenByShape(t *testing.T) {
	scenario := imported(t, node("g1", "cloud.google.com/gke-nodepool: Web_Pool, topology.kubernetes.io/zone: a", "16Gi")+
		node("g2", "cloud.google.com/gke-nodepool: Web_Pool", "32Gi")+
		node("e1", "eks.amazonaws.com/nodegroup: web-pool", "16Gi")+
		node("k1", `karpenter.sh/nodepool: "007"`, "16Gi")+
		node("z1", "kubernetes.azure.com/agentpool: system", "16Gi")+
		node("m1", `node-role.kubernetes.io/control-plane: ""`, "16Gi")+
		node("t1", "node.kubernetes.io/instance-type: m5.xlarge", "16Gi")+
		node("s1", "", "16Gi")+node("s2", "", "16380Mi"))
	adopts := map[string]string{}
	for _, pool := range scenario.NodePools {
		adopts[pool.Name] = fmt.Sprint(pool.Adopt.Labels, pool.Adopt.Names)
	}
	assert.Equal(t, map[string]string{
		"web-pool":        "map[eks.amazonaws.com/nodegroup:web-pool] []",
		"web-pool-2":      "map[cloud.google.com/gke-nodepool:Web_Pool] []",
		"007":             "map[karpenter.sh/nodepool:007] []",
		"system":          "map[kubernetes.azure.com/agentpool:system] []",
		"control-plane":   "map[node-role.kubernetes.io/control-plane:] []",
		"m5-xlarge":       "map[node.kubernetes.io/instance-type:m5.xlarge] []",
		"nodes-4cpu-16gi": "map[] [s1 s2]",
	}, adopts)
	assert.Equal(t, "a", scenario.Events[1].FailZone.Zone)
}

func TestManifestsWithoutNodesGetAPool(t *testing.T) {
	scenario := imported(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}")
	assert.Equal(t, 3, *scenario.NodePools[0].Count)
	assert.Equal(t, "default/web", scenario.Events[1].Scale.Workload)
}
