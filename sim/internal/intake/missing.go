package intake

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	helpers "k8s.io/component-helpers/resource"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
)

// assumeNodes makes the nodes that bound pods name, each just large enough: spare
// room that nobody has seen would hide a shortage.
func (b *batch) assumeNodes() {
	for node := range each[*corev1.Node](b) {
		b.assumePodSlots(node)
	}
	assumed := map[string]*corev1.Node{}
	for pod, item := range each[*corev1.Pod](b) {
		name := pod.Spec.NodeName
		if name == "" || podkind.Finished(pod) {
			continue
		}
		if find[corev1.Node](b, "", name) == nil && !b.isPoolNode(name) {
			assumed[name] = &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
				Status: corev1.NodeStatus{
					Allocatable: corev1.ResourceList{}, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
				},
			}
			b.assume("node that pods are bound to, with no room to spare", assumed[name], item)
		}
		if node := assumed[name]; node != nil {
			node.Labels = labels.Merge(node.Labels, pod.Spec.NodeSelector)
			requests := helpers.PodRequests(pod, helpers.PodResourcesOptions{})
			requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
			for name, request := range requests {
				sum := node.Status.Allocatable[name]
				sum.Add(request)
				node.Status.Allocatable[name] = sum
			}
		}
	}
	for _, node := range assumed {
		node.Status.Capacity = node.Status.Allocatable.DeepCopy()
	}
}

// assumePodSlots gives a node that was written without any the kubelet's default.
func (b *batch) assumePodSlots(node *corev1.Node) {
	apiserver.Default(node)
	if _, given := node.Status.Allocatable[corev1.ResourcePods]; !given && len(node.Status.Allocatable) > 0 {
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
		b.World.Assume("room for 110 pods on a node that gives no number", node.Name)
	}
}

// assumeTolerations gives back what every admitted pod has and a trimmed dump lacks,
// or its pods would leave a silent node at once.
func (b *batch) assumeTolerations() {
	for pod := range each[*corev1.Pod](b) {
		had := len(pod.Spec.Tolerations)
		if !isDumped(pod) || podkind.Finished(pod) {
			continue
		}
		if apiserver.TolerateLostNodes(&pod.Spec); len(pod.Spec.Tolerations) == had {
			continue
		}
		b.World.Assume("default tolerations of a dumped pod", nameOf(pod))
		if podkind.OfNode(pod) {
			for i := had; i < len(pod.Spec.Tolerations); i++ {
				pod.Spec.Tolerations[i].TolerationSeconds = nil
			}
		}
	}
}

// isPoolNode tells whether a pool starts with a node of this name.
func (b *batch) isPoolNode(name string) bool {
	return slices.ContainsFunc(b.Spec.NodePools, func(pool scenarios.NodePool) bool {
		digits, inPool := strings.CutPrefix(name, pool.Name+"-")
		number, err := strconv.Atoi(digits)
		return inPool && err == nil && (pool.Count == nil && pool.Adopt == nil || pool.Count != nil && number < *pool.Count)
	})
}

// assumeReferences makes the namespaces, classes and claims that objects name.
func (b *batch) assumeReferences() {
	// Only pods show what a missing class gave them, so they go first.
	for pod, item := range each[*corev1.Pod](b) {
		b.assumeClasses(&pod.Spec, item)
	}
	for _, item := range b.items {
		b.assumeNamespace(item)
		if _, spec := manifests.PodOf(item.Object); spec != nil {
			b.assumeClasses(spec, item)
		}
	}
	b.assumeStorage()
}

func (b *batch) assumeNamespace(user manifests.Item) {
	name := user.Object.GetNamespace()
	if name == "" || find[corev1.Namespace](b, "", name) != nil {
		return
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if slices.Contains(apiserver.SystemNamespaces(), name) {
		b.add(manifests.Item{Object: namespace, GVK: b.gvkOf(namespace), Pos: user.Pos})
	} else {
		b.assume("namespace", namespace, user)
	}
}

func (b *batch) assumeClasses(spec *corev1.PodSpec, user manifests.Item) {
	_, builtIn := apiserver.SystemPriority(spec.PriorityClassName)
	if name := spec.PriorityClassName; name != "" && !builtIn && find[schedulingv1.PriorityClass](b, "", name) == nil {
		class := &schedulingv1.PriorityClass{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Value: *cmp.Or(spec.Priority, new(int32)), PreemptionPolicy: spec.PreemptionPolicy,
		}
		b.assume("priority class of value "+strconv.Itoa(int(class.Value)), class.DeepCopy(), user)
	}
	if name := spec.RuntimeClassName; name != nil && *name != "" && find[nodev1.RuntimeClass](b, "", *name) == nil {
		class := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: *name}, Handler: "assumed"}
		if spec.Overhead != nil {
			class.Overhead = &nodev1.Overhead{PodFixed: spec.Overhead.DeepCopy()}
		}
		b.assume("runtime class", class, user)
	}
}
