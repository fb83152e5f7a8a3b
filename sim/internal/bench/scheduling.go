package main

import (
	"encoding/json"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func init() { benchmarks["scheduling"] = benchScheduling }

// podMix is one kind of load for the scheduler.
type podMix struct {
	name  string
	shape func(i int, pod *corev1.Pod)
}

var identicalPods = podMix{"identical pods", func(int, *corev1.Pod) {}}

var podMixes = []podMix{
	identicalPods,
	{"500 sizes", func(i int, pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Requests = requests(int64(50+i%500), int64(64+i%500*7%500))
	}},
	{"zone spread with anti-affinity", func(i int, pod *corev1.Pod) {
		pod.Labels["app"] = "web-" + strconv.Itoa(i/100)
		siblings := &metav1.LabelSelector{MatchLabels: pod.Labels}
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: siblings},
		}
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: siblings}},
		}}
	}},
}

const benchNodes, benchPods = 1000, 5000

// benchScheduling gives the same Node and Pod objects to the real control plane
// and, as a file, to simulate run.
func benchScheduling(b *bench) error {
	for _, mix := range podMixes {
		theirs, err := realCPU(mix)
		if err != nil {
			return err
		}
		ours, err := b.bindPods(mix, benchPods)
		if err != nil {
			return err
		}
		b.atLeast("real over ours, 5,000 pods on 1,000 nodes: "+mix.name, theirs, ours.cpu, 100)
		more, err := b.bindPods(mix, 6*benchPods)
		if err != nil {
			return err
		}
		b.note("  30,000 pods over 5,000", describeRatio(more.cpu, ours.cpu))
	}
	return nil
}

func (b *bench) bindPods(mix podMix, pods int) (cost, error) {
	name := fmt.Sprintf("%.4s-%d", mix.name, pods)
	list, err := json.Marshal(struct {
		metav1.TypeMeta
		Items []client.Object `json:"items"`
	}{metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, append(nodeObjects(), mix.podObjects(pods)...)})
	if err != nil {
		return cost{}, err
	}
	if _, err := b.write(name+".json", string(list)); err != nil {
		return cost{}, err
	}
	spent, _, err := b.scenario(name, fmt.Sprintf("{duration: 1m, manifests: [%q], expect: [{that: pods.running == %d}]}", name+".json", pods))
	return spent, err
}

func requests(cpuMillis, mebibytes int64) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(cpuMillis, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(mebibytes<<20, resource.BinarySI),
	}
}

func nodeObjects() []client.Object {
	nodes := make([]client.Object, benchNodes)
	for i := range nodes {
		name, room := "node-"+strconv.Itoa(i), requests(32_000, 128<<10)
		room[corev1.ResourcePods] = resource.MustParse("110")
		nodes[i] = &corev1.Node{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
				corev1.LabelHostname: name, corev1.LabelTopologyZone: "zone-" + strconv.Itoa(i%3),
			}},
			Status: corev1.NodeStatus{
				Capacity: room, Allocatable: room,
				Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			},
		}
	}
	return nodes
}

func (mix podMix) podObjects(count int) []client.Object {
	pods := make([]client.Object, count)
	for i := range pods {
		pod := &corev1.Pod{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "pod-" + strconv.Itoa(i), Labels: map[string]string{"app": "web"}},
			Spec: corev1.PodSpec{Containers: []corev1.Container{
				{Name: "app", Image: "app:1", Resources: corev1.ResourceRequirements{Requests: requests(100, 128)}},
			}},
		}
		mix.shape(i, pod)
		pods[i] = pod
	}
	return pods
}
