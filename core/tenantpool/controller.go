// Package tenantpool lends compute pods to tenants from a warm pool. It scales each
// tenant with its load, shares and merges lightly used pods, and takes pods back
// from tenants that are idle.
package tenantpool

import (
	"container/list"
	"context"
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/load"
)

// Setup is what a pool is made of.
type Setup struct {
	Config
	// Template is the pod to copy. Its name is the prefix of the pods' names, and
	// their value for Label.
	Template *corev1.Pod
	// Size is what the tenants of one pod can use. A memory of 0 is no limit.
	Size        load.Amounts
	Tenants     []Tenant
	Gateway     Gateway
	Supervisors Supervisors
	Observer    Observer
}

// Label marks the pods of a pool.
const Label = "fleetsim.io/tenant-pool"

// Owns tells whether a pod is one of the pool's.
func (s *Setup) Owns(pod *corev1.Pod) bool {
	return pod != nil && pod.Namespace == s.Template.Namespace && pod.Labels[Label] == s.Template.Name
}

// Controller runs one pool. All that it knows comes from the pods, their
// supervisors and the gateway, so a new one can take over at any time.
type Controller struct {
	Setup
	env   control.Env
	wake  control.Signal
	spawn func(func(context.Context))

	pods      map[string]*member
	sightings []sighting
	shelves
	stock
	overdue control.Agenda[*member]

	tenants map[string]*tenant
	// toReview are the tenants that may need scaling, and changed those whose pods need a look.
	toReview list.List
	changed  []*tenant
	// lines hold the tenants that are short of pods: those with none, and the others.
	lines  [2]list.List
	unmet  int
	pauses control.Agenda[*tenant]

	hosts                            hosts
	sampledAt, nextSample, nextScale time.Time
	// samples counts the rounds of sampling, and quiet are the pods that the last found fit to merge.
	samples int
	quiet   []host
}

// New returns a controller that knows nothing yet.
func New(env control.Env, setup Setup) *Controller {
	c := &Controller{Setup: setup, env: env, wake: env.Clock.NewSignal(), pods: map[string]*member{}, tenants: map[string]*tenant{}}
	c.deleted = map[string]bool{}
	for i := range setup.Tenants {
		c.tenants[setup.Tenants[i].Name] = &tenant{Tenant: &setup.Tenants[i]}
	}
	return c
}

// retryAfter is the pause after a request that the API server refused.
const retryAfter = time.Second

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) error {
	clock := c.env.Clock
	c.spawn = func(fn func(context.Context)) { clock.Go(ctx, fn) }
	for control.Watch(ctx, c.env.Watcher, c.seePod) != nil {
		if err := clock.Sleep(ctx, retryAfter); err != nil {
			return err
		}
	}
	c.nextSample, c.nextScale = c.now(), c.now()
	c.takeInSightings()
	c.Gateway.Watch(ctx, c.seeTasks)
	// The supervisors say whom they serve before anyone is lent a pod.
	err := clock.Sleep(ctx, 0)
	for err == nil {
		c.step(ctx)
		err = c.wake.Wait(ctx, c.untilDue())
	}
	return err
}

func (c *Controller) step(ctx context.Context) {
	now := c.now()
	c.takeInSightings()
	for t := range c.pauses.Due(now) {
		c.pause(t)
	}
	for m := range c.overdue.Due(now) {
		c.condemn(m, "it has been pending for "+c.PendingTimeout.String())
	}
	sampled := isDue(&c.nextSample, c.SampleEvery.Std(), now)
	if sampled {
		c.sample(now)
	}
	if isDue(&c.nextScale, c.Scale.Every.Std(), now) {
		c.scale()
	}
	c.serveLines()
	c.serveChanged()
	if sampled && c.Share.Enabled {
		c.shareWithLines()
		c.merge(now)
	}
	c.restock(ctx)
}

// isDue tells whether a round's time has come, and if so moves it on by whole periods.
func isDue(next *time.Time, period time.Duration, now time.Time) bool {
	if now.Before(*next) {
		return false
	}
	*next = next.Add((now.Sub(*next)/period + 1) * period)
	return true
}

func (c *Controller) untilDue() time.Duration {
	now := c.now()
	wait := min(c.pauses.Until(now), c.overdue.Until(now), c.untilRestock(now))
	if c.lent.Len() > 0 {
		wait = min(wait, c.nextSample.Sub(now), c.nextScale.Sub(now))
	}
	return wait
}

func (c *Controller) now() time.Time { return c.env.Clock.Now() }

// Watching tells whether the controller has read the pods yet.
func (c *Controller) Watching() bool { return !c.nextSample.IsZero() }

// Accounts tells whether the controller knows of a pod, and either has lent it to
// all the given tenants or is about to put that right.
func (c *Controller) Accounts(pod string, tenants []string) bool {
	m := c.pods[pod]
	if m == nil {
		return false
	}
	inDoubt := m.calling || m.state == Pending || m.state == NeedDelete
	return inDoubt || !slices.ContainsFunc(tenants, func(name string) bool { return !slices.Contains(m.tenants, name) })
}

// must is for an event that the controller has made sure the pod's state allows.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// place is where something stands in one of several lists, if it is in any.
type place struct {
	list    *list.List
	element *list.Element
}

// move puts value at the back of a list, or in none. It keeps its place in the one that it is in.
func (p *place) move(value any, to *list.List) {
	if p.list == to {
		return
	}
	if p.list != nil {
		p.list.Remove(p.element)
	}
	if p.list = to; to != nil {
		p.element = to.PushBack(value)
	}
}

func valueOf[T any](element *list.Element) T {
	value, _ := element.Value.(T)
	return value
}

// each yields a list's values. The one that is yielded may be removed.
func each[T any](l *list.List) iter.Seq[T] {
	return func(yield func(T) bool) {
		for element := l.Front(); element != nil; {
			value := valueOf[T](element)
			if element = element.Next(); !yield(value) {
				return
			}
		}
	}
}
