package tidbcluster

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/tidbcluster/cache"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// pass is one look at one cluster.
type pass struct {
	*Operator
	// cluster has a status of its own, to be changed; the rest is shared.
	cluster *tidbapi.TidbCluster
	now     metav1.Time
	members []Member
	stores  []Store
	// synced is whether PD answered.
	synced bool
	// upgrading is set by a component whose rollout the later ones must wait for.
	upgrading bool
	// unwritten decisions take effect with the status.
	unwritten []Decision
}

// part is the share of a pass that deals with one component.
type part struct {
	*pass
	*memory
	cache.Group
	spec   *tidbapi.ComponentSpec
	status *tidbapi.ComponentStatus
	set    *appsv1.StatefulSet
	slots  []int
	// refusedBefore is what the last pass refused, and so need not be reported.
	refusedBefore map[string]bool
}

func (o *Operator) sync(ctx context.Context, key types.NamespacedName) error {
	seen := o.cache.Cluster(key)
	if seen == nil || seen.DeletionTimestamp != nil {
		return nil
	}
	p := &pass{Operator: o, cluster: new(*seen), now: metav1.NewTime(o.env.Clock.Now().Truncate(time.Second))}
	p.cluster.Status = seen.Status.DeepCopy()
	problems := []error{p.askPD(ctx)}
	for _, component := range tidbapi.Components {
		if seen.SpecOf(component) != nil {
			problems = append(problems, p.part(component).sync(ctx))
		}
	}
	p.updateReady()
	if !reflect.DeepEqual(&seen.Status, &p.cluster.Status) {
		if err := o.env.Client.Status().Update(ctx, p.cluster.DeepCopy()); err != nil {
			return err
		}
	}
	for _, decision := range p.unwritten {
		o.observer.Decided(decision)
	}
	return errors.Join(problems...)
}

// ErrNoQuorum is PD's answer while it has no majority. It is not worth retrying
// until PD's Watch tells of a change.
var ErrNoQuorum = errors.New("PD has no leader")

func (p *pass) askPD(ctx context.Context) (err error) {
	if p.members, err = p.pd.Members(ctx, p.cluster.Key()); err == nil {
		p.stores, err = p.pd.Stores(ctx, p.cluster.Key())
	}
	if p.synced = err == nil; errors.Is(err, ErrNoQuorum) {
		return nil
	}
	return err
}

func (p *pass) part(component tidbapi.Component) *part {
	group := cache.Group{Cluster: p.cluster.Key(), Component: component}
	c := &part{
		pass: p, memory: p.memoryOf(group), Group: group,
		spec: p.cluster.SpecOf(component), status: p.cluster.StatusOf(component), set: p.sets[setKey(p.cluster, component)],
	}
	c.refusedBefore, c.refusals = c.refusals, nil
	if p.config.AdvancedStatefulSet {
		c.slots, _ = p.cluster.DeleteSlots(component)
	}
	return c
}

func (c *part) sync(ctx context.Context) error {
	c.observe()
	switch {
	case c.cluster.Spec.Paused:
		c.refuse("", "the cluster is paused, so nothing is created, scaled or failed over")
		return nil
	case c.set == nil:
		return c.createSet(ctx)
	}
	return errors.Join(c.updateSet(ctx), c.failOver(ctx), c.tendVolumes(ctx))
}

// heldBack is true while time 0 is built, so that a dump starts as it was taken.
// What is held back is done at the first resync.
func (c *part) heldBack() bool {
	settling := c.env.Clock.Settling()
	if settling {
		c.wakeAfter(c.now.Time)
	}
	return settling
}

// wakeAfter asks for a pass at the first resync later than t.
func (p *pass) wakeAfter(t time.Time) { p.queue.AddAfter(p.cluster.Key(), p.untilResyncAfter(t)) }

// lasted tells whether more than period has passed since then, and if not plans a
// pass for when it will have.
func (p *pass) lasted(since time.Time, period time.Duration) bool {
	deadline := since.Add(period)
	if p.now.After(deadline) {
		return true
	}
	p.wakeAfter(deadline)
	return false
}

func (c *part) decision(step Step, pod, format string, args ...any) Decision {
	return Decision{Group: c.Group, Step: step, Pod: pod, Message: fmt.Sprintf(format, args...)}
}

func (c *part) refuse(pod, format string, args ...any) {
	refusal := c.decision(Refused, pod, format, args...)
	if !c.refusedBefore[refusal.Message] && !c.refusals[refusal.Message] {
		c.observer.Decided(refusal)
	}
	if c.refusals == nil {
		c.refusals = map[string]bool{}
	}
	c.refusals[refusal.Message] = true
}

func (c *part) podName(ordinal int) string { return c.cluster.PodName(c.Component, ordinal) }

// inSpec tells the pods that the user asked for from replacements and surplus.
func (c *part) inSpec(pod string) bool {
	return slices.Contains(tidbapi.Ordinals(int(c.spec.Replicas), c.slots), tidbapi.Ordinal(pod))
}
