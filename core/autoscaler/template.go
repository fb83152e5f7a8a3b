package autoscaler

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/scheduler"
)

// template keeps a group's model until something that it was made from changes.
type template struct {
	*model
	from origin
	// declared is the node that the instance template describes.
	declared *corev1.Node
	sample   *node
	// staticPods outlast the sample, as no instance template tells of them.
	staticPods []*corev1.Pod
}

type origin struct {
	templateName  string
	sample        *corev1.Node
	daemonChanges uint64
}

// model is a new node of a group, and the pods that it starts with.
type model struct {
	node *corev1.Node
	// pods have no names, so each use of them is a new pod.
	pods                        []*corev1.Pod
	capacity, allocatable, free load.Amounts
}

// readModel brings a group's model up to date, and tells whether it has one.
func (a *autoscaler) readModel(ctx context.Context, g *group) bool {
	t := &g.template
	name, err := a.cache.TemplateName(ctx, g.Ref)
	if err == nil && name.Name != t.from.templateName {
		t.declared, err = a.cache.TemplateNode(ctx, g.Ref)
	}
	if err != nil {
		*t = template{staticPods: t.staticPods}
		a.up.models++
		return false
	}
	from := origin{templateName: name.Name, daemonChanges: a.daemonChanges}
	if t.sample = a.sampleOf(g); t.sample != nil {
		from.sample = t.sample.object
	}
	if from != t.from {
		t.model, t.from = a.buildModel(ctx, t), from
		a.up.models++
	}
	return true
}

// sampleOf prefers a real node, if one of the template's type is in good order.
func (a *autoscaler) sampleOf(g *group) (sample *node) {
	now, machineType := a.Clock.Now(), g.template.declared.Labels[corev1.LabelInstanceTypeStable]
	fit := func(n *node) bool {
		return n.ready && !n.object.Spec.Unschedulable && now.Sub(n.readySince) > time.Minute &&
			cmp.Or(n.object.Labels[corev1.LabelInstanceTypeStable], machineType) == machineType
	}
	if former := g.template.sample; g.nodes.has(former) && fit(former) {
		return former
	}
	for n := range g.nodes {
		if (sample == nil || n.name < sample.name) && fit(n) {
			sample = n
		}
	}
	return sample
}

func (a *autoscaler) buildModel(ctx context.Context, t *template) *model {
	m, daemons := &model{node: t.declared}, map[types.UID]*corev1.Pod{}
	if t.sample != nil {
		sample := t.sample.object
		m.node = &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Labels: sample.Labels},
			Spec:       corev1.NodeSpec{Taints: slices.DeleteFunc(slices.Clone(sample.Spec.Taints), compute.IsTransientTaint)},
			Status:     corev1.NodeStatus{Capacity: sample.Status.Capacity, Allocatable: sample.Status.Allocatable, Conditions: t.declared.Status.Conditions},
		}
		t.staticPods = nil
		for _, pod := range a.podsOn(ctx, t.sample) {
			if podkind.Static(pod) {
				t.staticPods = append(t.staticPods, nameless(pod.ObjectMeta, pod.Spec))
			} else if podkind.Daemon(pod) {
				daemons[metav1.GetControllerOfNoCopy(pod).UID] = pod
			}
		}
	}
	m.pods = slices.Clone(t.staticPods)
	for _, set := range slices.SortedFunc(maps.Values(a.daemonSets), byKey) {
		// A real pod shows what admission adds to the template.
		if pod := daemons[set.UID]; pod != nil && refusal(&corev1.Pod{Spec: set.Spec.Template.Spec}, m.node) == "" {
			m.pods = append(m.pods, nameless(pod.ObjectMeta, pod.Spec))
		} else if pod := daemonPod(set); refusal(pod, m.node) == "" {
			m.pods = append(m.pods, pod)
		}
	}
	m.capacity, m.allocatable = load.AmountsOf(m.node.Status.Capacity), load.AmountsOf(m.node.Status.Allocatable)
	m.free = m.allocatable
	for _, pod := range m.pods {
		m.free.Add(load.Requests(pod), -1)
	}
	return m
}

func byKey(a, b *appsv1.DaemonSet) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func nameless(meta metav1.ObjectMeta, spec corev1.PodSpec) *corev1.Pod {
	spec.NodeName = ""
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: meta.Namespace, Labels: meta.Labels}, Spec: spec}
}

// daemonPod takes a limit for a missing request, as the API server does for a pod but not for a template.
func daemonPod(set *appsv1.DaemonSet) *corev1.Pod {
	spec := set.Spec.Template.Spec.DeepCopy()
	for _, containers := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := range containers {
			requests := corev1.ResourceList{}
			maps.Copy(requests, containers[i].Resources.Limits)
			maps.Copy(requests, containers[i].Resources.Requests)
			containers[i].Resources.Requests = requests
		}
	}
	return nameless(metav1.ObjectMeta{Namespace: set.Namespace, Labels: set.Spec.Template.Labels}, *spec)
}

// refusal says what keeps a pod off a node whatever else is on it, or is empty.
func refusal(pod *corev1.Pod, node *corev1.Node) string {
	for key, value := range pod.Spec.NodeSelector {
		if node.Labels[key] != value {
			return wrongLabels
		}
	}
	if pod.Spec.Affinity != nil {
		if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !matches {
			return wrongLabels
		}
	}
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !helpers.TolerationsTolerateTaint(logr.Discard(), pod.Spec.Tolerations, taint, false) {
			return "the pod does not tolerate taint " + taint.ToString()
		}
	}
	return ""
}

const wrongLabels = "its labels do not match the pod's node selector or affinity"

// addTo puts one more node of the group into a trial. Its name can be no real node's.
func (g *group) addTo(trial scheduler.Trial, number int) (name string) {
	name = strings.Join([]string{"New", g.Ref.Name, g.Ref.Zone, strconv.Itoa(number)}, "_")
	node := *g.template.node
	node.Name, node.Labels = name, maps.Clone(node.Labels)
	node.Labels[corev1.LabelHostname] = name
	trial.AddNode(&node)
	for _, pod := range g.template.pods {
		trial.Assign(pod, name)
	}
	return name
}

// podsOn lists a node's unfinished pods by key.
func (a *autoscaler) podsOn(ctx context.Context, n *node) (pods []*corev1.Pod) {
	_ = a.Trials.Try(ctx, func(trial scheduler.Trial) { pods = podsIn(trial, n) }) // it fails only when stopped
	return pods
}

func podsIn(view scheduler.View, n *node) []*corev1.Pod {
	if seen := view.Node(n.name); seen != nil {
		return slices.SortedFunc(seen.Pods(), podkind.ByKey)
	}
	return nil
}
