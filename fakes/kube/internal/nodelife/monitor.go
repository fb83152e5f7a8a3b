// Package nodelife is what Kubernetes does about nodes that fail or go: the node
// lifecycle, taint eviction and pod garbage collection controllers.
package nodelife

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/kubelet"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Config holds the flags of kube-controller-manager that have these names.
type Config struct {
	NodeMonitorGracePeriod units.Duration `json:"nodeMonitorGracePeriod"`
	NodeMonitorPeriod      units.Period   `json:"nodeMonitorPeriod"`
	// The rates are in nodes a second, for each zone.
	NodeEvictionRate          units.Fraction `json:"nodeEvictionRate"`
	SecondaryNodeEvictionRate units.Fraction `json:"secondaryNodeEvictionRate"`
	UnhealthyZoneThreshold    units.Share    `json:"unhealthyZoneThreshold"`
	LargeClusterSizeThreshold int            `json:"largeClusterSizeThreshold"`
	// TerminatedPodGCThreshold is how many finished pods are kept. Zero keeps all.
	TerminatedPodGCThreshold int `json:"terminatedPodGCThreshold"`
}

// SetDefaults gives the defaults of Kubernetes 1.34.
func (c *Config) SetDefaults() {
	*c = Config{
		NodeMonitorGracePeriod: 50 * units.Second, NodeMonitorPeriod: units.Period(5 * units.Second),
		NodeEvictionRate: 10 * units.Percent, SecondaryNodeEvictionRate: units.Percent,
		UnhealthyZoneThreshold: units.Share{Fraction: 55 * units.Percent}, LargeClusterSizeThreshold: 50,
		TerminatedPodGCThreshold: 12500,
	}
}

// cluster is what the three controllers share.
type cluster struct {
	Config
	api   *apiserver.Server
	loop  *loop.Loop
	store *store.Store
	nodes store.Table[*corev1.Node]
	pods  store.Table[*corev1.Pod]
}

// Start starts the controllers.
func Start(api *apiserver.Server, l *loop.Loop, kubelets *kubelet.Kubelet, config Config) {
	s := api.Store()
	c := &cluster{Config: config, api: api, loop: l, store: s, nodes: store.Of[corev1.Node](s), pods: store.Of[corev1.Pod](s)}
	startMonitor(c, kubelets)
	startZones(c)
	startTaintEviction(c)
	startPodCollection(c)
}

// untilCheck is the wait for the first look at the nodes that is at least d away.
func (c *cluster) untilCheck(d time.Duration) time.Duration {
	return c.loop.UntilTick(d, c.NodeMonitorPeriod.Std())
}

// monitor notices silent nodes, and turns conditions into NoSchedule taints.
// Heartbeats are implied: a machine sends them for as long as it has power.
type monitor struct {
	*cluster
	silentSince map[string]time.Duration
	silent      *loop.Queue[string]
	unready     *loop.Queue[string]
	changed     *loop.Queue[string]
	notReady    podstate.Stamp
}

func startMonitor(c *cluster, kubelets *kubelet.Kubelet) {
	m := &monitor{cluster: c, silentSince: map[string]time.Duration{}}
	m.silent = loop.NewQueue(c.loop, m.checkSilence)
	m.changed = loop.NewQueue(c.loop, m.taintByCondition)
	m.unready = loop.NewQueue(c.loop, m.markPodsNotReady)
	kubelets.OnPower(func(node string, on bool) {
		if delete(m.silentSince, node); !on {
			m.silentSince[node] = c.loop.Elapsed()
			m.silent.Add(node)
		}
	})
	c.nodes.Observe(func(old, node *corev1.Node) {
		if node == nil {
			return
		}
		if _, changed := withConditionTaints(node); changed {
			m.changed.Add(node.Name)
		}
		if !nodestate.Ready(node) && (old != nil && nodestate.Ready(old) || old == nil && !kubelets.IsUp(node.Name)) {
			m.unready.Add(node.Name)
		}
	})
}

func (m *monitor) checkSilence(name string) {
	since, silent := m.silentSince[name]
	node := m.nodes.Get("", name)
	if !silent || node == nil || nodestate.Status(node, corev1.NodeReady) == corev1.ConditionUnknown {
		delete(m.silentSince, name)
		return
	}
	// A controller that has just come back gives every node its full grace.
	left := max(since, m.loop.Resumed()) + m.NodeMonitorGracePeriod.Std() - m.loop.Elapsed()
	if wait := m.untilCheck(max(0, left)); wait > 0 {
		m.silent.AddAfter(name, wait)
		return
	}
	var unknown []corev1.NodeCondition
	for _, kind := range []corev1.NodeConditionType{corev1.NodeReady, corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		unknown = append(unknown, corev1.NodeCondition{
			Type: kind, Status: corev1.ConditionUnknown, Reason: "NodeStatusUnknown", Message: "Kubelet stopped posting node status.",
		})
	}
	m.nodes.Edit(node, func(node *corev1.Node) { podstate.SetNodeConditions(node, m.store.Timestamp(), unknown...) })
	m.unready.Add(name)
}

func (m *monitor) markPodsNotReady(name string) {
	if node := m.nodes.Get("", name); node == nil || nodestate.Ready(node) {
		return
	}
	for pod := range store.PodsOn(m.pods, name) {
		if podkind.Ready(pod) {
			m.pods.Edit(pod, func(pod *corev1.Pod) {
				m.notReady.Set(pod, m.store.Timestamp(), corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
			})
		}
	}
}

func (m *monitor) taintByCondition(name string) {
	if node := m.nodes.Get("", name); node != nil {
		if taints, changed := withConditionTaints(node); changed {
			m.nodes.Edit(node, func(node *corev1.Node) { node.Spec.Taints = taints })
		}
	}
}

var conditionTaints = []struct {
	condition corev1.NodeConditionType
	status    corev1.ConditionStatus
	key       string
}{
	{corev1.NodeReady, corev1.ConditionFalse, corev1.TaintNodeNotReady},
	{corev1.NodeReady, corev1.ConditionUnknown, corev1.TaintNodeUnreachable},
	{corev1.NodeMemoryPressure, corev1.ConditionTrue, corev1.TaintNodeMemoryPressure},
	{corev1.NodeDiskPressure, corev1.ConditionTrue, corev1.TaintNodeDiskPressure},
	{corev1.NodePIDPressure, corev1.ConditionTrue, corev1.TaintNodePIDPressure},
	{corev1.NodeNetworkUnavailable, corev1.ConditionTrue, corev1.TaintNodeNetworkUnavailable},
}

func withConditionTaints(node *corev1.Node) (taints []corev1.Taint, changed bool) {
	taints = node.Spec.Taints
	set := func(key string, wanted bool) {
		if nodestate.HasTaint(taints, key, corev1.TaintEffectNoSchedule) != wanted {
			taints, changed = nodestate.WithoutTaint(taints, key, corev1.TaintEffectNoSchedule), true
			if wanted {
				taints = append(taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
			}
		}
	}
	for _, t := range conditionTaints {
		set(t.key, nodestate.Status(node, t.condition) == t.status)
	}
	set(corev1.TaintNodeUnschedulable, node.Spec.Unschedulable)
	return taints, changed
}
