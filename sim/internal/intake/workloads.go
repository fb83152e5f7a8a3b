package intake

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

const (
	containerName  = "main"
	containerImage = "registry.k8s.io/pause:3.10"
)

func (b *batch) addWorkloads() error {
	var nodes []*corev1.Node
	for node := range each[*corev1.Node](b) {
		nodes = append(nodes, node)
	}
	first := map[objectID]source.Pos{}
	for i := range b.Spec.Workloads {
		w := &b.Spec.Workloads[i]
		if limit := b.World.Scenario.Limits.Objects; w.Copies > (limit-len(b.items))/(1+ptr.Deref(w.Replicas, 1)) {
			return w.Wrap(tooManyPods(limit))
		}
		spec, err := b.podSpec(w, nodes)
		if err != nil {
			return w.Wrap(err)
		}
		for n := range w.Copies {
			name := w.Name
			if w.Copies > 1 {
				name += "-" + strconv.Itoa(n)
			}
			obj := expand(w, name, spec.DeepCopy())
			b.redactor.Redact(obj)
			item := manifests.Item{Object: obj, GVK: b.gvkOf(obj), Pos: w.Pos}
			if earlier, taken := first[idOf(item)]; taken {
				return w.Errorf("workloads: duplicate name %q, first used at %v", name, earlier)
			}
			first[idOf(item)] = w.Pos
			b.take(item)
		}
	}
	return nil
}

func expand(w *scenarios.Workload, name string, spec *corev1.PodSpec) store.Object {
	meta := metav1.ObjectMeta{Name: name, Namespace: w.Namespace, Labels: map[string]string{"app": name}}
	selector := &metav1.LabelSelector{MatchLabels: labels.Merge(meta.Labels, w.Labels)}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(selector.MatchLabels), Annotations: maps.Clone(w.Annotations)},
		Spec:       *spec,
	}
	replicas := new(int32(ptr.Deref(w.Replicas, 1)))
	switch w.Kind {
	case "StatefulSet":
		return &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: replicas, Selector: selector, Template: template, ServiceName: name}}
	case "DaemonSet":
		return &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}
	case "Job":
		template.Spec.RestartPolicy = cmp.Or(spec.RestartPolicy, corev1.RestartPolicyNever)
		return &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{Parallelism: replicas, Completions: new(*replicas), Template: template}}
	default:
		return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: replicas, Selector: selector, Template: template}}
	}
}

// PodSpec builds the pod of a shorthand, from its CPU, Memory, Pool and PodSpec.
func (s *System) PodSpec(wc *world.Cluster, w *scenarios.Workload) (*corev1.PodSpec, error) {
	c := s.clusters[wc]
	spec, err := c.podSpec(w, store.Of[corev1.Node](c.Store).List())
	if err != nil {
		return nil, err
	}
	pod := &corev1.Pod{Spec: *spec}
	c.redactor.Redact(pod)
	return &pod.Spec, nil
}

var quotedEnv = regexp.MustCompile(`(env: [^"\n]*) "[^\n]*`)

func (c *cluster) podSpec(w *scenarios.Workload, dumped []*corev1.Node) (*corev1.PodSpec, error) {
	spec := &corev1.PodSpec{}
	if err := w.PodSpec.Decode(spec); err != nil {
		if quotedEnv.MatchString(err.Error()) {
			return nil, &source.Error{Err: errors.New(quotedEnv.ReplaceAllString(err.Error(), "$1 …; write each variable as {name: NAME, value: VALUE}"))}
		}
		return nil, err
	}
	mergeContainer(spec, w)
	if w.Pool == "" {
		return spec, nil
	}
	var names []string
	for _, pool := range c.Spec.NodePools {
		if names = append(names, pool.Name); pool.Name == w.Pool {
			spec.NodeSelector = labels.Merge(spec.NodeSelector, labels.Set{scenarios.PoolLabel: w.Pool})
			spec.Tolerations = append(spec.Tolerations, poolTolerations(&pool, dumped)...)
			return spec, nil
		}
	}
	return nil, source.Unknown("pool", w.Pool, names)
}

// mergeContainer gives the shorthand's requests to the container that the podSpec
// calls main, by the workload's name or nothing, and else to one of their own.
func mergeContainer(spec *corev1.PodSpec, w *scenarios.Workload) {
	at := slices.IndexFunc(spec.Containers, func(c corev1.Container) bool {
		return c.Name == containerName || c.Name == w.Name || c.Name == ""
	})
	if at < 0 && (len(spec.Containers) == 0 || w.CPU != nil || w.Memory != nil) {
		at, spec.Containers = 0, slices.Insert(spec.Containers, 0, corev1.Container{})
	}
	for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			list[i].Image = cmp.Or(list[i].Image, containerImage)
		}
	}
	if at < 0 {
		return
	}
	main := &spec.Containers[at]
	main.Name = cmp.Or(main.Name, containerName)
	for name, quantity := range map[corev1.ResourceName]*resource.Quantity{corev1.ResourceCPU: w.CPU, corev1.ResourceMemory: w.Memory} {
		if _, written := main.Resources.Requests[name]; quantity != nil && !written {
			if main.Resources.Requests == nil {
				main.Resources.Requests = corev1.ResourceList{}
			}
			main.Resources.Requests[name] = quantity.DeepCopy()
		}
	}
}

// poolTolerations covers the pool's own taints, and not those that mark a node's state.
func poolTolerations(pool *scenarios.NodePool, dumped []*corev1.Node) (tolerations []corev1.Toleration) {
	tolerate := func(taint corev1.Taint) {
		toleration := corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
		if !slices.Contains(tolerations, toleration) {
			tolerations = append(tolerations, toleration)
		}
	}
	for _, taint := range pool.Taints {
		tolerate(taint.Core())
	}
	for _, node := range dumped {
		for _, taint := range node.Spec.Taints {
			if pool.Adopt != nil && pool.Adopt.Matches(node) && !compute.IsTransientTaint(taint) {
				tolerate(taint)
			}
		}
	}
	return tolerations
}
