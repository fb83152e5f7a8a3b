package tidbapi_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

func decode(t *testing.T, text string) *tidbapi.TidbCluster {
	cluster := &tidbapi.TidbCluster{}
	require.NoError(t, json.Unmarshal([]byte(text), cluster))
	return cluster
}

func TestFieldsThatAreNotModelledSurviveAChange(t *testing.T) {
	const written = `{"metadata": {"name": "db"},
		"spec": {"timezone": "UTC", "ticdc": {"replicas": 2}, "pd": {"replicas": 3, "requests": {"cpu": 0.5}, "service": {"port": 1}}},
		"status": {"clusterID": "7", "pd": {"members": {"db-pd-0": {"name": "db-pd-0", "health": true, "clientURL": "http://pd"}}}}}`
	original := decode(t, written)
	changed := original.DeepCopy()
	changed.Spec.PD.Replicas = 5
	changed.Status.PD.Members["db-pd-0"] = tidbapi.Member{Name: "db-pd-0"}

	text, err := json.Marshal(changed)
	require.NoError(t, err)
	assert.JSONEq(t, strings.NewReplacer(`"replicas": 3`, `"replicas": 5`, "true", "false").Replace(written), string(text))
	text, err = json.Marshal(original)
	require.NoError(t, err)
	assert.JSONEq(t, written, string(text))
}

func TestOrdinalsSkipSlots(t *testing.T) {
	assert.Equal(t, []int{0, 2, 3}, tidbapi.Ordinals(3, []int{1}))
	assert.Equal(t, []int{0, 1, 2}, tidbapi.Ordinals(3, []int{7}))
}

func TestDesiredReplicas(t *testing.T) {
	cluster := decode(t, `{"spec": {"pd": {"replicas": 3}, "tikv": {"replicas": 3}}, "status": {
		"pd": {"failureMembers": {"a": {"memberDeleted": true}, "b": {}}},
		"tikv": {"volReplaceInProgress": true, "failureStores": {"1": {}, "2": {}}}}}`)
	assert.Equal(t, 3+1, cluster.DesiredReplicas(tidbapi.PD))
	assert.Equal(t, 3+2+1, cluster.DesiredReplicas(tidbapi.TiKV))
	assert.Zero(t, cluster.DesiredReplicas(tidbapi.TiDB))
}

func TestAPodsClusterIsNotItsInstanceLabel(t *testing.T) {
	cluster := decode(t, `{"metadata": {"name": "my-pd", "labels": {"app.kubernetes.io/instance": "release"}}}`)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "my-pd-pd-1", GenerateName: "my-pd-pd-", Labels: cluster.Selector(tidbapi.PD)}}
	key, component, ok := tidbapi.ClusterOf(pod)
	require.True(t, ok)
	assert.Equal(t, "my-pd", key.Name)
	assert.Equal(t, tidbapi.PD, component)
}

func TestPDConfigIsTOMLOrAnObject(t *testing.T) {
	for _, config := range []string{
		`"[replication]\n max-replicas = 5\n[schedule]\n max-store-down-time = '10m'"`,
		`{"replication": {"max-replicas": 5}, "schedule": {"max-store-down-time": "10m"}}`,
	} {
		got, err := decode(t, `{"spec": {"pd": {"config": `+config+`}}}`).PDConfig()
		require.NoError(t, err)
		assert.Equal(t, tidbapi.PDConfig{MaxReplicas: 5, MaxStoreDownTime: 10 * time.Minute}, got)
	}
}

func TestLossCostsQuorum(t *testing.T) {
	for _, c := range []struct {
		// states has a letter a server: Up, Down, or x for Disconnected. The first is lost.
		states   string
		pd, tikv bool
	}{
		{"U", true, true},
		{"UU", true, true},
		{"UUU", false, false},
		{"UUx", true, true},
		{"xUU", false, false},
		{"UUD", true, true},
		{"UUUD", true, false},
		{"UUUUx", false, true},
	} {
		status := tidbapi.ComponentStatus{Synced: true, Members: map[string]tidbapi.Member{}, Stores: map[string]tidbapi.Store{}}
		for i, letter := range c.states {
			pod := strconv.Itoa(i)
			status.Members[pod] = tidbapi.Member{Name: pod, Health: letter == 'U'}
			status.Stores[pod] = tidbapi.Store{PodName: pod, State: map[rune]tidbapi.StoreState{'U': tidbapi.Up, 'D': tidbapi.Down, 'x': tidbapi.Disconnected}[letter]}
		}
		cluster := tidbapi.TidbCluster{Status: tidbapi.Status{PD: status, TiKV: status}}
		assert.Equal(t, c.pd, cluster.LossCostsQuorum(tidbapi.PD, "0"), "PD at %s", c.states)
		assert.Equal(t, c.tikv, cluster.LossCostsQuorum(tidbapi.TiKV, "0"), "TiKV at %s", c.states)
	}
}
