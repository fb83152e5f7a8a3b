package scheduling

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// names lists under assumed the pods that name a scheduler which no profile or plugin stands for.
type names struct {
	known map[string]bool
	// doubtful waits for the end, as a plugin may come after its first pods.
	doubtful []namedPod
}

type namedPod struct{ scheduler, pod string }

func watchNames(c *world.Cluster, config profile.Config) *names {
	n := &names{known: map[string]bool{"": true}}
	for _, p := range config.Profiles {
		n.known[p.Name] = true
	}
	see := func(old, pod *corev1.Pod) {
		if old == nil && !n.known[pod.Spec.SchedulerName] {
			n.doubtful = append(n.doubtful, namedPod{pod.Spec.SchedulerName, pod.Namespace + "/" + pod.Name})
		}
	}
	pods := store.Of[corev1.Pod](c.Store)
	for _, pod := range pods.List() {
		see(nil, pod)
	}
	pods.Observe(see)
	c.World.AtEnd(func() {
		for _, each := range n.doubtful {
			if !n.known[each.scheduler] {
				c.World.Assume("the default scheduler, for pods that name scheduler "+each.scheduler, each.pod)
			}
		}
	})
	return n
}

func (n *names) learnFrom(factory scheduler.Factory) scheduler.Factory {
	return func(ctx context.Context, env control.Env, host scheduler.Host) (scheduler.Plugin, error) {
		plugin, err := factory(ctx, env, host)
		n.known[plugin.SchedulerName] = true
		return plugin, err
	}
}
