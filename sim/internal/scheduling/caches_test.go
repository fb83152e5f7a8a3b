package scheduling_test

import (
	"context"
	"flag"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/sim/internal/scheduling/schedtest"
)

var seeds = flag.Int("seeds", 15, "how many random clusters to change under the scheduler")

// churn changes a random cluster under a running scheduler.
type churn struct {
	*schedtest.Rig
	*schedtest.Generator
	t *testing.T
	// uncached makes a scheduler that has seen nothing before, and whose plugin declares no cache.
	uncached scheduler.Options
	others   []client.Object
}

// crowding is a plugin whose answers depend on a node's labels and pods, and go below zero.
func crowding(cached bool) scheduler.Factory {
	return func(context.Context, control.Env, scheduler.Host) (scheduler.Plugin, error) {
		count := func(pod *corev1.Pod, node scheduler.Node) (alike int64) {
			for other := range node.Pods() {
				if other.Labels["app"] == pod.Labels["app"] {
					alike++
				}
			}
			return alike
		}
		plugin := scheduler.Plugin{
			Name: "Crowding", Scale: scheduler.ByRange, Weight: 2,
			Applies: func(pod *corev1.Pod) bool { return pod.Labels["version"] == "1" },
			Filter: func(pod *corev1.Pod, node scheduler.Node) string {
				if count(pod, node) >= 2 && node.Object().Labels["disk"] == "hdd" {
					return "node(s) were crowded"
				}
				return ""
			},
			Score: func(pod *corev1.Pod, node scheduler.Node) int64 {
				return int64(len(node.Object().Labels)) - 7*count(pod, node) - node.Requested(corev1.ResourceCPU)/500
			},
		}
		if cached {
			plugin.CacheKey = func(pod *corev1.Pod) string { return pod.Labels["app"] }
		}
		return plugin, nil
	}
}

func TestCachedSchedulerChoosesAsAnUncachedOne(t *testing.T) {
	config := schedtest.LoadConfig(t, schedtest.Profiles)
	for seed := range uint64(*seeds) {
		g := schedtest.NewGenerator(seed)
		start := g.Case([]int{4, 9, 4, 9, 70}[seed%5], 0)
		t.Run(start.Name, func(t *testing.T) {
			c := &churn{
				Rig:       schedtest.NewRig(t, scheduler.Options{Config: config, Plugins: []scheduler.Factory{crowding(true)}}),
				Generator: g, t: t, uncached: scheduler.Options{Config: config, Plugins: []scheduler.Factory{crowding(false)}},
			}
			defer c.Kernel.Close()
			c.Add(t, schedtest.Common()...)
			for _, obj := range start.Objects {
				c.create(obj.Object)
			}
			for range 25 {
				for range 1 + g.IntN(6) {
					c.change()
				}
				c.settle()
				c.compare()
			}
		})
	}
}

func (c *churn) create(objects ...client.Object) {
	c.Add(c.t, objects...)
	for _, obj := range objects {
		if _, isNode := obj.(*corev1.Node); !isNode {
			c.others = append(c.others, obj)
		}
	}
}

func (c *churn) change() {
	ctx, pods := c.t.Context(), c.Pods.List()
	var nodes corev1.NodeList
	require.NoError(c.t, c.Client.List(ctx, &nodes))
	var err error
	switch kind := c.IntN(14); {
	case kind == 0:
		c.create(c.Node())
	case kind == 1 && len(nodes.Items) > 0:
		err = c.Client.Delete(ctx, &nodes.Items[c.IntN(len(nodes.Items))])
	case kind == 2 && len(nodes.Items) > 0:
		node := &nodes.Items[c.IntN(len(nodes.Items))]
		c.Relabel(node)
		err = c.Client.Update(ctx, node)
	case kind <= 4 && len(pods) > 0:
		err = c.Client.Delete(ctx, pods[c.IntN(len(pods))], client.GracePeriodSeconds(30*c.Int64N(2)))
	case kind == 5 && len(pods) > 0:
		pod := pods[c.IntN(len(pods))].DeepCopy()
		pod.Labels = c.Labels()
		err = c.Client.Update(ctx, pod)
	case kind == 6:
		c.create(append(c.Storage(), c.Group())...)
	case kind == 7:
		err = c.Client.Delete(ctx, c.others[c.IntN(len(c.others))])
	case kind == 8:
		namespace := &corev1.Namespace{}
		require.NoError(c.t, c.Client.Get(ctx, client.ObjectKey{Name: "lab"}, namespace))
		namespace.Labels["team"] = []string{"red", "blue"}[c.IntN(2)]
		err = c.Client.Update(ctx, namespace)
	default:
		pod := c.Pod()
		for range 1 + c.IntN(3) {
			c.Add(c.t, pod)
			pod.Name += "x"
		}
	}
	require.NoError(c.t, client.IgnoreNotFound(err))
}

// settle lets backoffs run out, which takes far less than the retry that needs no event.
func (c *churn) settle() {
	for revision := uint64(math.MaxUint64); revision != c.Pods.Revision(); {
		revision = c.Pods.Revision()
		for range 2 {
			for _, pod := range c.Pods.List() {
				_, err := schedtest.CompleteBindings(c.t.Context(), c.Client, pod)
				require.NoError(c.t, client.IgnoreAlreadyExists(client.IgnoreNotFound(err)))
			}
			c.Run(c.t, 11*time.Second)
		}
		if revision == c.Pods.Revision() {
			c.deleteHalfBound()
		}
	}
}

// deleteHalfBound removes the pods that hold a node while they wait for a volume that
// has been deleted. A new scheduler could not know of them.
func (c *churn) deleteHalfBound() {
	var stuck []*corev1.Pod
	require.NoError(c.t, c.Scheduler.Try(c.t.Context(), func(trial scheduler.Trial) {
		for _, pod := range c.Pods.List() {
			if pod.Spec.NodeName == "" && len(pod.Spec.Volumes) > 0 && maps.Collect(trial.Placed(pod.Namespace, pod.Labels))[pod] != "" {
				stuck = append(stuck, pod)
			}
		}
	}))
	for _, pod := range stuck {
		require.NoError(c.t, c.Client.Delete(c.t.Context(), pod))
	}
}

func (c *churn) compare() {
	ctx, stop := context.WithCancel(c.t.Context())
	defer stop()
	fresh := func() *scheduler.Scheduler {
		s, err := scheduler.New(ctx, c.Env, c.uncached)
		require.NoError(c.t, err)
		return s
	}
	c.tryAndRollBack()
	for range 2 {
		pod := c.Pod()
		if pods := c.Pods.List(); len(pods) > 0 && c.IntN(2) == 0 {
			pod = pods[c.IntN(len(pods))]
		}
		want, wantScores := c.ask(fresh(), pod)
		got, gotScores := c.ask(c.Scheduler, pod)
		require.Equal(c.t, wantScores, gotScores, pod.Name)
		require.Equal(c.t, want, got, pod.Name)
		for _, byPlugin := range gotScores {
			require.GreaterOrEqual(c.t, schedtest.Total(gotScores[got.Node]), schedtest.Total(byPlugin), "%s did not get a best node", pod.Name)
		}
	}
	s := fresh()
	for _, pod := range c.Pods.List() {
		if pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil {
			_, scores := c.ask(s, pod)
			require.Empty(c.t, slices.Sorted(maps.Keys(scores)), "%s was left waiting, with: %s", pod.Name, schedtest.Refusal(pod))
		}
	}
}

func (c *churn) ask(s *scheduler.Scheduler, pod *corev1.Pod) (found scheduler.Placement, scores map[string]map[string]int64) {
	require.NoError(c.t, s.Try(c.t.Context(), func(trial scheduler.Trial) { found = trial.Find(pod, nil) }))
	scores, err := s.Scores(c.t.Context(), pod)
	require.NoError(c.t, err)
	return found, scores
}

// tryAndRollBack makes a trial, which must leave no trace.
func (c *churn) tryAndRollBack() {
	require.NoError(c.t, c.Scheduler.Try(c.t.Context(), func(trial scheduler.Trial) {
		trial.AddNode(c.Node())
		for _, pod := range c.Pods.List() {
			switch c.IntN(12) {
			case 0:
				trial.RemoveNode(pod.Spec.NodeName)
			case 1:
				trial.RemovePod(pod)
			case 2:
				trial.Place(pod, scheduler.Except(pod.Spec.NodeName))
			case 3:
				trial.Place(c.Pod(), nil)
			}
		}
		pod := c.Pod()
		before := trial.Find(pod, nil).Message
		feasible := trial.Feasible(pod, nil).Len()
		trial.Placed("", nil) // which takes the pods off the removed nodes, if nothing has yet
		require.Equal(c.t, feasible, trial.Feasible(pod, nil).Len())
		require.Equal(c.t, before, trial.Find(pod, nil).Message)
	}))
}
