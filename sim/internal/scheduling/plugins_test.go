package scheduling_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/sim/internal/scheduling/schedtest"
)

// newRig has nodes a and b of 4 CPUs, and returns the host of the last plugin.
func newRig(t *testing.T, plugins ...scheduler.Plugin) (r *schedtest.Rig, host scheduler.Host) {
	var options scheduler.Options
	for _, plugin := range plugins {
		options.Plugins = append(options.Plugins, func(_ context.Context, _ control.Env, h scheduler.Host) (scheduler.Plugin, error) {
			host = h
			return plugin, nil
		})
	}
	r = schedtest.NewRig(t, options)
	t.Cleanup(r.Kernel.Close)
	r.Add(t, append(schedtest.Common(), schedtest.NewNode("a", "4"), schedtest.NewNode("b", "4"))...)
	return r, host
}

func nodeOf(r *schedtest.Rig, pod string) string { return r.Pods.Get("default", pod).Spec.NodeName }

func refusalOf(r *schedtest.Rig, pod string) string {
	return schedtest.Refusal(r.Pods.Get("default", pod))
}

func prioritized(name, cpu, class string) *corev1.Pod {
	pod := schedtest.NewPod(name, cpu)
	pod.Spec.PriorityClassName = class
	return pod
}

func remove(t *testing.T, r *schedtest.Rig, pod string) {
	require.NoError(t, r.Client.Delete(t.Context(), r.Pods.Get("default", pod), client.GracePeriodSeconds(0)))
	r.Run(t, 0)
}

func TestACachedFilterIsAskedOnlyAboutWhatChanged(t *testing.T) {
	var asked []string
	licensed := map[string]bool{}
	r, host := newRig(t, scheduler.Plugin{
		Name: "Licence", CacheKey: func(*corev1.Pod) string { return "" },
		Filter: func(_ *corev1.Pod, node scheduler.Node) string {
			if asked = append(asked, node.Name()); licensed[node.Name()] {
				return ""
			}
			return "node(s) had no licence"
		},
	})
	r.Add(t, schedtest.NewPod("first", "1"), schedtest.NewPod("second", "2"))
	assert.Equal(t, "0/2 nodes are available: 2 node(s) had no licence.", refusalOf(r, "second"))
	assert.Equal(t, []string{"a", "b"}, asked)

	licensed["b"] = true
	host.Invalidate("b")
	host.RequeueAll()
	r.Run(t, time.Second)
	assert.Equal(t, "bb", nodeOf(r, "first")+nodeOf(r, "second"))
	assert.Equal(t, []string{"a", "b", "b", "b"}, asked, "b after the invalidation, and again after the first binding")
}

func TestScoresAreScaledAndWeighted(t *testing.T) {
	raw := map[string]int64{"a": -50, "b": 200, "c": 50}
	score := func(_ *corev1.Pod, node scheduler.Node) int64 { return raw[node.Name()] }
	r, _ := newRig(t,
		scheduler.Plugin{Name: "Clamped", Score: score},
		scheduler.Plugin{Name: "ByHighest", Score: score, Scale: scheduler.ByHighest, Weight: 2},
		scheduler.Plugin{Name: "ByRange", Score: score, Scale: scheduler.ByRange, Weight: 3},
		scheduler.Plugin{Name: "Elsewhere", Score: score, SchedulerName: "other"})
	r.Add(t, schedtest.NewNode("c", "4"))
	scores, err := r.Scheduler.Scores(t.Context(), schedtest.NewPod("p", "1"))
	require.NoError(t, err)
	for node, want := range map[string][3]int64{"a": {0, 0, 0}, "b": {100, 200, 300}, "c": {50, 50, 120}} {
		assert.Equal(t, want, [3]int64{scores[node]["Clamped"], scores[node]["ByHighest"], scores[node]["ByRange"]}, node)
		assert.NotContains(t, scores[node], "Elsewhere")
	}
}

// Choosing scales only the nodes that could win; Scores scales them all.
func TestTheChoiceHasTheBestTotalOfSeveralPlugins(t *testing.T) {
	random, plugins := rand.New(rand.NewPCG(1, 1)), []scheduler.Plugin{}
	raw := [3]map[string]int64{{}, {}, {}}
	for i, scale := range []scheduler.Scale{scheduler.ByRange, scheduler.ByHighest, scheduler.Clamped} {
		plugins = append(plugins, scheduler.Plugin{
			Name: fmt.Sprint("Plugin", i), Scale: scale, Weight: int64(3 - i),
			Score: func(_ *corev1.Pod, node scheduler.Node) int64 { return raw[i][node.Name()] },
		})
	}
	r, _ := newRig(t, plugins...)
	names := []string{"a", "b"}
	for i := range 70 {
		names = append(names, fmt.Sprint("n", i))
		r.Add(t, schedtest.NewNode(names[i+2], fmt.Sprint(2+i%9)))
	}
	pod := schedtest.NewPod("p", "1")
	for range 200 {
		for i := range raw {
			spread := []int64{1, 5, 300, 1 << 40}[random.IntN(4)]
			for _, name := range names {
				raw[i][name] = random.Int64N(spread) - spread/4
			}
		}
		scores, err := r.Scheduler.Scores(t.Context(), pod)
		require.NoError(t, err)
		var chosen string
		require.NoError(t, r.Scheduler.Try(t.Context(), func(trial scheduler.Trial) { chosen = trial.Find(pod, nil).Node }))
		for _, byPlugin := range scores {
			require.GreaterOrEqual(t, schedtest.Total(scores[chosen]), schedtest.Total(byPlugin))
		}
	}
}

func TestASetFilterKnowsThePurposeAndHoldsInPreemption(t *testing.T) {
	var purposes []scheduler.Purpose
	var outcomes []string
	r, _ := newRig(t, scheduler.Plugin{
		Name: "OnlyB", Applies: func(pod *corev1.Pod) bool { return pod.Name == "picky" },
		FilterSet: func(_ context.Context, attempt scheduler.Attempt, nodes scheduler.Nodes) error {
			if purposes = append(purposes, attempt.Purpose); !nodes.Has("b") {
				return errors.New("b is missing")
			}
			nodes.KeepDomains(corev1.LabelHostname, "b")
			return nil
		},
		Done: func(_ context.Context, _ *corev1.Pod, node string) { outcomes = append(outcomes, node) },
	})
	// The victim on a would be the cheaper one.
	onA, onB := prioritized("on-a", "4", "low"), schedtest.NewPod("on-b", "4")
	onA.Spec.NodeName, onB.Spec.NodeName = "a", "b"
	r.Add(t, onA, onB)
	require.NoError(t, r.Scheduler.Try(t.Context(), func(trial scheduler.Trial) {
		trial.RemovePod(onA)
		assert.Equal(t, "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) were refused by OnlyB (b is missing).",
			trial.Find(schedtest.NewPod("picky", "1"), nil).Message)
	}))
	r.Add(t, prioritized("picky", "1", "high"))
	assert.Nil(t, r.Pods.Get("default", "on-a").DeletionTimestamp)
	remove(t, r, "on-b")
	r.Run(t, time.Second)
	assert.Equal(t, []scheduler.Purpose{scheduler.ForTrial, scheduler.ForPreemption, scheduler.ForBinding}, purposes)
	assert.Equal(t, []string{"", "b"}, outcomes)
}

func TestANodeTakenWhileASetFilterWaitsIsNotUsed(t *testing.T) {
	var r *schedtest.Rig
	r, _ = newRig(t, scheduler.Plugin{Name: "Slow", FilterSet: func(ctx context.Context, _ scheduler.Attempt, nodes scheduler.Nodes) error {
		nodes.Keep("a")
		return r.Clock.Sleep(ctx, time.Second)
	}})
	r.Add(t, schedtest.NewPod("slow", "3"))
	static := schedtest.NewPod("static", "3")
	static.Spec.NodeName = "a"
	r.Add(t, static)
	r.Run(t, time.Second)
	assert.Equal(t, "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) were refused by Slow.", refusalOf(r, "slow"))
}

func TestATrialChangesNodesAndPodsAndRollsBack(t *testing.T) {
	r, _ := newRig(t)
	resident := schedtest.NewPod("resident", "3")
	resident.Labels, resident.Spec.NodeName = map[string]string{"app": "db"}, "a"
	r.Add(t, resident)
	copies := func(trial scheduler.Trial) (n int) {
		defer trial.Checkpoint()()
		for trial.Place(schedtest.NewPod("", "1"), nil) != "" {
			n++
		}
		return n
	}
	require.NoError(t, r.Scheduler.Try(t.Context(), func(trial scheduler.Trial) {
		assert.Equal(t, 5, copies(trial))
		assert.Equal(t, []string{"a", "b"}, trial.Feasible(resident, nil).Domains(corev1.LabelHostname), "a pod is not in its own way")
		trial.AddNode(schedtest.NewNode("new", "2"))
		assert.Equal(t, 7, copies(trial))
		assert.Equal(t, scheduler.Placement{Message: "0/1 nodes are available: 1 Insufficient cpu.", Reasons: []string{"Insufficient cpu"}},
			trial.Find(resident, scheduler.Only("new")))
		assert.Equal(t, "b", trial.Place(resident, scheduler.Except("a")))
		var places []string
		for _, node := range trial.Placed("default", resident.Labels) {
			places = append(places, node)
		}
		assert.Equal(t, []string{"b"}, places)
		trial.RemoveNode("b")
		assert.Equal(t, 6, copies(trial))
	}))
	require.NoError(t, r.Scheduler.Try(t.Context(), func(trial scheduler.Trial) {
		assert.Nil(t, trial.Node("new"))
		assert.Len(t, slices.Collect(trial.Node("a").Pods()), 1)
		assert.Equal(t, 5, copies(trial))
	}))
}

func TestALabelFirstReadInATrialCoversTheNodesThatItRemoved(t *testing.T) {
	r, _ := newRig(t)
	pinned := schedtest.NewPod("pinned", "1")
	pinned.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "b"}
	require.NoError(t, r.Scheduler.Try(t.Context(), func(trial scheduler.Trial) {
		trial.RemoveNode("b")
		assert.Empty(t, trial.Place(pinned, nil))
	}))
	r.Add(t, pinned)
	assert.Equal(t, "b", nodeOf(r, "pinned"))
}
