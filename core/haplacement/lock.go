package haplacement

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/tidbcluster/cache"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// standing is how far the lock's holder has got.
type standing int

const (
	// finished: it is bound and placed, or scaled in. Anyone may take over.
	finished standing = iota
	// binding: it has a node, and its volume or its binding is under way.
	binding
	// stuck: it has no node.
	stuck
	// vanished: its pod is gone.
	vanished
)

func (p *plugin) standingOf(cluster *tidbapi.TidbCluster, group cache.Group, holder string) standing {
	claim, pod := p.claimOf(group, holder), p.cache.Pod(group, holder)
	switch {
	case claim == nil || tidbapi.IsDeferred(claim):
		return finished
	case pod == nil:
		return vanished
	case pod.Spec.NodeName != "" && isBound(claim):
		return finished
	case pod.Spec.NodeName != "":
		return stuck
	}
	for placed := range p.host.Placed(cluster.Namespace, cluster.Selector(group.Component)) {
		if placed.Name == holder {
			return binding
		}
	}
	return stuck
}

// holders lists the pods whose claims have the lock. Only a dump has more than one.
func (p *plugin) holders(group cache.Group) []string {
	var holders []string
	for _, claim := range p.cache.DataClaims(group) {
		if pod := group.Component.PodOfDataClaim(claim.Name); tidbapi.IsLocked(claim) || p.taken[group] == pod {
			holders = append(holders, pod)
		}
	}
	return holders
}

// checkLock returns an error if the pod may not take the lock. It writes nothing.
func (p *plugin) checkLock(cluster *tidbapi.TidbCluster, group cache.Group, attempt scheduler.Attempt) error {
	pod := attempt.Pod
	p.leaveLine(group, pod.Name)
	if p.claimOf(group, pod.Name) == nil {
		return fmt.Errorf("persistentvolumeclaim %q not found", group.Component.DataClaim(pod.Name))
	}
	for _, holder := range p.holders(group) {
		if holder == pod.Name {
			return nil
		}
		state := p.standingOf(cluster, group, holder)
		if state == finished || state != binding && !p.HoldLockOnFailure {
			continue
		}
		p.joinLine(group, pod.Name)
		p.observer.Blocked(group, pod.Name, holder)
		waiting := fmt.Sprintf("waiting for Pod %s/%s scheduling", pod.Namespace, holder)
		switch state {
		case binding:
			return scheduler.NotYet(waiting)
		case vanished:
			return fmt.Errorf("%s: pod %q not found", waiting, holder)
		default:
			return errors.New(waiting)
		}
	}
	return nil
}

// takeLock moves the lock to a pod that checkLock has passed.
func (p *plugin) takeLock(ctx context.Context, cluster *tidbapi.TidbCluster, group cache.Group, pod string) error {
	held := false
	for _, holder := range p.holders(group) {
		if holder == pod {
			held = true
			continue
		}
		if err := p.release(ctx, group, holder); err != nil {
			return err
		}
		if p.standingOf(cluster, group, holder) != finished && !p.HoldLockOnFailure {
			p.observer.GaveUp(group, holder)
		}
	}
	if !held {
		if err := p.annotate(ctx, group, pod, new(p.env.Clock.Now().UTC().Format(time.RFC3339))); err != nil {
			return err
		}
	}
	p.taken[group] = pod
	return nil
}

// done gives the lock up after an attempt. Should the write fail, the next sibling
// takes the lock over, or the operator clears it.
func (p *plugin) done(ctx context.Context, pod *corev1.Pod, node string) {
	group := groupOf(pod)
	if p.taken[group] == pod.Name && (node != "" || !p.HoldLockOnFailure) {
		if p.release(ctx, group, pod.Name) == nil && node == "" {
			p.observer.GaveUp(group, pod.Name)
		}
	}
	if !p.lines[group].waiting[pod.Name] {
		p.callNext(group)
	}
}

func (p *plugin) release(ctx context.Context, group cache.Group, holder string) error {
	err := client.IgnoreNotFound(p.annotate(ctx, group, holder, nil))
	if err == nil && p.taken[group] == holder {
		delete(p.taken, group)
	}
	return err
}

// annotate sets the lock's annotation, or removes it given nil. When the claim has
// changed unseen, a patch leaves its other annotations alone.
func (p *plugin) annotate(ctx context.Context, group cache.Group, pod string, value *string) error {
	var claim corev1.PersistentVolumeClaim
	key := types.NamespacedName{Namespace: group.Cluster.Namespace, Name: group.Component.DataClaim(pod)}
	if err := p.env.Client.Get(ctx, key, &claim); err != nil {
		return err
	}
	if delete(claim.Annotations, tidbapi.LockAnnotation); value != nil {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, tidbapi.LockAnnotation, *value)
	}
	if err := p.env.Client.Update(ctx, &claim); !apierrors.IsConflict(err) {
		return err
	}
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, tidbapi.LockAnnotation, text)
	return p.env.Client.Patch(ctx, &claim, client.RawPatch(types.MergePatchType, patch))
}
