package haplacement

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/tidbcluster/cache"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

func (p *plugin) watch(ctx context.Context) error {
	return errors.Join(
		p.cache.Watch(ctx, p.env.Watcher, cache.Handlers{Cluster: p.clusterChanged, Pod: p.podChanged, Claim: p.claimChanged}),
		control.Watch(ctx, p.env.Watcher, keepIn(p.nodes)),
		control.Watch(ctx, p.env.Watcher, keepIn(p.volumes)),
	)
}

func keepIn[T any, P interface {
	*T
	GetName() string
}](byName map[string]P) func(old, current P) {
	return func(old, current P) {
		if current == nil {
			delete(byName, old.GetName())
		} else {
			byName[current.GetName()] = current
		}
	}
}

func (p *plugin) clusterChanged(key types.NamespacedName, _, _ *tidbapi.TidbCluster) {
	p.requeue(cache.Group{Cluster: key, Component: tidbapi.PD})
	p.requeue(cache.Group{Cluster: key, Component: tidbapi.TiKV})
}

// podChanged retries the siblings when the counts have changed. One more placed pod
// can help too: TiKV's limit rises with the third domain.
func (p *plugin) podChanged(group cache.Group, old, current *corev1.Pod) {
	if old == nil || current == nil || old.Spec.NodeName != current.Spec.NodeName ||
		old.Status.NominatedNodeName != "" && old.Status.NominatedNodeName != current.Status.NominatedNodeName {
		p.requeue(group)
	}
}

// claimChanged retries only a pod in line when the lock goes, so that a pod's own
// attempt does not bring on its next.
func (p *plugin) claimChanged(group cache.Group, old, current *corev1.PersistentVolumeClaim) {
	if old == nil || current == nil || isBound(old) != isBound(current) || tidbapi.IsDeferred(old) != tidbapi.IsDeferred(current) {
		p.requeue(group)
	}
	if old != nil && tidbapi.IsLocked(old) && (current == nil || !tidbapi.IsLocked(current)) {
		if group.Component.DataClaim(p.taken[group]) == old.Name {
			delete(p.taken, group)
		}
		p.callNext(group)
	}
}

// requeue retries the group's pending pods, but of those in line only the first.
func (p *plugin) requeue(group cache.Group) {
	waiting := p.lines[group].waiting
	for _, pod := range p.cache.Pods(group) {
		if pod.Spec.NodeName == "" && pod.Spec.SchedulerName == tidbapi.HAScheduler && !waiting[pod.Name] {
			p.host.Requeue(pod.Namespace, pod.Name)
		}
	}
	p.callNext(group)
}
