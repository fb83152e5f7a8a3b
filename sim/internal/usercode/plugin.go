package usercode

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

func (s *Supervisor) pluginFactory(c *world.Cluster, user custom.Plugin, section section) scheduler.Factory {
	code := supervised{s, fmt.Sprintf("plugin %q", user.Name)}
	return func(ctx context.Context, env control.Env, host scheduler.Host) (plugin scheduler.Plugin, err error) {
		env.Watcher = supervisedWatcher{code, env.Watcher}
		err = section.offer(func(settings custom.Settings) error {
			code.run(nil, func() {
				plugin, err = user.New(ctx, custom.PluginEnv{Env: env, Host: host, Cluster: c.Name, Settings: settings})
			})
			return err
		})
		if err != nil {
			return plugin, fmt.Errorf("%s: %w", code.who, err)
		}
		plugin.Name = user.Name
		return code.plugin(plugin), nil
	}
}

// supervised is one user's plugin or reconciler, as the supervisor knows it.
type supervised struct {
	supervisor *Supervisor
	who        string
}

// run calls code, which works on subject unless that is nil.
func (s supervised) run(subject client.Object, code func()) {
	var key types.NamespacedName
	if subject != nil {
		key = client.ObjectKeyFromObject(subject)
	}
	s.supervisor.call(s.who, key, code)
}

func (s supervised) plugin(p scheduler.Plugin) scheduler.Plugin {
	wrapped := p
	wrapped.Applies, wrapped.CacheKey = ofPod(s, p.Applies), ofPod(s, p.CacheKey)
	wrapped.Filter, wrapped.Score = ofPair(s, p.Filter), ofPair(s, p.Score)
	if p.FilterSet != nil {
		wrapped.FilterSet = func(ctx context.Context, attempt scheduler.Attempt, nodes scheduler.Nodes) (err error) {
			s.run(attempt.Pod, func() { err = p.FilterSet(ctx, attempt, nodes) })
			return err
		}
	}
	if p.Done != nil {
		wrapped.Done = func(ctx context.Context, pod *corev1.Pod, node string) { s.run(pod, func() { p.Done(ctx, pod, node) }) }
	}
	return wrapped
}

func ofPod[T any](s supervised, ask func(*corev1.Pod) T) func(*corev1.Pod) T {
	if ask == nil {
		return nil
	}
	return func(pod *corev1.Pod) (answer T) {
		s.run(pod, func() { answer = ask(pod) })
		return answer
	}
}

func ofPair[T any](s supervised, ask func(*corev1.Pod, scheduler.Node) T) func(*corev1.Pod, scheduler.Node) T {
	if ask == nil {
		return nil
	}
	return func(pod *corev1.Pod, node scheduler.Node) (answer T) {
		s.run(pod, func() { answer = ask(pod, node) })
		return answer
	}
}

type supervisedWatcher struct {
	supervised
	watcher control.Watcher
}

func (w supervisedWatcher) Watch(ctx context.Context, example client.Object, handle func(old, current client.Object)) error {
	return w.watcher.Watch(ctx, example, func(old, current client.Object) {
		w.run(cmp.Or(current, old), func() { handle(old, current) })
	})
}
