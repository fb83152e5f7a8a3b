package tidb_test

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
)

// dump writes the run's final objects as another operator would have left them, a
// line each, less the lines that match omit. It returns a scenario that loads them.
func dump(t *testing.T, r *runtest.Result, omit string, replacements ...string) string {
	var snapshot bytes.Buffer
	require.NoError(t, r.WriteSnapshot(&snapshot, "", true))
	lines := strings.Split(strings.TrimSpace(snapshot.String()), "\n")
	lines = slices.DeleteFunc(lines[1:len(lines)-1], func(line string) bool { return omit != "" && regexp.MustCompile(omit).MatchString(line) })
	text := strings.TrimSuffix(strings.Join(lines, "\n"), ",")
	text = strings.NewReplacer(append(replacements, "fleetsim.io/template-hash", "example.com/other")...).Replace(text)
	path := runtest.File(t, "dump.json", `{"apiVersion": "v1", "kind": "List", "items": [`+text+"]}")
	return fmt.Sprintf("duration: 2h\nmanifests: [%q]\n", path)
}

func whereabouts(r *runtest.Result) map[string]string {
	where := map[string]string{}
	for _, pod := range runtest.Objects[*corev1.Pod](r, "") {
		where[pod.Name] = string(pod.UID) + " on " + pod.Spec.NodeName
	}
	return where
}

const whole = "pd: {replicas: 3}, tikv: {replicas: 3}, tidb: {replicas: 2}"

func TestADumpStaysAsItIs(t *testing.T) {
	healthy := runtest.Run(t, scenario("10m", manifest(whole)))
	failedOver := runtest.Run(t, scenario("1h", manifest(whole), "{at: 5m, failZone: {zone: c}}"))
	slots := runtest.Run(t, scenario("10m", manifest(whole, `tikv.tidb.pingcap.com/delete-slots: "[1]"`)))
	for name, c := range map[string]struct {
		before *runtest.Result
		text   string
	}{
		"whole":                {healthy, dump(t, healthy, "")},
		"without sets":         {healthy, dump(t, healthy, `^\{"kind":"StatefulSet"`)},
		"without volumes":      {healthy, dump(t, healthy, `^\{"kind":"PersistentVolume`)},
		"mid-failover":         {failedOver, dump(t, failedOver, "")},
		"Advanced StatefulSet": {slots, dump(t, slots, "", `"apps/v1"`, `"apps.pingcap.com/v1"`)},
	} {
		t.Run(name, func(t *testing.T) {
			after := runtest.Run(t, c.text)
			assert.Equal(t, whereabouts(c.before), whereabouts(after))
			assert.Zero(t, figure(after, "failovers"))
			assert.Zero(t, figure(after, "secondsWithoutQuorum"))
			assert.Equal(t, figure(c.before, "storesDown"), figure(after, "storesDown"))
			assert.Equal(t, figure(c.before, "domainsDown"), figure(after, "domainsDown"))
			was, is := clusterOf(t, c.before).Status, clusterOf(t, after).Status
			assert.Len(t, is.PD.FailureMembers, len(was.PD.FailureMembers))
			assert.Len(t, is.TiKV.FailureStores, len(was.TiKV.FailureStores))
			for id, store := range was.TiKV.Stores {
				assert.Equal(t, store.State, is.TiKV.Stores[id].State)
				assert.True(t, store.LastTransitionTime.Time.Equal(is.TiKV.Stores[id].LastTransitionTime.Time))
			}
		})
	}
}

func TestADumpGoesOnWhereItWas(t *testing.T) {
	before := runtest.Run(t, scenario("37m", manifest("pd: {replicas: 3, maxFailoverCount: 0}, tikv: {replicas: 3}"), "{at: 5m, failZone: {zone: c}}"))
	after := runtest.Run(t, dump(t, before, ""))
	// The dump's newest time is when the store went Down.
	assertWithin(t, times(after, "failover"), 5*time.Minute, 30*time.Second)
	assert.Equal(t, []int{0, 1, 2, 3}, ordinalsOf(after, tidbapi.TiKV))
}

func TestADumpedClusterCanBeScaledAndUpgraded(t *testing.T) {
	before := runtest.Run(t, scenario("10m", manifest(whole)))
	after := runtest.Run(t, dump(t, before, "")+"events: ["+apply("1m", manifest("version: v9, "+whole))+", "+scale("30m", "tikv", 4)+"]")
	assert.Equal(t, 9, after.Int("pods", "running"))
	assert.Equal(t, "pingcap/tikv:v9", podsOf(after, tidbapi.TiKV)[0].Spec.Containers[0].Image)
}

func TestADumpWithoutItsTidbClusterSaysSo(t *testing.T) {
	before := runtest.Run(t, scenario("10m", manifest(whole)))
	after := runtest.Run(t, dump(t, before, `^\{"apiVersion":"pingcap|^\{"kind":"TidbCluster"`)+
		"controllers: {haPlacement: {}}\nevents: [{at: 1m, delete: {kind: Pod, name: db-pd-0}}]")
	assert.Contains(t, after.Warnings(), "add tidbclusters to the dump")
	assert.Equal(t, 8, after.Int("pods", "running"))
}
