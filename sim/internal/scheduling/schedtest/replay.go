package schedtest

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

// Replay submits a case's pods to the scheduler, and requires kube-scheduler's
// scores, victims, volumes and messages of it, and a node with the top total.
func Replay(t *testing.T, c Case, config profile.Config) {
	t.Helper()
	// Where several nodes tie, the recorded one is forced, to keep the clusters alike.
	var recorded string
	force := func(context.Context, control.Env, scheduler.Host) (scheduler.Plugin, error) {
		return scheduler.Plugin{Name: "Recorded", FilterSet: func(_ context.Context, a scheduler.Attempt, nodes scheduler.Nodes) error {
			if a.Purpose == scheduler.ForBinding && nodes.Has(recorded) {
				nodes.Keep(recorded)
			}
			return nil
		}}, nil
	}
	r := NewRig(t, scheduler.Options{Config: config, Plugins: []scheduler.Factory{force}})
	defer r.Kernel.Close()
	for _, obj := range c.Objects {
		r.Add(t, obj.Object)
	}
	for _, step := range c.Steps {
		pod, before := step.Pod.DeepCopy(), r.Pods.List()
		require.NoError(t, r.Client.Create(t.Context(), pod))
		if len(step.Evicted) == 0 {
			recorded = step.Node
			r.checkScores(t, step, pod)
		}
		r.checkOutcome(t, step, before)
		recorded = ""
	}
}

func (r *Rig) checkScores(t *testing.T, step Step, pod *corev1.Pod) {
	t.Helper()
	scores, err := r.Scheduler.Scores(t.Context(), pod)
	require.NoError(t, err)
	var found scheduler.Placement
	require.NoError(t, r.Scheduler.Try(t.Context(), func(trial scheduler.Trial) { found = trial.Find(pod, nil) }))
	if len(step.Scores) == 0 {
		require.Equal(t, step.Node+step.Message, found.Node+found.Message, pod.Name)
		require.LessOrEqual(t, len(scores), 1, "feasible nodes for %s", pod.Name)
		return
	}
	require.Equal(t, withoutZeros(step.Scores), withoutZeros(scores), "scores of %s", pod.Name)
	require.Equal(t, Total(step.Scores[step.Node]), Total(step.Scores[found.Node]), "total of the node for %s", pod.Name)
}

// withoutZeros makes a plugin that skipped a pod the same as one that gave it nothing.
func withoutZeros(scores map[string]map[string]int64) map[string]map[string]int64 {
	for _, byPlugin := range scores {
		maps.DeleteFunc(byPlugin, func(_ string, score int64) bool { return score == 0 })
	}
	return scores
}

// Total adds up a node's scores.
func Total(byPlugin map[string]int64) (total int64) {
	for _, score := range byPlugin {
		total += score
	}
	return total
}

func (r *Rig) checkOutcome(t *testing.T, step Step, before []*corev1.Pod) {
	t.Helper()
	r.Run(t, 2*time.Second)
	volumes, err := CompleteBindings(t.Context(), r.Client, step.Pod)
	require.NoError(t, err)
	r.Run(t, 0)
	pod := r.Pods.Get(step.Pod.Namespace, step.Pod.Name)
	var evicted []string
	for _, earlier := range before {
		if r.Pods.Get(earlier.Namespace, earlier.Name) == nil {
			evicted = append(evicted, earlier.Name)
		}
	}
	require.ElementsMatch(t, step.Evicted, evicted, "victims of %s", pod.Name)
	require.Equal(t, step.Node+step.Message, pod.Spec.NodeName+Refusal(pod), pod.Name)
	require.Equal(t, slices.Sorted(slices.Values(step.Volumes)), slices.Sorted(slices.Values(volumes)), "volumes of %s", pod.Name)
	if step.Message != "" {
		require.NoError(t, r.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
	} else {
		require.NoError(t, step.Start(t.Context(), r.Client, pod))
	}
	r.Run(t, 0)
}
