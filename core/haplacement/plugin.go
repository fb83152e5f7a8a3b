// Package haplacement is tidb-scheduler's HA rule as a scheduler plugin. It spreads
// PD and TiKV pods over the values of a node label, so that losing one domain costs
// neither its majority, and it places each component's pods one at a time.
package haplacement

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/tidbcluster/cache"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// Config holds the rule's settings.
type Config struct {
	// HoldLockOnFailure leaves the lock with a pod that cannot be placed, or is gone,
	// as the operator does.
	HoldLockOnFailure bool `json:"holdLockOnFailure"`
}

// Observer hears what the lock did. Both may be called again for the same pods.
type Observer interface {
	// Blocked says that pod was refused because holder has the lock.
	Blocked(group cache.Group, pod, holder string)
	// GaveUp says that the lock left a holder with which the operator would have left it.
	GaveUp(group cache.Group, holder string)
}

type plugin struct {
	Config
	env      control.Env
	host     scheduler.Host
	observer Observer

	cache   *cache.Cache
	nodes   map[string]*corev1.Node
	volumes map[string]*corev1.PersistentVolume
	// taken is the pod that this plugin last gave each lock to, which the cache may
	// not show yet.
	taken map[cache.Group]string
	lines map[cache.Group]line
}

// New returns the plugin's factory.
func New(config Config, observer Observer) scheduler.Factory {
	return func(ctx context.Context, env control.Env, host scheduler.Host) (scheduler.Plugin, error) {
		p := &plugin{
			Config: config, env: env, host: host, observer: observer, cache: cache.New(),
			nodes: map[string]*corev1.Node{}, volumes: map[string]*corev1.PersistentVolume{},
			taken: map[cache.Group]string{}, lines: map[cache.Group]line{},
		}
		return scheduler.Plugin{
			Name: "HAScheduling", SchedulerName: tidbapi.HAScheduler,
			Applies: p.applies, FilterSet: p.filter, Done: p.done,
		}, p.watch(ctx)
	}
}

// applies leaves out pods whose TidbCluster is missing, as in a partial dump: without
// it there is no cap to keep to.
func (p *plugin) applies(pod *corev1.Pod) bool {
	cluster, component, ok := tidbapi.ClusterOf(pod)
	return ok && (component == tidbapi.PD || component == tidbapi.TiKV) && p.cache.Cluster(cluster) != nil
}

func groupOf(pod *corev1.Pod) cache.Group {
	cluster, component, _ := tidbapi.ClusterOf(pod)
	return cache.Group{Cluster: cluster, Component: component}
}

func (p *plugin) filter(ctx context.Context, attempt scheduler.Attempt, nodes scheduler.Nodes) error {
	group, pod := groupOf(attempt.Pod), attempt.Pod.Name
	if nodes.Len() == 0 {
		return fmt.Errorf("no nodes available to schedule pods %s/%s", attempt.Pod.Namespace, pod)
	}
	cluster := p.cache.Cluster(group.Cluster)
	if cluster == nil {
		return fmt.Errorf("tidbcluster %q not found", group.Cluster.Name)
	}
	if attempt.Purpose != scheduler.ForTrial {
		if err := p.checkLock(cluster, group, attempt); err != nil {
			return err
		}
	}
	refusal := p.spread(cluster, group, attempt, nodes)
	switch {
	case attempt.Purpose != scheduler.ForBinding:
		return refusal
	case refusal != nil && !p.HoldLockOnFailure:
		// To take the lock and give it up in one step, there is no need to write it.
		p.observer.GaveUp(group, pod)
		return refusal
	}
	return errors.Join(refusal, p.takeLock(ctx, cluster, group, pod))
}

func (p *plugin) spread(cluster *tidbapi.TidbCluster, group cache.Group, attempt scheduler.Attempt, nodes scheduler.Nodes) error {
	claim := p.claimOf(group, attempt.Pod.Name)
	if isBound(claim) && nodes.Len() == 1 {
		return nil
	}
	r := newRule(cluster, group.Component, p.siblings(cluster, group, attempt), attempt.Cluster)
	err := r.narrow(nodes)
	if err != nil && isBound(claim) && p.confines(claim, r.key, nodes) {
		return nil
	}
	return err
}

// siblings maps the component's placed pods to their nodes. In preemption a sibling
// that waits for its own victims counts too, or both would evict in one domain.
func (p *plugin) siblings(cluster *tidbapi.TidbCluster, group cache.Group, attempt scheduler.Attempt) map[string]string {
	nodes := map[string]string{}
	if attempt.Purpose == scheduler.ForPreemption {
		for _, pod := range p.cache.Pods(group) {
			if pod.Status.NominatedNodeName != "" && pod.Name != attempt.Pod.Name {
				nodes[pod.Name] = pod.Status.NominatedNodeName
			}
		}
	}
	for pod, node := range attempt.Cluster.Placed(cluster.Namespace, cluster.Selector(group.Component)) {
		nodes[pod.Name] = node
	}
	return nodes
}

// confines tells whether the claim's volume can be reached from one domain only,
// the candidates' own. To refuse the pod there would protect nothing.
func (p *plugin) confines(claim *corev1.PersistentVolumeClaim, key string, candidates scheduler.Nodes) bool {
	disk, domains := p.volumes[claim.Spec.VolumeName], candidates.Domains(key)
	if disk == nil || disk.Spec.NodeAffinity == nil || len(domains) != 1 {
		return false
	}
	for _, node := range p.nodes {
		if domain := node.Labels[key]; domain != "" && domain != domains[0] && volume.CheckNodeAffinity(disk, node.Labels) == nil {
			return false
		}
	}
	return true
}

func (p *plugin) claimOf(group cache.Group, pod string) *corev1.PersistentVolumeClaim {
	return p.cache.Claim(group, group.Component.DataClaim(pod))
}

func isBound(claim *corev1.PersistentVolumeClaim) bool {
	return claim != nil && claim.Status.Phase == corev1.ClaimBound
}
