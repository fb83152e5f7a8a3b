package autoscaler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/units"
)

// scaleDown finds the unneeded nodes. Unless it is held or cooling down, it then
// removes those that have been so for long enough, or else updates the soft taints.
func (a *autoscaler) scaleDown(ctx context.Context, held bool) {
	if !a.Config.ScaleDownEnabled {
		return
	}
	d, now := &a.down, a.Clock.Now()
	if len(d.touched) > 0 || d.planStale || d.examine.Until(now) == 0 || d.remeasure.Until(now) == 0 {
		_ = a.Trials.Try(ctx, func(trial scheduler.Trial) { // it fails only when stopped
			a.measureTouched(trial)
			a.replan(trial)
		})
	}
	if held || now.Before(a.up.grewAt.Add(a.Config.ScaleDownDelayAfterAdd.Std())) ||
		now.Before(d.deletedAt.Add(a.Config.ScaleDownDelayAfterDelete.Std())) ||
		now.Before(d.failedAt.Add(a.Config.ScaleDownDelayAfterFailure.Std())) {
		return
	}
	chosen := a.chooseForRemoval(ctx)
	for _, n := range chosen {
		a.beginRemoval(ctx, n)
	}
	if len(chosen) == 0 {
		a.updateSoftTaints(ctx)
	}
}

func (a *autoscaler) ripeNodes() []*node {
	ripe, now := nodeSet{}, a.Clock.Now()
	for n := range a.down.unneeded {
		wait := n.group.options.ScaleDownUnneededTime
		if !n.ready {
			wait = n.group.options.ScaleDownUnreadyTime
		}
		if now.Sub(n.unneededSince) >= wait.Std() && !n.dismissed {
			ripe.set(n, true)
		}
	}
	return emptyFirst(ripe.sorted())
}

// chooseForRemoval makes sure, on the cluster as it is now, that the ripe nodes can go together.
func (a *autoscaler) chooseForRemoval(ctx context.Context) (chosen []*node) {
	d, remaining := &a.down, a.capacity
	for n := range d.barred {
		remaining.Add(n.size, -1)
	}
	mayGo := func(n *node) bool {
		g := n.group
		return len(d.going) < a.Config.MaxScaleDownParallelism && (n.empty || d.draining < a.Config.MaxDrainParallelism) && g.target-g.going > g.Min
	}
	ripe := slices.DeleteFunc(a.ripeNodes(), func(n *node) bool { return !mayGo(n) })
	if len(ripe) == 0 {
		return nil
	}
	_ = a.Trials.Try(ctx, func(trial scheduler.Trial) {
		a.setAsideGoing(trial)
		for _, n := range ripe {
			if !mayGo(n) {
				continue
			}
			why := a.belowTotals(remaining, n)
			if why.reason == "" {
				_, why = a.vacate(trial, n, d.destinations)
			}
			if why.reason != "" {
				a.refuse(n, why)
				continue
			}
			remaining.Add(n.size, -1)
			a.condemn(n)
			chosen = append(chosen, n)
		}
	})
	return chosen
}

func (a *autoscaler) belowTotals(remaining load.Amounts, n *node) verdict {
	if remaining[load.CPU]-n.size[load.CPU] < a.Config.CoresTotal.Min*1000 || remaining[load.Memory]-n.size[load.Memory] < a.Config.MemoryTotal.Min<<30 {
		return verdict{"MinResources", "the cluster would fall below coresTotal or memoryTotal"}
	}
	return verdict{}
}

func (a *autoscaler) condemn(n *node) {
	a.down.withdraw(n)
	a.down.going.set(n, true)
	n.condemned = true
	n.group.going++
	if !n.empty {
		a.down.draining++
	}
}

// beginRemoval taints the node, and leaves the rest to run beside the loop.
func (a *autoscaler) beginRemoval(ctx context.Context, n *node) {
	why, drains := n.whyUnneeded(), !n.empty
	why.message += fmt.Sprintf("; unneeded for %v", units.Duration(a.Clock.Now().Sub(n.unneededSince).Truncate(time.Second)))
	a.tellOfNode(Removing, n, why)
	a.down.deletedAt = a.Clock.Now()
	err := a.setHardTaint(ctx, n, true)
	a.Clock.Go(ctx, func(ctx context.Context) {
		if err == nil {
			err = a.remove(ctx, n)
		}
		a.down.going.set(n, false)
		if drains {
			a.down.draining--
		}
		a.endRemoval(ctx, n, why, err)
	})
}

func (a *autoscaler) endRemoval(ctx context.Context, n *node, why verdict, err error) {
	a.down.ended = append(a.down.ended, n.group)
	switch {
	case ctx.Err() != nil:
	case err == nil:
		a.tellOfNode(ScaledDown, n, why)
	default:
		n.condemned, a.down.failedAt = false, a.Clock.Now()
		a.tellOfNode(ScaleDownFailed, n, verdict{"Failed", err.Error()})
		if a.nodes[n.name] == n {
			a.down.touch(n)
		}
	}
}

func (a *autoscaler) remove(ctx context.Context, n *node) error {
	if err := a.Clock.Sleep(ctx, a.Config.NodeDeleteDelayAfterTaint.Std()); err != nil {
		return err
	}
	// Pods may have come before the taint took hold.
	if why := a.blocker(n, a.tenants(a.podsOn(ctx, n))); why.reason != "" {
		return errors.New(why.message)
	}
	if err := a.drain(ctx, n); err != nil {
		return err
	}
	return a.cache.DeleteInstances(ctx, n.group.Ref, []string{n.instance.Name})
}

// drain evicts a node's pods, retrying those that are refused, and waits until they are gone.
func (a *autoscaler) drain(ctx context.Context, n *node) error {
	const retry, poll = 10 * time.Second, 5 * time.Second
	for began := a.Clock.Now(); ; {
		var refused error
		pods := slices.DeleteFunc(a.podsOn(ctx, n), podkind.OfNode)
		for _, pod := range pods {
			if pod.DeletionTimestamp == nil {
				refused = cmp.Or(refused, a.evict(ctx, pod))
			}
		}
		pause, waited := poll, a.Clock.Now().Sub(began)
		longest := a.Config.MaxPodEvictionTime.Std() + time.Duration(a.Config.MaxGracefulTerminationSec)*time.Second + terminationHeadroom
		switch {
		case len(a.tenants(pods)) == 0:
			return ctx.Err()
		case refused != nil && waited >= a.Config.MaxPodEvictionTime.Std():
			return refused
		case waited > longest:
			return errors.New("its pods did not go in time")
		case refused != nil:
			pause = retry
		}
		if err := a.Clock.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (a *autoscaler) evict(ctx context.Context, pod *corev1.Pod) error {
	target := metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}
	grace := min(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds), int64(a.Config.MaxGracefulTerminationSec))
	eviction := &policyv1.Eviction{
		ObjectMeta:    target,
		DeleteOptions: &metav1.DeleteOptions{GracePeriodSeconds: &grace, Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
	if err := a.Client.SubResource("eviction").Create(ctx, pod, eviction); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("pod %s/%s could not be evicted: %w", pod.Namespace, pod.Name, err)
	}
	return nil
}
