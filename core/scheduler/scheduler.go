// Package scheduler places pods as kube-scheduler 1.34 does when it considers every
// node. Plugin adds rules to it, and Trials asks it where pods would go.
package scheduler

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/scheduler/internal/placement"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

// Options may all be left out.
type Options struct {
	Config   profile.Config
	Plugins  []Factory
	Observer Observer
}

// Observer is told of decisions once they have been acted on.
type Observer interface {
	Bound(pod *corev1.Pod, choice Choice)
	// Refused is called when a pod's message changes, not at each retry.
	Refused(pod *corev1.Pod, message string, closest []Miss)
	// Preempting is called for each victim, before it is deleted.
	Preempting(pod, victim *corev1.Pod, node string)
}

// Choice is the node that a pod was given.
type Choice struct {
	Node     string
	Feasible int
	// Score is the winning total, and Tied how many nodes had it. Both are 0 if the
	// node was the only feasible one, or had been cleared for the pod.
	Score int64
	Tied  int
}

// Miss is a node that came close to taking a pod, and why it did not.
type Miss struct{ Node, Why string }

type unobserved struct{}

func (unobserved) Bound(*corev1.Pod, Choice)             {}
func (unobserved) Refused(*corev1.Pod, string, []Miss)   {}
func (unobserved) Preempting(_, _ *corev1.Pod, _ string) {}

// Scheduler binds the pods of one cluster.
type Scheduler struct {
	env      control.Env
	binder   client.SubResourceWriter
	observer Observer
	cluster  *placement.Cluster
	view     view
	queue    *queue

	pods map[types.NamespacedName]*entry
	// attempts are by purpose, as a trial may come while a binding waits for a plugin.
	attempts [ForTrial + 1]placement.Attempt
	latest   *entry // the pod last tried
	// claimants is, for each claim, the pods that use it and are not bound yet.
	claimants map[types.NamespacedName][]*entry

	rules   rules // all the plugins
	unbuilt []Factory
	build   func(Factory, Host) (Plugin, error)
}

// New returns a scheduler that follows the cluster until ctx ends. It can make
// trial placements at once, and binds nothing until Run.
func New(ctx context.Context, env control.Env, options Options) (*Scheduler, error) {
	if len(options.Config.Profiles) == 0 {
		options.Config = profile.Default()
	}
	if options.Observer == nil {
		options.Observer = unobserved{}
	}
	cluster := placement.New(options.Config, env.Draws)
	s := &Scheduler{
		env: env, binder: env.Client.SubResource("binding"), observer: options.Observer, cluster: cluster, view: view{cluster},
		queue: newQueue(env.Clock, options.Config.Backoff, cluster),
		pods:  map[types.NamespacedName]*entry{}, claimants: map[types.NamespacedName][]*entry{},
		unbuilt: options.Plugins,
		build:   func(factory Factory, host Host) (Plugin, error) { return factory(ctx, env, host) },
	}
	if err := s.watch(ctx); err != nil {
		return nil, fmt.Errorf("watching the cluster: %w", err)
	}
	return s, s.buildPlugins()
}

// Run binds pods until ctx ends.
func (s *Scheduler) Run(ctx context.Context) error {
	for {
		if err := s.buildPlugins(); err != nil {
			return err
		}
		if e := s.queue.pop(); e != nil {
			s.schedule(ctx, e)
		}
		if err := s.queue.wait(ctx); err != nil {
			return err
		}
	}
}

func (s *Scheduler) schedule(ctx context.Context, e *entry) {
	s.latest = e
	rules := s.rulesFor(e.Object())
	if s.queue.refuseLikeSibling(e, rules) {
		s.tell(ctx, e)
		return
	}
	attempt := s.filter(ctx, &e.Pod, rules, ForBinding, nil)
	switch {
	case e.state != trying:
		rules.done(ctx, e.Object(), "")
	case attempt.Found():
		s.reserve(ctx, e, rules, attempt)
	default:
		s.refuse(ctx, e, rules, attempt)
		rules.done(ctx, e.Object(), "")
	}
}

func (s *Scheduler) filter(ctx context.Context, pod *placement.Pod, rules rules, purpose Purpose, among *placement.Nodes) *placement.Attempt {
	attempt := &s.attempts[purpose]
	s.cluster.Attempt(attempt, pod, rules.extensions, among)
	for _, p := range rules.plugins {
		if p.FilterSet != nil && attempt.Found() {
			kept := attempt.Feasible()
			attempt.Veto(kept, p.filterSet(ctx, Attempt{Pod: pod.Object(), Purpose: purpose, Cluster: s.view}, kept))
		}
	}
	return attempt
}
