package usage

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/nodescore"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/metrics"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// node is kept for each name that a node has had, for the report.
type node struct {
	index int32
	up    bool
	// used, unserved and served have held since then.
	since       time.Duration
	used        load.Amounts
	unserved    int64
	served      units.Fraction
	allocatable load.Amounts
	// The most that it may use without being above 80%, 90% and the thresholds.
	cpu80, cpu90 int64
	thresholds   load.Amounts
	history
	sampled *metrics.Node

	name            string
	object          *corev1.Node // nil once it is gone
	pods            []*pod
	requestedMemory int64
	background      [load.Resources]member
	// pressure ends its MemoryPressure condition.
	pressure *kernel.Timer
}

// history sums up a node's past.
type history struct {
	upFor, above80For, above90For time.Duration
	aboveThresholdFor             [load.Resources]time.Duration
	peak                          load.Amounts
	coreSeconds, unservedSeconds  float64
	heat                          *heatRows
}

func (l *Ledger) node(name string) *node {
	n := l.byName[name]
	if n == nil {
		n = &node{name: name, index: int32(len(l.nodes)), sampled: l.Metrics.Node(name), served: units.Whole}
		l.byName[name], l.nodes, l.isStale = n, append(l.nodes, n), append(l.isStale, false)
		for r := range load.Resources {
			l.sums[r] = append(l.sums[r], 0)
		}
	}
	return n
}

func (l *Ledger) seeNode(old, object *corev1.Node) {
	if object == nil {
		n := l.node(old.Name)
		n.object = nil
		l.applyBackground(n)
		l.seePower(n.name, false)
		return
	}
	n := l.node(object.Name)
	n.object = object
	allocatable := load.AmountsOf(object.Status.Allocatable)
	resized := allocatable != n.allocatable
	if resized {
		l.reshape(n, func() { n.allocatable = allocatable })
	}
	if old == nil {
		l.seePower(n.name, l.cluster.Kube.Kubelet.IsUp(n.name))
	}
	if len(l.rules.forNodes) > 0 && (old == nil || resized || !maps.Equal(old.Labels, object.Labels)) {
		l.applyBackground(n)
	}
}

func (l *Ledger) seePower(name string, on bool) {
	n := l.node(name)
	if on = on && n.object != nil; on == n.up {
		return
	}
	l.reshape(n, func() { n.up = on })
	l.Metrics.SetUp(n.sampled, on)
	for _, p := range n.pods {
		l.place(p)
	}
}

// SetThresholds has the time that nodes spend above these thresholds counted.
func (l *Ledger) SetThresholds(policy nodescore.Policy) {
	if policy.Thresholds != l.thresholds.Thresholds {
		l.thresholds = policy
		for _, n := range l.nodes {
			l.reshape(n, func() {})
		}
	}
}

// reshape closes a node's books before a change to what its usage is judged by.
func (l *Ledger) reshape(n *node, change func()) {
	l.setUsed(n, load.Amounts{}, 0)
	if n.up {
		l.allocatable.Add(n.allocatable, -1)
	}
	if change(); n.up {
		l.allocatable.Add(n.allocatable, +1)
	}
	n.cpu80, n.cpu90 = (80 * units.Percent).Of(n.allocatable[load.CPU]), (90 * units.Percent).Of(n.allocatable[load.CPU])
	n.thresholds = l.thresholds.Limits(n.allocatable)
	l.markStale(n.index)
	l.settleSoon()
}

func (l *Ledger) settleNode(n *node) {
	if !n.up {
		return
	}
	cpu, memory := l.sums[load.CPU][n.index], l.sums[load.Memory][n.index]
	if memory > n.allocatable[load.Memory] && memory > n.requestedMemory && l.relievePressure(n) {
		return // the evictions have marked it stale again
	}
	used, served := load.Amounts{min(cpu, n.allocatable[load.CPU]), min(memory, n.allocatable[load.Memory])}, units.Whole
	if cpu > used[load.CPU] {
		served = units.Fraction(used[load.CPU] * int64(units.Whole) / cpu)
	}
	l.setUsed(n, used, cpu-used[load.CPU])
	l.Metrics.SetUsage(n.sampled, used, served)
	if served != n.served {
		n.served = served
		l.tellServed(n)
	}
}

func (l *Ledger) setUsed(n *node, used load.Amounts, unserved int64) {
	now := l.now()
	l.account(n, now)
	was, is := n.used[load.CPU], used[load.CPU]
	if delta := crossing(was, is, n.cpu80); delta != 0 {
		l.above80.Add(now, delta)
	}
	if delta := crossing(was, is, n.cpu90); delta != 0 {
		l.above90.Add(now, delta)
	}
	if unserved != n.unserved {
		l.unserved.Add(now, unserved-n.unserved)
	}
	l.used.Add(n.used, -1)
	l.used.Add(used, +1)
	n.used, n.unserved = used, unserved
}

// crossing is 1 for going above a limit, and -1 for coming back.
func crossing(was, is, limit int64) int64 {
	switch {
	case is > limit && was <= limit:
		return 1
	case is <= limit && was > limit:
		return -1
	}
	return 0
}

// account adds the time since a node's last change to its history.
func (l *Ledger) account(n *node, now time.Duration) {
	since := n.since
	if n.since = now; now == since || !n.up {
		return
	}
	span, cpu := now-since, n.used[load.CPU]
	n.upFor += span
	if cpu > n.cpu80 {
		if n.above80For += span; cpu > n.cpu90 {
			n.above90For += span
		}
	}
	for r, used := range n.used {
		if n.peak[r] = max(n.peak[r], used); used > n.thresholds[r] {
			n.aboveThresholdFor[r] += span
		}
	}
	const perCoreSecond = 1e-12
	n.coreSeconds += float64(float64(cpu) * float64(span) * perCoreSecond)
	n.unservedSeconds += float64(float64(n.unserved) * float64(span) * perCoreSecond)
	if l.cluster.World.Charting {
		l.warm(n, since, now)
	}
}
