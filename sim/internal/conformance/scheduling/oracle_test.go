//go:build conformance

package scheduling_test

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/sim/internal/realkube"
	"github.com/fleetsim/fleetsim/sim/internal/scheduling/schedtest"
)

// oracle writes down what the real kube-scheduler does with a case.
type oracle struct {
	*realkube.Cluster
	log *os.File
	// unread is the log since the latest case or step began.
	unread string
	placed []*corev1.Pod
}

func startOracle(t *testing.T) *oracle {
	cluster := realkube.ForTest(t, realkube.Options{
		APIServerFlags: []string{"--disable-admission-plugins=StorageObjectInUseProtection"},
		Scheduler: &realkube.Scheduler{Config: schedtest.Profiles, Flags: []string{
			"--vmodule=schedule_one=10,eventhandlers=3",
			// Without its backoff, a preemptor may be retried between two of its victims' deletions, and evict more.
			"--feature-gates=SchedulerPopFromBackoffQ=false",
		}},
	})
	for _, obj := range schedtest.Common() {
		require.NoError(t, schedtest.Create(t.Context(), cluster.Client, obj))
	}
	log, err := os.Open(cluster.Scheduler.LogPath)
	require.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	return &oracle{Cluster: cluster, log: log}
}

func (o *oracle) read(t *testing.T) string {
	more, err := io.ReadAll(o.log)
	require.NoError(t, err)
	o.unread += string(more)
	return o.unread
}

func eventually(within time.Duration, done func() bool) bool {
	for pause, deadline := 2*time.Millisecond, time.Now().Add(within); !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	require.True(t, eventually(time.Minute, done), "waiting for %s", what)
}

func isNode(obj schedtest.Object) bool {
	_, is := obj.Object.(*corev1.Node)
	return is
}

// record fills in the steps. It cuts the case short at a pod that gets no decision:
// kube-scheduler now and then overlooks that a victim has gone, until its retry after 5 min.
func (o *oracle) record(t *testing.T, c *schedtest.Case) {
	// Nodes come last: the log shows when they have arrived, and nothing shows it of the rest.
	nodes := slices.DeleteFunc(slices.Clone(c.Objects), func(obj schedtest.Object) bool { return !isNode(obj) })
	objects := append(slices.DeleteFunc(slices.Clone(c.Objects), isNode), nodes...)
	for _, obj := range objects {
		require.NoError(t, schedtest.Create(t.Context(), o.Client, obj.Object))
	}
	o.awaitLines(t, `"Add event for node"`, len(nodes))
	for i := range c.Steps {
		if o.recordStep(t, &c.Steps[i]); c.Steps[i].Node+c.Steps[i].Message == "" {
			c.Steps = c.Steps[:i]
			break
		}
	}
	for _, pod := range o.placed {
		require.NoError(t, client.IgnoreNotFound(o.Client.Delete(t.Context(), pod)))
	}
	for _, obj := range objects {
		require.NoError(t, o.Client.Delete(t.Context(), obj.Object))
	}
	o.placed = nil
	o.awaitLines(t, `"Delete event for node"`, len(nodes))
}

func (o *oracle) awaitLines(t *testing.T, text string, count int) {
	await(t, text, func() bool { return strings.Count(o.read(t), text) >= count })
	o.unread = ""
	time.Sleep(50 * time.Millisecond)
}

var (
	scoreLine = regexp.MustCompile(`"Plugin scored node for pod".* pod="[^/]+/([^"]+)" plugin="([^"]+)" node="([^"]+)" score=(\d+)`)
	// afterthoughts are what other plugins add to the first sentence of a refusal.
	afterthoughts = regexp.MustCompile(`\. (no new claims to deallocate|preemption:|not found$).*`)
)

func (o *oracle) recordStep(t *testing.T, step *schedtest.Step) {
	ctx, pod := t.Context(), step.Pod.DeepCopy()
	require.NoError(t, o.Client.Create(ctx, pod))
	decided := eventually(30*time.Second, func() bool {
		volumes, err := schedtest.CompleteBindings(ctx, o.Client, pod)
		require.NoError(t, err)
		step.Volumes, pod = append(step.Volumes, volumes...), &corev1.Pod{}
		require.NoError(t, o.Client.Get(ctx, client.ObjectKeyFromObject(step.Pod), pod))
		return pod.Spec.NodeName != "" || schedtest.Refusal(pod) != "" && pod.Status.NominatedNodeName == ""
	})
	if !decided {
		t.Logf("kube-scheduler neither bound nor refused %s\nstatus: %v\nlog: %s", pod.Name, &pod.Status, o.read(t))
		o.placed = append(o.placed, pod)
		return
	}
	if step.Node = pod.Spec.NodeName; step.Node == "" {
		step.Message = afterthoughts.ReplaceAllString(schedtest.Refusal(pod), ".")
		require.NoError(t, o.Client.Delete(ctx, pod))
		return
	}
	step.Evicted = o.evicted(t, pod)
	step.Scores = map[string]map[string]int64{}
	for _, line := range scoreLine.FindAllStringSubmatch(o.read(t), -1) {
		if name, plugin, node := line[1], line[2], line[3]; name == pod.Name {
			if step.Scores[node] == nil {
				step.Scores[node] = map[string]int64{}
			}
			step.Scores[node][plugin], _ = strconv.ParseInt(line[4], 10, 64)
		}
	}
	o.unread, o.placed = "", append(o.placed, pod)
	require.NoError(t, step.Start(ctx, o.Client, pod))
}

// evicted finds which of the placed pods are gone.
func (o *oracle) evicted(t *testing.T, pod *corev1.Pod) (names []string) {
	if !slices.ContainsFunc(o.placed, func(other *corev1.Pod) bool { return *other.Spec.Priority < *pod.Spec.Priority }) {
		return nil
	}
	left := &metav1.PartialObjectMetadataList{}
	left.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: "PodList"})
	require.NoError(t, o.Client.List(t.Context(), left))
	o.placed = slices.DeleteFunc(o.placed, func(other *corev1.Pod) bool {
		gone := !slices.ContainsFunc(left.Items, func(item metav1.PartialObjectMetadata) bool { return item.UID == other.UID })
		if gone {
			names = append(names, other.Name)
		}
		return gone
	})
	return names
}
