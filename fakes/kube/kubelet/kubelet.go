// Package kubelet plays the kubelets of all of a cluster's nodes. It runs no
// container: it waits as long as one would take, and reports what a kubelet would.
package kubelet

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// Config says how long pods take, unless their annotations say otherwise.
type Config struct {
	// PodStart runs from binding until the containers run.
	PodStart draw.Delay `json:"podStart"`
	// PodStop runs from deletion until they have exited. The grace period cuts it short.
	PodStop draw.Delay `json:"podStop"`
	// JobRun is how long a Job's pod runs.
	JobRun draw.Delay `json:"jobRun"`
	// Network numbers the cluster, so that pods of different clusters get different addresses.
	Network int `json:"-"`
}

// SetDefaults fills in what a scenario need not say.
func (c *Config) SetDefaults() {
	c.PodStart, c.PodStop, c.JobRun = draw.Fixed(5*time.Second), draw.Fixed(time.Second), draw.Fixed(time.Minute)
}

// Kubelet is the kubelets of one cluster.
type Kubelet struct {
	config     Config
	loop       *loop.Loop
	store      *store.Store
	pods       store.Table[*corev1.Pod]
	nodes      store.Table[*corev1.Node]
	namespaces store.Table[*corev1.Namespace]

	machines  map[string]*machine
	workers   store.Notes[worker]
	disks     map[store.Key]*disk
	nodeQueue *loop.Queue[*machine]
	podQueue  *loop.Queue[*worker]
	onPower   []func(node string, on bool)
	addresses addresses
	started   startedStatus
	writing   *worker
}

// stage is how far a pod has come.
type stage uint8

const (
	arrived  stage = iota // bound, and not yet looked at
	refused               // about to be rejected
	starting              // waiting for its containers
	probing               // running, and waiting for its first probe
	running
	stuck    // dumped as not Ready, for a reason that a restart would not cure
	rebooted // its machine has been off
	stopping
	done
)

// worker follows one bound pod.
type worker struct {
	pod     *corev1.Pod // nil once it is gone
	mark    store.Bookmark
	machine *machine
	stage   stage
	// unchecked is set if the pod named its node itself, or a scheduler may have misjudged the node.
	unchecked bool
	dumped    bool
	crashes   int32 // in a row
	starts    int32
	since     time.Duration // when it arrived, or its containers last started
	timer     *kernel.Timer
	disks     []*disk
}

// New starts the kubelets. It is for package kube to call.
func New(s *store.Store, l *loop.Loop, config Config) *Kubelet {
	k := &Kubelet{
		config: config, loop: l, store: s,
		pods: store.Of[corev1.Pod](s), nodes: store.Of[corev1.Node](s), namespaces: store.Of[corev1.Namespace](s),
		machines: map[string]*machine{}, disks: map[store.Key]*disk{},
		addresses: newAddresses(config.Network),
	}
	k.workers = store.NewNotes[worker](k.pods.Kind)
	k.nodeQueue = loop.NewQueue(l, k.syncNode)
	k.podQueue = loop.NewQueue(l, k.syncPod)
	k.nodes.Observe(k.seeNode)
	k.pods.Observe(k.seePod)
	return k
}

func (k *Kubelet) seePod(old, pod *corev1.Pod) {
	k.addresses.see(old, pod)
	if pod != nil && len(k.disks) > 0 && podkind.Finished(pod) && k.workers.Get(pod) != nil {
		k.detach(k.workers.Get(pod))
	}
	switch {
	case pod == nil:
		if w := k.workers.Get(old); w != nil {
			w.timer.Stop()
			k.detach(w)
			w.pod = nil
			k.workers.Set(old, nil)
			k.restoreMirror(w.machine, old)
		}
	case pod.Spec.NodeName == "":
	case k.writing != nil:
		k.writing.pod = pod
	default:
		w := k.workers.Get(pod)
		if w == nil {
			w = k.newWorker(pod, old == nil)
			k.workers.Set(pod, w)
		}
		// A machine that is off looks at all its pods when it comes on.
		if w.pod = pod; !w.machine.off {
			k.podQueue.Add(w)
		}
	}
}

// newWorker is told whether the pod came with its node's name in it.
func (k *Kubelet) newWorker(pod *corev1.Pod, direct bool) *worker {
	w := &worker{mark: k.pods.Bookmark(pod), machine: k.machine(pod.Spec.NodeName), since: k.loop.Elapsed()}
	w.dumped = direct && (pod.Status.Phase == corev1.PodRunning || len(pod.Status.Conditions) > 0)
	w.unchecked = !w.dumped && (direct || w.machine.misjudged)
	if direct && !k.loop.Settling() && !podkind.Static(pod) {
		w.machine.misjudged = true
	}
	return w
}

// write changes the worker's pod without waking the worker.
func (k *Kubelet) write(w *worker, change func(*corev1.Pod)) {
	k.writing = w
	k.pods.TurnTo(w.mark)
	k.pods.Edit(w.pod, change)
	k.writing = nil
}

// enter moves a pod to a stage that lasts for d.
func (k *Kubelet) enter(w *worker, next stage, d time.Duration) {
	w.timer.Stop()
	w.stage, w.timer = next, nil
	if d <= 0 {
		k.syncPod(w)
		return
	}
	w.timer = k.loop.After(d, func() { k.podQueue.Add(w) })
}

func (k *Kubelet) syncPod(w *worker) {
	switch {
	case w.pod == nil || w.machine.off:
	case podkind.Finished(w.pod):
		w.stage = done
		k.confirmDeletion(w)
	case w.pod.DeletionTimestamp != nil && w.stage != stopping:
		k.enter(w, stopping, k.stopTime(w, podstate.Seconds(graceOf(w.pod))))
	case w.stage == running:
		k.keepRunning(w)
	case w.timer.Active():
	case w.stage == arrived:
		k.accept(w)
	case w.stage == refused:
		k.rejectOrStart(w)
	case w.stage == starting:
		k.runContainers(w)
	case w.stage == probing:
		k.reportReadiness(w)
		k.beginRunning(w)
	case w.stage == rebooted:
		k.recoverPod(w)
	case w.stage == stopping:
		k.stopContainers(w)
	}
}

// live returns the worker of a pod whose kubelet can act on it, or nil.
func (k *Kubelet) live(pod *corev1.Pod) *worker {
	if w := k.workers.Get(pod); w != nil && !w.machine.off && !podkind.Finished(w.pod) {
		return w
	}
	return nil
}

// OOMKill kills the pod's containers for want of memory. They restart as the pod's
// policy says, with a backoff if they keep dying. A pod that is not running is left alone.
func (k *Kubelet) OOMKill(pod *corev1.Pod) {
	if w := k.live(pod); w != nil && (w.stage == running || w.stage == probing) {
		k.exit(w, exitKilled, "OOMKilled")
	}
}

// Evict fails the pod at once, as a kubelet does under node pressure. Static pods are spared.
func (k *Kubelet) Evict(pod *corev1.Pod, message string) {
	if w := k.live(pod); w != nil && !podkind.Static(w.pod) {
		k.finish(w, ending{code: exitKilled, reason: "Evicted", message: message, disruption: true})
	}
}
