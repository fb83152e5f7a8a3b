package kubelet

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// machine is what stands behind a node's name.
type machine struct {
	name     string
	node     *corev1.Node
	off      bool
	booted   bool // it has come on, and not yet said so
	awaited  bool // pods named it before it had a Node
	shutdown *kernel.Timer
	stranded []*disk

	allocatable corev1.ResourceList // of its latest Node
	// misjudged says that a lagging scheduler may be wrong about its room: since time 0
	// a pod has named it, or its size has changed.
	misjudged bool
}

func (k *Kubelet) machine(name string) *machine {
	m := k.machines[name]
	if m == nil {
		m = &machine{name: name}
		k.machines[name] = m
	}
	return m
}

// IsUp tells whether the node's machine is running. One whose Node was deleted, or
// was loaded as Ready=Unknown, is not.
func (k *Kubelet) IsUp(node string) bool {
	m := k.machines[node]
	return m == nil || !m.off
}

// OnPower calls fn whenever IsUp changes for a node.
func (k *Kubelet) OnPower(fn func(node string, on bool)) { k.onPower = append(k.onPower, fn) }

// SetPower cuts or restores a machine's power. While it is off nothing about its
// node or pods is reported. When it comes on again, its pods restart.
func (k *Kubelet) SetPower(node string, on bool) {
	if m := k.machine(node); k.switchPower(m, on) {
		k.announcePower(node, on)
	}
}

func (k *Kubelet) switchPower(m *machine, on bool) (changed bool) {
	if m.off != on {
		return false
	}
	m.off, m.booted = !on, on
	m.shutdown.Stop()
	if on {
		k.nodeQueue.Add(m)
		k.releaseStranded(m)
	}
	return true
}

func (k *Kubelet) announcePower(node string, on bool) {
	for _, fn := range k.onPower {
		fn(node, on)
	}
}

func (k *Kubelet) seeNode(old, node *corev1.Node) {
	var m *machine
	if node == nil {
		m = k.machine(old.Name)
	} else {
		m = k.machine(node.Name)
	}
	if m.node = node; node != nil {
		if m.allocatable != nil && !maps.EqualFunc(m.allocatable, node.Status.Allocatable, resource.Quantity.Equal) && !k.loop.Settling() {
			m.misjudged = true
		}
		m.allocatable = node.Status.Allocatable
		k.releaseStranded(m)
	}
	if old != nil && node != nil {
		return
	}
	on := node != nil && nodestate.Status(node, corev1.NodeReady) != corev1.ConditionUnknown
	if k.switchPower(m, on) {
		// Listeners may write, which an observer must not.
		k.loop.Flush(func() {
			if on != m.off {
				k.announcePower(m.name, on)
			}
		})
	}
	if on && (m.awaited || nodestate.Status(node, corev1.NodeReady) == "") {
		k.nodeQueue.Add(m)
	}
}

var healthy = []corev1.NodeCondition{
	{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
	{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
	{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
	{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"},
}

func (k *Kubelet) syncNode(m *machine) {
	if m.off || m.node == nil {
		return
	}
	switch {
	case m.booted:
		k.reportNode(m, healthy...)
	case nodestate.Status(m.node, corev1.NodeReady) == "":
		k.reportNode(m, healthy[len(healthy)-1])
	}
	if m.booted || m.awaited {
		for _, w := range k.workersOn(m) {
			if m.booted && w.stage != stuck && (w.stage != arrived || w.dumped) {
				w.timer.Stop()
				w.stage = rebooted
			}
			k.podQueue.Add(w)
		}
	}
	m.booted, m.awaited = false, false
}

func (k *Kubelet) reportNode(m *machine, conditions ...corev1.NodeCondition) {
	k.nodes.Edit(m.node, func(node *corev1.Node) { podstate.SetNodeConditions(node, k.store.Timestamp(), conditions...) })
}

func (k *Kubelet) workersOn(m *machine) []*worker {
	var workers []*worker
	for pod := range store.PodsOn(k.pods, m.name) {
		workers = append(workers, k.workers.Get(pod))
	}
	return workers
}

// Shutdown is a graceful node shutdown: the node turns NotReady and refuses pods,
// its pods are stopped and left Failed, and after grace the power goes off.
func (k *Kubelet) Shutdown(node string, grace time.Duration) {
	m := k.machine(node)
	if m.off || m.node == nil || m.shutdown.Active() {
		return
	}
	k.reportNode(m, corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady", Message: "node is shutting down",
	})
	var leaving []*worker
	m.shutdown = k.loop.After(grace, func() {
		for _, w := range leaving {
			if w.pod != nil && w.stage == stopping {
				k.stopContainers(w)
			}
		}
		k.SetPower(node, false)
	})
	for _, w := range k.workersOn(m) {
		if w.stage != stopping && !podkind.Finished(w.pod) && !podkind.Static(w.pod) {
			k.enter(w, stopping, k.stopTime(w, podstate.Seconds(graceOf(w.pod))))
		}
		leaving = append(leaving, w)
	}
}

// restoreMirror puts back the API's copy of a static pod, which runs on whatever
// happens to the copy.
func (k *Kubelet) restoreMirror(m *machine, gone *corev1.Pod) {
	if !podkind.Static(gone) || m.off || m.node == nil || podkind.Finished(gone) {
		return
	}
	k.loop.Soon(func() {
		if namespace := k.namespaces.Get("", gone.Namespace); m.off || m.node == nil || namespace != nil && namespace.DeletionTimestamp != nil {
			return
		}
		mirror := *gone
		mirror.ObjectMeta = metav1.ObjectMeta{
			Namespace: gone.Namespace, Name: gone.Name, Labels: gone.Labels, Annotations: gone.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(m.node, k.nodes.GVK)},
		}
		if !podkind.Ready(gone) {
			mirror.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: gone.Status.QOSClass}
		}
		_ = k.pods.Create(&mirror) // If the name has been taken, there is a copy already.
	})
}
