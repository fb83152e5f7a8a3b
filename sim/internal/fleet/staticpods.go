package fleet

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

func (c *Cluster) pods() store.Table[*corev1.Pod] { return store.Of[corev1.Pod](c.Store) }

// isNotStatic is false for what a machine starts by itself, such as GKE's kube-proxy.
func isNotStatic(pod *corev1.Pod) bool { return !podkind.Static(pod) || podkind.Finished(pod) }

// staticName is a static pod's name without its node's.
func staticName(pod *corev1.Pod) string { return strings.TrimSuffix(pod.Name, "-"+pod.Spec.NodeName) }

func (n *Node) startStaticPods(node *corev1.Node) {
	for _, model := range n.shape.staticPods {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: model.Namespace, Name: staticName(model) + "-" + n.Name, Labels: maps.Clone(model.Labels),
				Annotations:     map[string]string{corev1.MirrorPodAnnotationKey: "static"},
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: n.Name, UID: node.UID, Controller: new(true)}},
			},
			Spec: model.Spec, Status: corev1.PodStatus{Phase: corev1.PodPending, QOSClass: model.Status.QOSClass},
		}
		pod.Spec.NodeName = n.Name
		pods := n.cluster.pods()
		pods.Remove(store.KeyOf(pod)) // the mirror from before a preemption
		n.cluster.World.Kernel.Fail(pods.Create(pod))
	}
}
