package scheduler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/scheduler/internal/placement"
)

const mostWeight = 1 << 31

// plugin is a Plugin at work, and its Host.
type plugin struct {
	Plugin
	view
	scheduler *Scheduler
	extension placement.Extension
}

// AddPlugin adds a plugin before the next placement.
func (s *Scheduler) AddPlugin(factory Factory) {
	s.unbuilt = append(slices.Clip(s.unbuilt), factory)
	s.queue.signal.Notify()
}

func (s *Scheduler) buildPlugins() error {
	for len(s.unbuilt) > 0 {
		factory := s.unbuilt[0]
		s.unbuilt = s.unbuilt[1:]
		p := &plugin{view: s.view, scheduler: s}
		built, err := s.build(factory, p)
		if err != nil {
			return fmt.Errorf("building a plugin: %w", err)
		}
		if err := p.adopt(built); err != nil {
			return err
		}
		s.rules = s.rules.with(p)
		p.RequeueAll()
	}
	return nil
}

func (p *plugin) adopt(built Plugin) error {
	if built.Name == "" {
		return errors.New("a scheduler plugin needs a Name")
	}
	if built.Weight < 0 || built.Weight > mostWeight {
		return fmt.Errorf("scheduler plugin %s has weight %d; it must be from 0 to %d", built.Name, built.Weight, int64(mostWeight))
	}
	p.Plugin, p.extension = built, placement.Extension{Name: built.Name, CacheKey: built.CacheKey}
	if built.Filter != nil {
		p.extension.Filter = func(pod *corev1.Pod, node *placement.Node) string { return built.Filter(pod, node) }
	}
	if built.Score != nil {
		p.extension.Score = func(pod *corev1.Pod, node *placement.Node) int64 { return built.Score(pod, node) }
		p.extension.Scale = func(raw, lowest, highest int64) int64 {
			return max(built.Weight, 1) * built.Scale.apply(raw, lowest, highest)
		}
	}
	return nil
}

func (s Scale) apply(raw, lowest, highest int64) int64 {
	switch {
	case s == Clamped:
		return max(0, min(raw, 100))
	case s == ByHighest && raw > 0:
		return 100 * raw / highest
	case s == ByRange && highest > lowest:
		return 100 * (raw - lowest) / (highest - lowest)
	}
	return 0
}

func (p *plugin) appliesTo(pod *corev1.Pod) bool {
	return (p.SchedulerName == "" || p.SchedulerName == pod.Spec.SchedulerName) && (p.Applies == nil || p.Applies(pod))
}

// filterSet narrows kept, and returns the reason for the nodes that it dropped.
func (p *plugin) filterSet(ctx context.Context, attempt Attempt, kept *placement.Nodes) string {
	reason := "node(s) were refused by " + p.Name
	if err := p.FilterSet(ctx, attempt, nodes{kept}); err != nil {
		if _, soon := errors.AsType[NotYet](err); soon && attempt.Purpose == ForBinding {
			if e := p.scheduler.pods[podkind.Key(attempt.Pod)]; e != nil {
				e.troubled().postponed = true
			}
		}
		kept.Keep()
		return reason + " (" + err.Error() + ")"
	}
	return reason
}

func (p *plugin) Invalidate(node string) { p.cluster.Invalidate(&p.extension, node) }

func (p *plugin) InvalidateAll() { p.cluster.InvalidateAll(&p.extension) }

func (p *plugin) Requeue(namespace, name string) {
	if e := p.scheduler.pods[types.NamespacedName{Namespace: namespace, Name: name}]; e != nil {
		p.scheduler.queue.retry(e)
	}
}

func (p *plugin) RequeueAll() {
	p.scheduler.queue.retryIf(func(e *entry) bool { return p.appliesTo(e.Object()) })
}

// rules is the plugins that apply to one pod.
type rules struct {
	plugins    []*plugin
	extensions []*placement.Extension
}

func (s *Scheduler) rulesFor(pod *corev1.Pod) rules {
	r, shared := s.rules, true
	for i, p := range s.rules.plugins {
		switch applies := p.appliesTo(pod); {
		case !applies && shared:
			r, shared = rules{r.plugins[:i:i], r.extensions[:i:i]}, false
		case applies && !shared:
			r = r.with(p)
		}
	}
	return r
}

func (r rules) with(p *plugin) rules {
	return rules{append(r.plugins, p), append(r.extensions, &p.extension)}
}

// likeness is equal for pods that the plugins treat alike. It fails if they may not.
func (r rules) likeness(pod *corev1.Pod) (key string, ok bool) {
	for _, p := range r.plugins {
		if p.FilterSet != nil || p.Filter != nil && p.CacheKey == nil {
			return "", false
		}
		if p.Filter != nil {
			key += "\x00" + p.Name + "\x00" + p.CacheKey(pod)
		}
	}
	return key, true
}

// filter tells whether any of the plugins can refuse a node.
func (r rules) filter() bool {
	return slices.ContainsFunc(r.plugins, func(p *plugin) bool { return p.Filter != nil || p.FilterSet != nil })
}

func (r rules) done(ctx context.Context, pod *corev1.Pod, node string) {
	for _, p := range r.plugins {
		if p.Done != nil && ctx.Err() == nil {
			p.Done(ctx, pod, node)
		}
	}
}
