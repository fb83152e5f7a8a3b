package tenantpool

import (
	"cmp"
	"context"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
)

// stock is the state of creating and deleting pods.
type stock struct {
	// Pods are numbered, so that one made just before a restart, which the cache
	// does not show yet, is met by its name and not made twice.
	nextNumber, enrolled int
	// deleted names the pods that the cache may still show as live.
	deleted map[string]bool
	// surplusSince has a time for each pod too many, the oldest first.
	surplusSince []time.Time
	// Nothing is created, or deleted, before these times.
	createFrom, deleteFrom time.Time
}

// excess is how many more pods are free, or will be, than are called for.
func (c *Controller) excess() int {
	return c.free.Len() + c.coming.Len() + c.returning.Len() - c.Warm - c.unmet
}

func (c *Controller) restock(ctx context.Context) {
	now := c.now()
	c.trimSurplus(now)
	for c.condemned.Len() > 0 && !now.Before(c.deleteFrom) {
		c.deletePod(ctx, valueOf[*member](c.condemned.Front()))
	}
	for c.excess() < 0 && !now.Before(c.createFrom) {
		c.createPod(ctx)
	}
	if c.excess() >= 0 {
		c.Observer.Stocked()
	}
}

func (c *Controller) trimSurplus(now time.Time) {
	surplus := max(0, c.excess())
	c.surplusSince = c.surplusSince[:min(surplus, len(c.surplusSince))]
	for len(c.surplusSince) < surplus {
		c.surplusSince = append(c.surplusSince, now)
	}
	for c.untilSurplusGoes(now) <= 0 {
		c.surplusSince = c.surplusSince[1:]
		c.condemn(valueOf[*member](cmp.Or(c.coming.Back(), c.free.Front())), "the pool has more pods than it needs")
	}
}

func (c *Controller) untilSurplusGoes(now time.Time) time.Duration {
	if len(c.surplusSince) == 0 || c.coming.Len()+c.free.Len() == 0 {
		return control.Forever
	}
	return c.SurplusAfter.Std() - now.Sub(c.surplusSince[0])
}

func (c *Controller) untilRestock(now time.Time) time.Duration {
	wait := c.untilSurplusGoes(now)
	if c.condemned.Len() > 0 {
		wait = min(wait, c.deleteFrom.Sub(now))
	}
	if c.excess() < 0 {
		wait = min(wait, c.createFrom.Sub(now))
	}
	return wait
}

// createPod counts the pod from the moment that it is made, whenever the cache shows it.
func (c *Controller) createPod(ctx context.Context) {
	pod := c.Template.DeepCopy()
	pod.Name += "-" + strconv.Itoa(c.nextNumber)
	name := pod.Name
	err := c.env.Client.Create(ctx, pod)
	if client.IgnoreAlreadyExists(err) != nil {
		c.createFrom = c.now().Add(retryAfter)
		c.Observer.CreateFailed(err)
		return
	}
	c.nextNumber++
	c.enrol(name, c.now(), apierrors.IsAlreadyExists(err))
}

func (c *Controller) deletePod(ctx context.Context, m *member) {
	err := c.env.Client.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name}})
	if client.IgnoreNotFound(err) != nil {
		c.deleteFrom = c.now().Add(retryAfter)
		return
	}
	c.deleted[m.Name] = true
	c.forget(m)
}

// noteEarlyEnd slows the making of pods when one ends before it was ever ready, as the next may too.
func (c *Controller) noteEarlyEnd(m *member) {
	const pause = 10 * time.Second
	if !m.started && !m.foreign {
		c.createFrom = c.now().Add(pause)
	}
}
