// Package fit counts the copies of a pod that a cluster has room for.
package fit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	helpers "k8s.io/component-helpers/resource"

	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Count places copies of a pod, or of a workload's template, until one fits nowhere.
func Count(ctx context.Context, c *world.Cluster, trials scheduler.Trials, of manifests.Item) (*record.Fit, error) {
	pod := newPod(c, of.Object)
	if err := c.API.AdmitPod(pod); err != nil {
		return nil, of.Pos.Wrap(err)
	}
	fit := &record.Fit{
		Pod:      of.GVK.Kind + "/" + pod.Namespace + "/" + of.Object.GetName(),
		Requests: map[string]string{}, AtSeconds: c.World.Kernel.Elapsed().Seconds(),
	}
	for name, quantity := range helpers.PodRequests(pod, helpers.PodResourcesOptions{}) {
		fit.Requests[string(name)] = quantity.String()
	}
	pod.GenerateName = ""
	limit, onNode := c.World.Scenario.Limits.Objects, map[string]int{}
	err := trials.Try(ctx, func(trial scheduler.Trial) {
		for fit.Count <= limit && ctx.Err() == nil {
			node := trial.Place(pod, nil)
			if node == "" {
				fit.Message = trial.Find(pod, nil).Message
				return
			}
			fit.Count++
			onNode[node]++
		}
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	if fit.Count > limit {
		return nil, fmt.Errorf("more than %d copies fit; give the pod requests, or raise limits.objects", limit)
	}
	var notes record.Report
	c.World.Annotate(&notes)
	fit.Nodes, fit.Warnings, fit.Ignored, fit.Assumed = rank(c, onNode), notes.Warnings, notes.Ignored, notes.Assumed
	return fit, nil
}

// newPod leaves out the volumes that each copy would get for itself, as a trial
// cannot make claims.
func newPod(c *world.Cluster, of store.Object) *corev1.Pod {
	meta, spec := manifests.PodOf(of)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: of.GetName(), Namespace: of.GetNamespace(), Labels: maps.Clone(meta.Labels), Annotations: maps.Clone(meta.Annotations),
		},
		Spec: *manifests.Unbound(&corev1.Pod{Spec: *spec}),
	}
	own := map[string]bool{}
	if set, ok := of.(*appsv1.StatefulSet); ok {
		for _, claim := range set.Spec.VolumeClaimTemplates {
			own[claim.Name] = true
		}
	}
	for i, volume := range pod.Spec.Volumes {
		if volume.Ephemeral != nil || own[volume.Name] {
			own[volume.Name] = true
			pod.Spec.Volumes[i].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		}
	}
	if len(own) > 0 {
		c.Warn("each copy needs a volume of its own, and is counted as if any node could have one")
	}
	return pod
}

func rank(c *world.Cluster, onNode map[string]int) []record.FitNode {
	nodes := make([]record.FitNode, 0, len(onNode))
	for _, node := range store.Of[corev1.Node](c.Store).List() {
		if count := onNode[node.Name]; count > 0 {
			nodes = append(nodes, record.FitNode{Name: node.Name, Pool: node.Labels[scenarios.PoolLabel], Zone: scenarios.ZoneOf(node.Labels), Count: count})
		}
	}
	slices.SortStableFunc(nodes, func(a, b record.FitNode) int { return cmp.Compare(b.Count, a.Count) })
	return nodes
}
