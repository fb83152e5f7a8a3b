package realkube

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/podkind"
)

// KubeletOptions say how the pods of a stand-in kubelet behave.
type KubeletOptions struct {
	StartTime, StopTime time.Duration
	// Run stands for a pod's containers, and gives their exit code. They are not
	// restarted. Its ctx ends when the pod is gone. Nil runs until then.
	Run func(ctx context.Context, pod *corev1.Pod) int32
	// Probe says whether a running pod is ready. Nil says yes.
	Probe func(pod *corev1.Pod) bool
}

// Kubelet stands in for the kubelets of all nodes: it renews their leases and
// reports on their pods. A write that fails is tried again in the next round.
type Kubelet struct {
	options KubeletOptions
	api     kubernetes.Interface
	pods    map[types.UID]*podRun
	lastIP  netip.Addr

	mutex sync.Mutex
	off   map[string]bool
}

type podRun struct {
	ip                string
	arrived, stopping time.Time
	cancel            context.CancelFunc // nil until it has started
	exited            chan int32
	code              *int32
}

// StartKubelet serves every Node that is created, until ctx ends.
func (c *Cluster) StartKubelet(ctx context.Context, options KubeletOptions) *Kubelet {
	k := &Kubelet{
		options: options, api: c.Clientset, pods: map[types.UID]*podRun{},
		lastIP: netip.MustParseAddr("10.16.0.0"), off: map[string]bool{},
	}
	factory := informers.NewSharedInformerFactory(c.Clientset, 0)
	nodes, pods := factory.Core().V1().Nodes().Lister(), factory.Core().V1().Pods().Lister()
	factory.Start(ctx.Done())
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		all, _ := nodes.List(labels.Everything()) // A cache has no way to fail.
		for _, node := range all {
			k.beat(ctx, node)
		}
	}, 500*time.Millisecond)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		all, _ := pods.List(labels.Everything())
		k.tendAll(ctx, all)
	}, 100*time.Millisecond)
	return k
}

// SetPower makes a node's kubelet go silent, or speak again.
func (k *Kubelet) SetPower(node string, on bool) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.off[node] = !on
}

func (k *Kubelet) isOff(node string) bool {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return k.off[node]
}

func (k *Kubelet) beat(ctx context.Context, node *corev1.Node) {
	if k.isOff(node.Name) {
		return
	}
	leases := k.api.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	lease, err := leases.Get(ctx, node.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: node.Name}, Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())}}
		_, _ = leases.Create(ctx, lease, metav1.CreateOptions{})
	case err == nil:
		lease.Spec.RenewTime = new(metav1.NowMicro())
		_, _ = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now()}
	if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == ready.Type && c.Status == ready.Status }) {
		node = node.DeepCopy()
		node.Status.Conditions = []corev1.NodeCondition{ready}
		_, _ = k.api.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	}
}

func (k *Kubelet) tendAll(ctx context.Context, pods []*corev1.Pod) {
	present := map[types.UID]bool{}
	for _, pod := range pods {
		if present[pod.UID] = true; pod.Spec.NodeName != "" && !k.isOff(pod.Spec.NodeName) {
			k.tend(ctx, pod)
		}
	}
	for uid, run := range k.pods {
		if !present[uid] {
			if delete(k.pods, uid); run.cancel != nil {
				run.cancel()
			}
		}
	}
}

func (k *Kubelet) tend(ctx context.Context, pod *corev1.Pod) {
	now, run := metav1.Now().Time, k.pods[pod.UID]
	if run == nil {
		k.lastIP = k.lastIP.Next()
		run = &podRun{ip: k.lastIP.String(), arrived: now, exited: make(chan int32, 1)}
		k.pods[pod.UID] = run
	}
	if len(run.exited) > 0 {
		run.code = new(<-run.exited)
	}
	finished := podkind.Finished(pod)
	switch {
	case pod.DeletionTimestamp != nil && run.stopping.IsZero():
		run.stopping = now
	case pod.DeletionTimestamp != nil && finished:
		if ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0 {
			_ = k.api.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
				GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: &pod.UID},
			})
		}
	case pod.DeletionTimestamp != nil:
		if run.cancel == nil || now.Sub(run.stopping) >= k.options.StopTime {
			const killed = 137
			k.report(ctx, pod, run, new(int32(killed)))
		}
	case finished || now.Sub(run.arrived) < k.options.StartTime:
	default:
		if run.cancel == nil {
			k.start(ctx, pod, run)
		}
		k.report(ctx, pod, run, run.code)
	}
}

func (k *Kubelet) start(ctx context.Context, pod *corev1.Pod, run *podRun) {
	if ctx, run.cancel = context.WithCancel(ctx); k.options.Run != nil {
		go func() { run.exited <- k.options.Run(ctx, pod.DeepCopy()) }()
	}
}

// report says that the pod runs or, given an exit code, that it has finished.
func (k *Kubelet) report(ctx context.Context, pod *corev1.Pod, run *podRun, code *int32) {
	now, phase, ready := metav1.Now(), corev1.PodRunning, corev1.ConditionFalse
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
	if code != nil {
		state = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: *code, FinishedAt: now}}
		if phase = corev1.PodFailed; *code == 0 {
			phase = corev1.PodSucceeded
		}
	} else if k.options.Probe == nil || k.options.Probe(pod) {
		ready = corev1.ConditionTrue
	}
	at := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	if pod.Status.Phase == phase && at >= 0 && pod.Status.Conditions[at].Status == ready {
		return
	}
	pod = pod.DeepCopy()
	status := &pod.Status
	if at >= 0 {
		status.Conditions = slices.Delete(status.Conditions, at, at+1)
	}
	status.Conditions = append(status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: ready, LastTransitionTime: now})
	status.Phase, status.PodIP, status.StartTime, status.ContainerStatuses = phase, run.ip, &metav1.Time{Time: run.arrived}, nil
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, State: state, Ready: ready == corev1.ConditionTrue,
		})
	}
	_, _ = k.api.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
}
