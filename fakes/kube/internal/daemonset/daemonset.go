// Package daemonset keeps one pod of each DaemonSet on every node that suits it.
// The pods go through the scheduler, tied to their nodes by affinity.
package daemonset

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/fleetsim/fleetsim/core/unchanged"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

type family = owned.Family[*appsv1.DaemonSet, state]

type state struct {
	history     owned.History
	surveyed    bool
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration

	posts    map[string]*post
	changed  []*post
	outdated []*post
	backing  []*post // those that wait before they try again
	total    tally
}

// post is a set's affairs on one node.
type post struct {
	node            string
	pods            []*corev1.Pod // oldest first
	tally           tally
	changed, listed bool
	// replaceable is its pod, if that is outdated and serving.
	replaceable *corev1.Pod
	failures    int
	retryAt     time.Time
}

// tally counts nodes.
type tally [7]int32

const (
	desired = iota
	scheduled
	misscheduled
	ready
	available
	updated
	busy // using up maxUnavailable or maxSurge
)

type controller struct {
	*owned.Controller[*appsv1.DaemonSet, state]
	nodes store.Table[*corev1.Node]
}

// Start starts the controller.
func Start(env *owned.Env) {
	c := &controller{nodes: store.Of[corev1.Node](env.Store)}
	c.Controller = owned.Start(env, store.Of[appsv1.DaemonSet](env.Store), owned.Rules[*appsv1.DaemonSet, state]{
		Spec: func(set *appsv1.DaemonSet) owned.Spec {
			return owned.Spec{Selector: set.Spec.Selector, Template: &set.Spec.Template, MinReadySeconds: set.Spec.MinReadySeconds}
		},
		SeeOwner: func(f *family, _ *appsv1.DaemonSet) { f.State.surveyed = false },
		SeePod:   seePod,
		Sync:     c.sync,
	})
	c.nodes.Observe(func(old, node *corev1.Node) {
		if c.Owners.Len() == 0 || old != nil && node != nil && unchanged.Labels(old.Labels, node.Labels) && slices.Equal(old.Spec.Taints, node.Spec.Taints) {
			return
		}
		for _, set := range c.Owners.List() {
			f := c.Family(set)
			f.State.touch(cmp.Or(node, old).Name)
			c.Queue.Add(f)
		}
	})
	// The cluster of time 0 got its daemons first, so their pods must exist before the scheduler starts.
	c.Owners.Observe(func(old, _ *appsv1.DaemonSet) {
		if old == nil && c.Loop.Settling() {
			c.Queue.Hurry()
		}
	})
}

// touch returns the post of a node, marked for a look.
func (s *state) touch(node string) *post {
	p := s.posts[node]
	if p == nil {
		if p = (&post{node: node}); s.posts == nil {
			s.posts = map[string]*post{}
		}
		s.posts[node] = p
	}
	if !p.changed {
		p.changed = true
		s.changed = append(s.changed, p)
	}
	return p
}

func seePod(f *family, old, pod *corev1.Pod) {
	if old != nil {
		p := f.State.touch(nodeOf(old))
		p.pods = slices.DeleteFunc(p.pods, func(other *corev1.Pod) bool { return other.UID == old.UID })
	}
	if pod != nil {
		p := f.State.touch(nodeOf(pod))
		p.pods = append(p.pods, pod)
		slices.SortFunc(p.pods, func(a, b *corev1.Pod) int {
			return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
		})
	}
}

func (c *controller) sync(f *family) {
	s := &f.State
	if !s.surveyed {
		c.survey(f)
	}
	backing := s.backing
	s.backing = nil
	for _, p := range backing {
		s.touch(p.node)
	}
	for c.tendChanged(f); c.replaceNext(f); {
		c.tendChanged(f)
	}
	t, before := s.total, f.Owner.Status
	status := before
	status.ObservedGeneration, status.DesiredNumberScheduled, status.CurrentNumberScheduled = f.Owner.Generation, t[desired], t[scheduled]
	status.NumberMisscheduled, status.NumberReady, status.UpdatedNumberScheduled = t[misscheduled], t[ready], t[updated]
	status.NumberAvailable, status.NumberUnavailable = t[available], t[desired]-t[available]
	if !reflect.DeepEqual(&status, &before) {
		c.SetStatus(f, func(set *appsv1.DaemonSet) { set.Status = status })
	}
}

func (c *controller) survey(f *family) {
	s, set := &f.State, f.Owner
	spec, first := &set.Spec.Template.Spec, s.history.Latest == nil
	if s.history.Advance(&set.Spec.Template, ""); first && c.Loop.Settling() {
		s.history.Inherit(f.Pods(), func(pod *corev1.Pod) bool {
			if set.Status.ObservedGeneration == 0 {
				return owned.SameContainers(spec, &pod.Spec)
			}
			mine, theirs := set.Annotations[appsv1.DeprecatedTemplateGeneration], pod.Labels["pod-template-generation"]
			return mine == "" || theirs == "" || mine == theirs || set.Status.UpdatedNumberScheduled == set.Status.CurrentNumberScheduled
		})
	}
	s.surveyed, s.tolerations = true, tolerationsOf(spec)
	s.affinity = nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec})
	for _, node := range c.nodes.List() {
		s.touch(node.Name)
	}
	for _, node := range slices.Sorted(maps.Keys(s.posts)) {
		s.touch(node)
	}
}

func (c *controller) tendChanged(f *family) {
	s := &f.State
	for i := 0; i < len(s.changed); i++ {
		p := s.changed[i]
		p.changed = false
		node := c.nodes.Get("", p.node)
		wanted, mayStay := s.suits(&f.Owner.Spec.Template.Spec, node)
		if f.Owner.DeletionTimestamp == nil {
			c.tend(f, p, node, wanted, mayStay)
		}
		for k, n := range p.tally {
			s.total[k] -= n
		}
		c.count(f, p, node, wanted)
		for k, n := range p.tally {
			s.total[k] += n
		}
		if node == nil && len(p.pods) == 0 && !p.changed {
			delete(s.posts, p.node)
		}
	}
	s.changed = nil
}
